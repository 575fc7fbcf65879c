package operation

import (
	"context"
	"maps"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// quietSeconds outlasts the clients' reconnection to a brick, and a count that was taken while the index changed.
const quietSeconds = 10

// refill fills one joining brick from the others of its set.
type refill struct {
	index int
	// force goes on without a tiebreaker that is down.
	force bool
}

// fellows are the other members of a brick's set, with the tiebreaker, less those that were given up.
func fellows(p *v1alpha1.StoragePool, index int) []pool.Member {
	size := p.Spec.SetSize()
	return slices.DeleteFunc(pool.Members(p), func(m pool.Member) bool {
		return m.Index == index || m.Status.Stopped || m.Index != volfile.Tiebreaker && m.Index/size != index/size
	})
}

// holdsData is false for an arbiter and the tiebreaker.
func holdsData(p *v1alpha1.StoragePool, index int) bool {
	return index != volfile.Tiebreaker && (p.Spec.Type != v1alpha1.PoolArbiter || index%3 != 2)
}

// witnesses are the fellows that must bear the mark.
func (r refill) witnesses(p *Pass, seen map[int]*pool.Sighting) (all []*pool.Sighting) {
	for _, m := range fellows(p.Pool, r.index) {
		// A fragment has a version, so a Disperse brick that was away is never misled by an empty one.
		spared := p.Pool.Spec.Disperse != nil || r.force && m.Index == volfile.Tiebreaker
		if !spared || seen[m.Index].Report.State == v1alpha1.BrickUp {
			all = append(all, seen[m.Index])
		}
	}
	return all
}

// awaitWitnesses waits until each can take orders, and there are enough of them.
func (p *Pass) awaitWitnesses(ctx context.Context, witnesses []*pool.Sighting) (*reconcile.Outcome, error) {
	if code := p.Pool.Spec.Disperse; code != nil && len(witnesses) < int(code.Data) {
		return p.Wait("the set needs %d other bricks up, and has %d", code.Data, len(witnesses))
	}
	for _, w := range witnesses {
		switch {
		case w.Report.State != v1alpha1.BrickUp:
			return p.Wait("%s must be up, and is not: %s", w.Member, w.Report.Message)
		case w.Report.Protocol < brick.Protocol:
			return nil, reconcile.Refusef("%s runs a release that cannot refill another; delete this operation, and first run `stowage pool set %s --restart`", w.Member, p.Pool.Name)
		case w.Report.Revision < p.Pool.Status.LayoutRevision:
			if err := p.nudge(ctx, w.Pod); err != nil {
				return nil, err
			}
			return p.Wait("%s has not taken up the new layout yet", w.Member)
		}
	}
	return nil, nil
}

// awaitKnown waits for every mount, since one that does not know the brick would write without blaming it.
func (r refill) awaitKnown(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	return p.AwaitClients(ctx, func(translators []string) bool {
		return slices.Contains(translators, volfile.ClientName(p.Pool.Name, r.index))
	})
}

// join marks the good copies, and only then lets the blank brick start. Both happen in one pass, on every try.
func (r refill) join(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	fresh := seen[r.index]
	if waiting, err := p.awaitBlank(fresh); waiting != nil || err != nil || fresh.Report.Stamped {
		return waiting, err
	}
	witnesses := r.witnesses(p, seen)
	if waiting, err := p.awaitWitnesses(ctx, witnesses); waiting != nil || err != nil {
		return waiting, err
	}
	// The tiebreaker is last, since a heal daemon that has nothing to heal clears its mark.
	for _, w := range witnesses {
		if err := p.Order(ctx, w, brick.OrderMark.For(r.index)); err != nil {
			return nil, err
		}
	}
	return nil, p.Order(ctx, fresh, brick.OrderStamp)
}

// heal waits until the new brick is up, and no member has had anything to heal for a while.
func (r refill) heal(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	witnesses := r.witnesses(p, seen)
	if waiting, err := p.awaitWitnesses(ctx, witnesses); waiting != nil || err != nil {
		return waiting, err
	}
	fresh := seen[r.index]
	p.Op.Status.Progress = r.progress(p.Pool, seen)
	if len(witnesses)+1 < p.Pool.Spec.SetSize() {
		return r.healAmongSome(ctx, p, fresh, witnesses)
	}
	return p.awaitQuiet(append(witnesses, fresh))
}

// healAmongSome is for a set with a brick away, whose backlog never ends.
func (r refill) healAmongSome(ctx context.Context, p *Pass, fresh *pool.Sighting, witnesses []*pool.Sighting) (*reconcile.Outcome, error) {
	if fresh.Report.State != v1alpha1.BrickUp {
		return p.Wait("%s is not up: %s", fresh.Member, fresh.Report.Message)
	}
	if p.Pool.Spec.Disperse != nil {
		p.Note("another brick of the set is down, so the end of the refill cannot be told; it goes on, and is complete once the pool is healthy")
		return nil, nil
	}
	for _, w := range witnesses {
		if err := p.Order(ctx, w, brick.OrderVouch.For(r.index)); err != nil {
			return p.Wait("refilling %s, from %s", fresh.Member, w.Member)
		}
	}
	return nil, nil
}

// awaitQuiet waits until some members have all been up, with nothing to heal, for a while.
func (p *Pass) awaitQuiet(members []*pool.Sighting) (*reconcile.Outcome, error) {
	var pending int64
	settled := true
	for _, m := range members {
		switch report := m.Report; {
		case report.State != v1alpha1.BrickUp:
			return p.Wait("%s is not up: %s", m.Member, report.Message)
		case report.SplitBrains > 0:
			return nil, reconcile.Refusef("%d files have copies that disagree; see `stowage pool heal %s`", report.SplitBrains, p.Pool.Name)
		default:
			pending = max(pending, report.PendingHeals)
			settled = settled && (report.QuietSeconds >= quietSeconds || report.Protocol == 0)
		}
	}
	switch {
	case pending > 0:
		return p.Wait("%d files and directories wait to be healed", pending)
	case !settled:
		return p.Wait("nothing waits to be healed; seeing that it stays so")
	}
	return nil, nil
}

// progress compares the room used on two bricks, if each has a file system to itself.
func (r refill) progress(p *v1alpha1.StoragePool, seen map[int]*pool.Sighting) *v1alpha1.OperationProgress {
	fresh, source := seen[r.index], r.source(p, seen)
	if source == nil || !holdsData(p, r.index) || fresh.Member.Spec.Path != "" || source.Member.Spec.Path != "" {
		return nil
	}
	used := func(s *pool.Sighting) int64 { return s.Report.CapacityBytes - s.Report.FreeBytes }
	return &v1alpha1.OperationProgress{Done: min(used(fresh), used(source)), Total: used(source), Unit: "bytes"}
}

// source is a brick of the set that is up and has data, or nil.
func (r refill) source(p *v1alpha1.StoragePool, seen map[int]*pool.Sighting) *pool.Sighting {
	for _, m := range fellows(p, r.index) {
		if holdsData(p, m.Index) && seen[m.Index].Report.State == v1alpha1.BrickUp {
			return seen[m.Index]
		}
	}
	return nil
}

// quotas gives the new brick the limits and counts that no heal copies. The provisioner gives an arbiter its limits.
func (r refill) quotas(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if p.Pool.Spec.SingleVolume || !holdsData(p.Pool, r.index) {
		return nil, nil
	}
	// The brick's server restarts for this, so nothing may depend on it.
	if waiting, err := r.heal(ctx, p); waiting != nil || err != nil {
		return waiting, err
	}
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	source := r.source(p.Pool, seen)
	if source == nil || seen[r.index].Report.State != v1alpha1.BrickUp {
		return p.Wait("a brick of the set has just gone down")
	}
	return nil, p.Order(ctx, seen[r.index], brick.OrderQuotas.For(source.Member.Index))
}

// inOrder lists sightings by index, so that messages do not change from pass to pass.
func inOrder(seen map[int]*pool.Sighting) (all []*pool.Sighting) {
	for _, index := range slices.Sorted(maps.Keys(seen)) {
		all = append(all, seen[index])
	}
	return all
}
