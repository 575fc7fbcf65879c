package kube_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/apiserver"
)

func TestApplyUndoesAnAdditionToOurList(t *testing.T) {
	c, ctx := apiserver.New(t, apiserver.Options{}).Client, t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	labels, command := map[string]string{"app": "a"}, []string{"run"}
	ours := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a", Command: command}}},
		},
	}}
	var have appsv1.DaemonSet
	apply := func() {
		must(kube.Apply(ctx, c, ours))
		must(c.Get(ctx, client.ObjectKeyFromObject(ours), &have))
	}
	apply()
	have.Spec.Template.Spec.Containers[0].Command = []string{"run", "--wrong"}
	must(c.Update(ctx, &have, client.FieldOwner("someone")))
	if apply(); !slices.Equal(have.Spec.Template.Spec.Containers[0].Command, command) {
		t.Errorf("the command is still %q", have.Spec.Template.Spec.Containers[0].Command)
	}
}
