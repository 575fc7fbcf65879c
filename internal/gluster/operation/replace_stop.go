package operation

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// stop ends the old brick's process, and starts it again if the others may lack its last writes.
func (r replacement) stop(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if waiting, err := r.orderStop(ctx, p); waiting != nil || err != nil {
		return waiting, err
	}
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	if waiting, err := r.awaitStopped(ctx, p, seen); waiting != nil || err != nil {
		return waiting, err
	}
	disagreement, err := r.awaitAgreement(ctx, p, seen)
	if err != nil || r.force || p.Op.Status.Replacement.OldUpAt == nil {
		return disagreement, err
	}
	if disagreement != nil {
		return r.startAgain(ctx, p, "the other bricks were not all up and in agreement")
	}
	return r.checkLastWrites(ctx, p, seen)
}

// orderStop checks once more, since the step before may have ended long ago.
func (r replacement) orderStop(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if !slices.ContainsFunc(p.Op.Status.Replacement.Stops, func(index int32) bool { return !p.Pool.Status.Bricks[index].Stopped }) {
		return nil, nil
	}
	upAt, waiting, err := r.awaitSpare(ctx, p)
	if waiting != nil || err != nil {
		return waiting, err
	}
	p.Op.Status.Replacement.OldUpAt = upAt
	if err := p.Save(ctx); err != nil {
		return nil, err
	}
	return nil, p.setStopped(ctx, true)
}

// awaitStopped waits until no stopped brick of the set has a process. One that still ran would take writes that the new one misses.
func (r replacement) awaitStopped(ctx context.Context, p *Pass, seen map[int]*pool.Sighting) (*reconcile.Outcome, error) {
	for _, s := range inOrder(seen) {
		if !s.Member.Status.Stopped || s.Member.Index/p.Pool.Spec.SetSize() != r.index/p.Pool.Spec.SetSize() {
			continue
		}
		var set appsv1.StatefulSet
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Settings.Namespace, Name: s.Member.Name}, &set); err != nil {
			return nil, err
		}
		if ptr.Deref(set.Spec.Replicas, 1) != 0 || set.Status.ObservedGeneration < set.Generation {
			return p.Wait("stopping %s", s.Member)
		}
		if s.Pod != nil {
			return p.Wait("waiting for pod %s to stop; if node %s is gone for good, see that it is off, and delete the Node", s.Pod.Name, s.Pod.Spec.NodeName)
		}
	}
	return nil, nil
}

// startAgain lets the old brick heal the others. The step then begins anew.
func (r replacement) startAgain(ctx context.Context, p *Pass, why string) (*reconcile.Outcome, error) {
	if err := p.setStopped(ctx, false); err != nil {
		return nil, err
	}
	return p.Wait("starting brick %d again, because %s while it stopped", r.index, why)
}
