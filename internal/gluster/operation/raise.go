package operation

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const copies = 3

// typeWith is the type of a pool whose last brick has this index.
var typeWith = map[int]v1alpha1.PoolType{1: v1alpha1.PoolReplica2, 2: v1alpha1.PoolReplica3}

// raiseReplicas adds one copy at a time. Two empty bricks could outvote the good one, whereas
// the first of two has quorum alone, and so do two good ones of three: writes never stop.
func raiseReplicas(work *v1alpha1.RaiseReplicas) Kind {
	kind := Kind{
		Name: "raise", Plan: planRaise,
		Done: func(p *Pass) string { return fmt.Sprintf("pool %s keeps %d copies", p.Pool.Name, copies) },
	}
	kind.Steps = []Step{{"Inspecting", func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
		for i, storage := range work.Bricks {
			if waiting, err := p.inspectFresh(ctx, copies-len(work.Bricks)+i, storage); waiting != nil || err != nil {
				return waiting, err
			}
		}
		return nil, nil
	}}}
	for i, storage := range work.Bricks {
		r := addition{refill{index: copies - len(work.Bricks) + i}, storage}
		for _, step := range []Step{{"Adding", r.add}, {"Marking", r.join}, {"Healing", r.heal}, {"RestoringQuotas", r.quotas}, {"Settling", r.heal}} {
			kind.Steps = append(kind.Steps, Step{step.Name + "Brick" + strconv.Itoa(r.index), step.Run})
		}
	}
	return kind
}

func planRaise(ctx context.Context, p *Pass) (Plan, error) {
	spec, added := &p.Pool.Spec, p.Op.Spec.Work.RaiseReplicas.Bricks
	have := len(spec.Bricks)
	switch {
	case spec.Type != v1alpha1.PoolReplica1 && spec.Type != v1alpha1.PoolReplica2, spec.Tiebreaker != nil:
		return Plan{}, reconcile.Refusef("only a Replica1 pool, or a Replica2 pool without a tiebreaker, can be raised to Replica3, and %s is neither", p.Pool.Name)
	case spec.Sets() > 1:
		return Plan{}, reconcile.Refusef("pool %s has %d sets, and more copies would move its bricks to other positions; make another pool and copy the data", p.Pool.Name, spec.Sets())
	case have+len(added) != copies:
		return Plan{}, reconcile.Refusef("pool %s needs %d more bricks to be Replica3, not %d", p.Pool.Name, copies-have, len(added))
	case p.Pool.Status.Health != v1alpha1.PoolHealthy:
		return Plan{}, reconcile.Refusef("pool %s is not healthy; see `stowage pool describe %[1]s`", p.Pool.Name)
	}
	next, err := p.Admit(ctx, v1alpha1.PoolLayout{Type: v1alpha1.PoolReplica3, Bricks: slices.Concat(spec.Bricks, added)}, []int{0, 1, 2}[have:]...)
	if err != nil {
		return Plan{}, err
	}
	const final = "A pool can never go back to fewer copies."
	plan := Plan{Title: fmt.Sprintf("Raise pool %s from %s to Replica3", p.Pool.Name, spec.Type), Question: final}
	plan.Add("from", "%s", names(pool.Members(p.Pool)))
	for _, m := range pool.Members(next)[have:] {
		if err := p.checkRoom(ctx, m, pool.Members(p.Pool)); err != nil {
			return Plan{}, err
		}
		if plan.Add("new", "%s", m); m.Status.DiskID != "" {
			plan.Add("formats", "the blank disk %s", m.Status.DiskID)
			plan.Question = "This formats the disks listed above. " + final
		}
	}
	plan.addInspection(added...)
	return plan, nil
}

// addition is one more copy.
type addition struct {
	refill

	storage v1alpha1.Brick
}

// add gives the pool the brick, which stays blank.
func (a addition) add(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if len(p.Pool.Spec.Bricks) == a.index {
		seen, err := p.Look(ctx)
		if err != nil {
			return nil, err
		}
		if waiting, err := p.awaitWitnesses(ctx, inOrder(seen)); waiting != nil || err != nil {
			return waiting, err
		}
		if waiting, err := p.awaitQuiet(inOrder(seen)); waiting != nil || err != nil {
			return waiting, err
		}
		layout := v1alpha1.PoolLayout{Type: typeWith[a.index], Bricks: append(slices.Clone(p.Pool.Spec.Bricks), a.storage)}
		if err := p.SetLayout(ctx, layout); err != nil {
			return nil, err
		}
	}
	p.Note("the pool's type and bricks have changed: put them into its manifest, or that will be refused")
	return a.awaitKnown(ctx, p)
}
