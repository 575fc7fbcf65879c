package pool

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
)

// setStatesChanged lets clients hear at once of a set that joins or leaves.
var setStatesChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return !slices.Equal(e.ObjectOld.(*v1alpha1.StoragePool).Status.SetStates, e.ObjectNew.(*v1alpha1.StoragePool).Status.SetStates)
}}

// ofMember lists the objects that end with a member's set.
func (o objects) ofMember(m Member) []client.Object {
	return []client.Object{
		&appsv1.StatefulSet{ObjectMeta: o.meta(m.Name)}, o.service(m), o.secret(m.Name, nil),
		&policyv1.PodDisruptionBudget{ObjectMeta: o.meta(o.budgetName(m.group(&o.pool.Spec)))},
	}
}

// retire stops the bricks of removed sets and lets go of their disks. It leaves their data.
func (p *pass) retire(ctx context.Context) error {
	for _, m := range everyMember(p.pool) {
		if !m.removed(p.pool) || m.Status.State == v1alpha1.BrickRemoved {
			continue
		}
		m.Status.State, m.Status.Message = v1alpha1.BrickDown, "its set has been removed, and its pod is stopping"
		for _, object := range p.objects.ofMember(m) {
			if err := remove(ctx, p.Live, object); err != nil {
				return err
			}
		}
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Settings.Namespace, Name: m.PodName()}, &corev1.Pod{}); err == nil {
			continue
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		if err := p.releaseRetired(ctx, m); err != nil {
			return err
		}
		*m.Status = v1alpha1.BrickStatus{State: v1alpha1.BrickRemoved}
	}
	return nil
}

func (p *pass) releaseRetired(ctx context.Context, m Member) error {
	disk := m.Status.DiskID
	if disk == "" || slices.ContainsFunc(Members(p.pool), func(other Member) bool { return overlap(other, m) }) {
		return nil
	}
	return client.IgnoreNotFound(claim.Change(ctx, p.Live, m.Spec.Node, func(node *v1alpha1.StorageNode) error {
		claim.Release(node, func(held v1alpha1.Claim) bool {
			return held.DiskID == disk && claim.Of(v1alpha1.ClaimStoragePool, p.pool.Name)(held)
		})
		return nil
	}))
}
