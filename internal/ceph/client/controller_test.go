package client

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

func TestTheClientFollowsItsCluster(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Rook: rookcrds.V120})
	installed := settings.Default()
	installed.Namespace, installed.PullSecrets, installed.PullPolicy = server.Namespace(t), []string{"registry"}, corev1.PullAlways
	faults.Sweep(t, server, func(r *faults.Run) {
		ctx, c, namespace := r.Context(), server.Client, server.Namespace(r)
		must := func(err error) {
			r.Helper()
			if err != nil {
				r.Fatal(err)
			}
		}
		user := rook.KindClient.New(namespace, Stowage.Name)
		pod := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: installed.Namespace, Name: deploymentName(namespace)}}
		exists := func(o kubeclient.Object) bool { return r.State().Get(ctx, kubeclient.ObjectKeyFromObject(o), o) == nil }
		runs := func(image string) {
			r.Until("a client of "+image, func() bool {
				return exists(user.DeepCopy()) && exists(pod) && pod.Spec.Template.Spec.Containers[0].Image == image
			})
		}
		r.Start(faults.Cast{
			Register: func(mgr manager.Manager, live kubeclient.Client) error {
				return (&Reconciler{Live: live, Settings: installed}).Register(mgr)
			},
			Outcome: func() []string {
				return []string{fmt.Sprint(exists(user), user.Object["spec"], exists(pod), pod.Spec.Template.Spec.Containers[0].Image)}
			},
			Restored: []string{"CephCluster", "CephClient", "Deployment"},
		})
		cluster := rook.KindCluster.New(namespace, "ceph")
		cluster.Object["spec"] = map[string]any{"cephVersion": map[string]any{"image": "ceph:v19"}}
		must(c.Create(ctx, cluster.DeepCopy()))
		runs("ceph:v19")
		must(c.Delete(ctx, cluster))
		r.Until("the client's end", func() bool { return !exists(user) && !exists(pod) })

		must(c.Create(ctx, cluster))
		runs("ceph:v19")
		must(c.Patch(ctx, cluster, kubeclient.RawPatch(types.MergePatchType, []byte(`{"spec":{"cephVersion":{"image":"ceph:v20"}}}`))))
		runs("ceph:v20")
		for _, lost := range []kubeclient.Object{user, pod} {
			r.Settle()
			must(c.Delete(ctx, lost))
			runs("ceph:v20")
		}
		exists(user)
		checkClient(r.T, user, pod.Spec.Template.Spec)
		if _, err := Connect(ctx, server.Config, c, installed.Namespace, namespace); !errors.Is(err, ErrNotReady) {
			r.Errorf("before Rook has made the key, connecting gives %v", err)
		}
	})
}

func checkClient(t *testing.T, user *unstructured.Unstructured, pod corev1.PodSpec) {
	if pod.Containers[0].ImagePullPolicy != corev1.PullAlways || len(pod.ImagePullSecrets) != 1 || *pod.AutomountServiceAccountToken {
		t.Errorf("the pod is %+v", pod)
	}
	if caps, _, _ := unstructured.NestedStringMap(user.Object, "spec", "caps"); caps["mon"] == "" || caps["osd"] != "" {
		t.Errorf("the caps are %v", caps)
	}
}
