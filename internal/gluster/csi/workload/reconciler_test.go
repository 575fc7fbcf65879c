package workload

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
)

func TestTheDriverComesAndGoesWithThePools(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	c, ctx := server.Client, t.Context()
	r := &Reconciler{Live: c, Settings: settings.Default()}
	r.Settings.Namespace = server.Namespace(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var sets appsv1.DaemonSetList
	expect := func(want ...string) {
		t.Helper()
		_, err := r.Reconcile(ctx, reconcile.Request{})
		must(err)
		must(c.List(ctx, &sets))
		var got []string
		for _, set := range sets.Items {
			got = append(got, set.Name)
		}
		if c.Get(ctx, client.ObjectKey{Name: v1alpha1.PoolDriver}, &storagev1.CSIDriver{}) == nil {
			got = append(got, "driver")
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the cluster has %v, want %v", got, want)
		}
	}
	expect()
	pool := &v1alpha1.StoragePool{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Finalizers: []string{"example.test/volumes"}},
		Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n", Path: "/a"}}},
	}
	must(c.Create(ctx, pool))
	expect("stowage-node-plugin", "driver")
	pool.Status.Health = v1alpha1.PoolHealthy
	must(c.Status().Update(ctx, pool))
	expect("pool-a-mount", "stowage-node-plugin", "driver")

	before := sets.Items[0].ResourceVersion
	must(c.Delete(ctx, pool))
	expect("pool-a-mount", "stowage-node-plugin", "driver")
	if sets.Items[0].ResourceVersion != before {
		t.Error("a pass with nothing to do changed the holders")
	}
	r.Settings.Image = "stowage:next"
	expect("pool-a-mount", "stowage-node-plugin", "driver")
	if spec := sets.Items[0].Spec; spec.Template.Spec.Containers[0].Image != "stowage:next" || spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		t.Errorf("an upgrade must reach new holders and restart none; they have %+v", spec.UpdateStrategy)
	}

	must(c.Get(ctx, client.ObjectKeyFromObject(pool), pool))
	pool.Finalizers = nil
	must(c.Update(ctx, pool))
	expect()
}
