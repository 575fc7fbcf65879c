package client

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

func TestTheClientFollowsItsCluster(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Rook: rookcrds.V120})
	ctx, c, namespace := t.Context(), server.Client, server.Namespace(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	installed := settings.Default()
	installed.Namespace, installed.PullSecrets, installed.PullPolicy = server.Namespace(t), []string{"registry"}, corev1.PullAlways
	var process faults.Process
	pass := func() (writes int) {
		process.KillAfter(0)
		_, err := (&Reconciler{Live: process.Client(c), Settings: installed}).Reconcile(ctx, reconcile.Request{NamespacedName: kubeclient.ObjectKey{Name: namespace}})
		must(err)
		return process.Writes()
	}
	cluster, user := rook.KindCluster.New(namespace, "ceph"), rook.KindClient.New(namespace, Stowage.Name)
	cluster.Object["spec"] = map[string]any{}
	must(c.Create(ctx, cluster))
	var pod appsv1.Deployment
	podKey := kubeclient.ObjectKey{Namespace: installed.Namespace, Name: deploymentName(namespace)}

	for _, image := range []string{"ceph:v19", "ceph:v20"} {
		must(unstructured.SetNestedField(cluster.Object, image, "spec", "cephVersion", "image"))
		must(c.Update(ctx, cluster))
		if pass(); pass() != 0 {
			t.Error("a settled client was written to")
		}
		must(c.Get(ctx, podKey, &pod))
		spec := pod.Spec.Template.Spec
		if spec.Containers[0].Image != image || spec.Containers[0].ImagePullPolicy != corev1.PullAlways || len(spec.ImagePullSecrets) != 1 || *spec.AutomountServiceAccountToken {
			t.Errorf("the pod for %s is %+v", image, spec)
		}
	}
	must(c.Get(ctx, kubeclient.ObjectKeyFromObject(user), user))
	if caps, _, _ := unstructured.NestedStringMap(user.Object, "spec", "caps"); caps["mon"] == "" || caps["osd"] != "" {
		t.Errorf("the caps are %v", caps)
	}
	if _, err := Connect(ctx, server.Config, c, installed.Namespace, namespace); !errors.Is(err, ErrNotReady) {
		t.Errorf("before Rook has made the key, connecting gives %v", err)
	}

	must(c.Delete(ctx, cluster))
	pass()
	if !apierrors.IsNotFound(c.Get(ctx, podKey, &pod)) || !apierrors.IsNotFound(c.Get(ctx, kubeclient.ObjectKeyFromObject(user), user)) {
		t.Error("the client outlives its cluster")
	}
}
