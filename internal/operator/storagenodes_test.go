package operator

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
)

func TestTheOperatorResyncs(t *testing.T) {
	if period := cacheOptions("stowage").SyncPeriod; period == nil || *period != reconcile.Resync {
		t.Errorf("the period is %v", period)
	}
}

func TestAStorageNodeOutlivesItsNodeOnlyForItsClaims(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	faults.Sweep(t, server, func(r *faults.Run) {
		c, ctx := server.Client, r.Context()
		must := func(errs ...error) {
			r.Helper()
			if err := errors.Join(errs...); err != nil {
				r.Fatal(err)
			}
		}
		left := func() (names []string) {
			var nodes v1alpha1.StorageNodeList
			must(r.State().List(ctx, &nodes))
			for _, node := range nodes.Items {
				names = append(names, node.Name)
			}
			return names
		}
		r.Start(faults.Cast{
			Register: pruneStorageNodes, Outcome: left, Restored: []string{"Node", "StorageNode"},
			MayChange: map[string][]string{"StorageNode": {faults.Deletion}},
			Always: func(write faults.Write) error {
				var was v1alpha1.StorageNode
				if write.Before(&was); len(was.Spec.Claims) > 0 || r.State().Get(ctx, client.ObjectKeyFromObject(&was), &corev1.Node{}) == nil {
					return errors.New("it had claims, or its Node")
				}
				return nil
			},
		})
		for _, name := range []string{"stays", "empty", "claimed"} {
			meta := metav1.ObjectMeta{Name: name}
			must(c.Create(ctx, &corev1.Node{ObjectMeta: meta}), c.Create(ctx, &v1alpha1.StorageNode{ObjectMeta: meta}))
		}
		must(claim.Change(ctx, c, "claimed", func(n *v1alpha1.StorageNode) error {
			return claim.Take(n, v1alpha1.Claim{DiskID: "a", Kind: v1alpha1.ClaimHeld, Name: "zap"})
		}))
		r.Settle()
		for _, name := range []string{"empty", "claimed"} {
			must(c.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		}
		r.Until("one StorageNode less", func() bool { return len(left()) == 2 })
		r.Settle()
		must(claim.Change(ctx, c, "claimed", func(n *v1alpha1.StorageNode) error { n.Spec.Claims = nil; return nil }))
		r.Until("the last StorageNode alone", func() bool { return len(left()) == 1 })
	})
}
