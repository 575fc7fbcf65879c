package kube_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
)

func TestApplyWritesOnlyToUndoAnEditOfOurFields(t *testing.T) {
	admin := apiserver.New(t, apiserver.Options{}).Client
	var process faults.Process
	for name, c := range map[string]struct {
		edit   func(*corev1.PodTemplateSpec)
		undone bool
	}{
		"longer-command": {func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Command = []string{"run", "--wrong"} }, true},
		"other-image":    {func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Image = "b" }, true},
		"wider-selector": {func(p *corev1.PodTemplateSpec) { p.Spec.NodeSelector["zone"] = "b" }, true},
		"no-selector":    {func(p *corev1.PodTemplateSpec) { p.Spec.NodeSelector = nil }, true},
		"rollout-restart": {func(p *corev1.PodTemplateSpec) {
			p.Annotations = map[string]string{"kubectl.kubernetes.io/restartedAt": "now"}
		}, false},
		"one-more-variable": {func(p *corev1.PodTemplateSpec) {
			p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, corev1.EnvVar{Name: "THEIRS", Value: "b"})
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			var have appsv1.DaemonSet
			apply := func() (writes int) {
				process.KillAfter(0)
				must(kube.Apply(t.Context(), process.Client(admin), daemonSet(name)))
				must(admin.Get(t.Context(), client.ObjectKeyFromObject(daemonSet(name)), &have))
				return process.Writes()
			}
			apply()
			want, wantWrites := have.Spec.Template.DeepCopy(), 1
			if c.edit(&have.Spec.Template); !c.undone {
				want, wantWrites = have.Spec.Template.DeepCopy(), 0
			}
			must(admin.Update(t.Context(), &have, client.FieldOwner("someone")))
			if writes := apply() + apply(); writes != wantWrites || !equality.Semantic.DeepEqual(*want, have.Spec.Template) {
				t.Errorf("two passes made %d writes, want %d, and left %+v", writes, wantWrites, have.Spec.Template)
			}
		})
	}
}

func daemonSet(name string) *appsv1.DaemonSet {
	labels := map[string]string{"app": name}
	return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
			Containers:   []corev1.Container{{Name: "a", Image: "a", Command: []string{"run"}, Env: []corev1.EnvVar{{Name: "OURS", Value: "a"}}}},
		}},
	}}
}
