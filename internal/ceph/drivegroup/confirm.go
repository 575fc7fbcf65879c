package drivegroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// confirm reads live each host whose disks are about to go to Rook, and keeps back those that
// are not as the cache had them. For the rest, the cache was no older than their fresh look.
func (r *Reconciler) confirm(ctx context.Context, p *pass) error {
	for i := range p.world.Hosts {
		host := &p.world.Hosts[i]
		if p.looks[host.Name] != lookDone {
			continue
		}
		same, err := r.unchanged(ctx, p.site, host)
		if err != nil {
			return fmt.Errorf("read %s again: %w", host.Name, err)
		}
		if !same {
			p.looks[host.Name] = lookAsked
		}
	}
	// On a large cluster the pass itself takes a while.
	for host, state := range p.looks {
		if state == lookDone && r.Now().Sub(r.looks[lookKey{p.world.Namespace, host}].asked) >= freshFor {
			p.looks[host] = lookAsked
		}
	}
	return nil
}

func (r *Reconciler) unchanged(ctx context.Context, s *site, planned *Host) (bool, error) {
	var (
		node   corev1.Node
		report v1alpha1.StorageNode
	)
	for _, object := range []client.Object{&node, &report} {
		if err := r.Live.Get(ctx, client.ObjectKey{Name: planned.Name}, object); err != nil {
			return false, client.IgnoreNotFound(err)
		}
	}
	now := s.host(&node, &report)
	return planned.sameSetting(&now) && sameDisks(planned.Node, &report), nil
}

// sameDisks compares what drive groups go by. The holders of a node's cores change far more often.
func sameDisks(a, b *v1alpha1.StorageNode) bool {
	return a.UID == b.UID && inventory.Reported(a) == inventory.Reported(b) &&
		a.Annotations[v1alpha1.RefreshAnnotation] == b.Annotations[v1alpha1.RefreshAnnotation] && a.Status.RefreshToken == b.Status.RefreshToken &&
		slices.Equal(a.Spec.Claims, b.Spec.Claims) && slices.Equal(a.Spec.AwaitingDisk, b.Spec.AwaitingDisk) &&
		equality.Semantic.DeepEqual(a.Status.Disks, b.Status.Disks)
}
