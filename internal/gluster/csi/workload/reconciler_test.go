package workload

import (
	"errors"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
)

// stage is the controller under the fault harness.
type stage struct {
	*faults.Run
	installed settings.Settings
	sets      appsv1.DaemonSetList
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) objects() (names []string) {
	s.must(s.State().List(s.Context(), &s.sets))
	for _, set := range s.sets.Items {
		names = append(names, set.Name)
	}
	if s.State().Get(s.Context(), client.ObjectKey{Name: v1alpha1.PoolDriver}, &storagev1.CSIDriver{}) == nil {
		names = append(names, "driver")
	}
	return names
}

func (s *stage) expect(want ...string) {
	s.Helper()
	if s.Settle(); !slices.Equal(s.objects(), want) {
		s.Fatalf("the cluster has %v, want %v", s.objects(), want)
	}
}

func (s *stage) keepsTheMounts(write faults.Write) error {
	if slices.Contains(write.Changed, faults.Deletion) && s.State().Get(s.Context(), client.ObjectKey{Name: "b"}, &v1alpha1.StoragePool{}) == nil {
		return errors.New("a part of the driver was taken from under a pool")
	}
	return nil
}

func TestTheDriverComesAndGoesWithThePools(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	faults.Sweep(t, server, func(r *faults.Run) {
		c, ctx, s := server.Client, r.Context(), &stage{Run: r, installed: settings.Default()}
		s.installed.Namespace = server.Namespace(r)
		r.Start(faults.Cast{
			Register: func(mgr manager.Manager, live client.Client) error {
				return (&Reconciler{Live: live, Settings: s.installed}).Register(mgr)
			},
			Always: s.keepsTheMounts, Outcome: s.objects, Restored: []string{"DaemonSet", "Deployment", "StoragePool"},
		})
		s.expect()
		pool := &v1alpha1.StoragePool{
			ObjectMeta: metav1.ObjectMeta{Name: "a"},
			Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n", Path: "/a"}}},
		}
		s.must(c.Create(ctx, pool.DeepCopy()))
		s.expect("stowage-node-plugin", "driver")
		s.must(c.Delete(ctx, pool))
		s.expect()

		pool.Name, pool.Finalizers = "b", []string{"example.test/volumes"}
		s.must(c.Create(ctx, pool))
		pool.Status.Health = v1alpha1.PoolHealthy
		s.must(c.Status().Update(ctx, pool))
		s.must(c.Delete(ctx, pool))
		s.expect("pool-b-mount", "stowage-node-plugin", "driver")

		s.sets.Items[1].Spec.Template.Spec.Containers[0].Image = "edited"
		s.must(c.Update(ctx, &s.sets.Items[1]))
		if s.expect("pool-b-mount", "stowage-node-plugin", "driver"); s.sets.Items[1].Spec.Template.Spec.Containers[0].Image != s.installed.Image {
			r.Error("an edit of the node plugin stays")
		}
		s.installed.Image = "stowage:next"
		r.Restart()
		s.expect("pool-b-mount", "stowage-node-plugin", "driver")
		if spec := s.sets.Items[0].Spec; spec.Template.Spec.Containers[0].Image != "stowage:next" || spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
			r.Errorf("an upgrade must reach new holders and restart none; they have %+v", spec.UpdateStrategy)
		}

		s.must(c.Get(ctx, client.ObjectKeyFromObject(pool), pool))
		pool.Finalizers = nil
		s.must(c.Update(ctx, pool))
		s.expect()
		pool.ObjectMeta = metav1.ObjectMeta{Name: "c"}
		s.must(c.Create(ctx, pool))
	})
}
