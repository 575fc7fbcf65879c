package operation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	stepMeasuring = "Measuring"
	stepClosing   = "Closing"
	stepStopping  = "StoppingBricks"
	// censusPatience is how long one visit reads bricks before it stores how far it has come.
	censusPatience = 10 * time.Second
	// reservePercent of a set is room to which Gluster moves no file.
	reservePercent = 10
)

// The bricks are read twice: before the clients let go, so that no file goes
// missing, and after, when nothing can change any more, so that none is lost.
var setRemoval = Kind{
	Name: "remove-set", Plan: planSetRemoval, Cancel: cancelSetRemoval,
	Steps: []Step{
		{stepMeasuring, measureSet},
		{stepClosing, func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
			return p.switchSets(ctx, v1alpha1.SetClosed, p.leavingSet())
		}},
		{"Draining", drainSet},
		{"Checking", proveEmpty},
		{"Leaving", func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
			return p.switchSets(ctx, v1alpha1.SetStandby, p.leavingSet())
		}},
		{"CheckingAgain", proveEmpty},
		{stepStopping, stopSet},
	},
	Done: func(p *Pass) string {
		return fmt.Sprintf("set %d has left pool %s, and its storage was not erased", p.leavingSet(), p.Pool.Name)
	},
}

func (p *Pass) leavingSet() int { return int(p.Op.Spec.Work.RemoveSet.Set) }

// remaining is the size of the sets that stay, and how much may be moved to them.
func (p *Pass) remaining() (capacity, room int64) {
	for number, set := range p.Pool.Status.Sets {
		if number != p.leavingSet() && p.Pool.SetState(number) == v1alpha1.SetOpen {
			capacity += set.CapacityBytes
			room += max(0, set.FreeBytes-set.CapacityBytes/100*reservePercent)
		}
	}
	return capacity, room
}

func (p *Pass) refuseForRoom(needed, room int64) error {
	return reconcile.Refusef("set %d holds %s, and the other sets can take %s; delete files or volumes, or first run `stowage pool expand %s`",
		p.leavingSet(), size.Format(needed), size.Format(room), p.Pool.Name)
}

func planSetRemoval(ctx context.Context, p *Pass) (Plan, error) {
	set, name := p.leavingSet(), p.Pool.Name
	switch {
	case set >= min(p.Pool.Spec.Sets(), len(p.Pool.Status.Sets)) || p.Pool.SetState(set) == v1alpha1.SetRemoved:
		return Plan{}, reconcile.Refusef("pool %s has no set %d; see `stowage pool describe %[1]s`", name, set)
	case !slices.ContainsFunc(p.Pool.SetsIn(v1alpha1.SetOpen), func(other int) bool { return other != set }):
		return Plan{}, reconcile.Refusef("set %d is the only one of pool %s, so its files have nowhere to go; first run `stowage pool expand %[2]s`", set, name)
	}
	if err := p.checkSettled(ctx); err != nil {
		return Plan{}, err
	}
	plan := Plan{Title: fmt.Sprintf("Drain set %d of pool %s, and remove it", set, name), Question: "Remove this set?"}
	bricks, ownFileSystem := BricksOfSet(&p.Pool.Spec, set), true
	for _, m := range pool.Members(p.Pool) {
		if slices.Contains(bricks, m.Index) {
			plan.Add("Stop", "%s, without erasing it", m)
			ownFileSystem = ownFileSystem && m.Spec.Device != ""
		}
	}
	if !p.Pool.SetState(set).Mounted() {
		plan.Add("Volumes", "stay mounted, and do not use this set")
		return plan, nil
	}
	usage := p.Pool.Status.Sets[set]
	capacity, room := p.remaining()
	used := usage.CapacityBytes - usage.FreeBytes
	switch {
	case used <= room:
	case ownFileSystem:
		return Plan{}, p.refuseForRoom(used, room)
	default:
		plan.Warnings = append(plan.Warnings, "the set's files may not fit; they are measured before any moves")
	}
	plan.Add("Move", "at most %s, to sets that can take %s", size.Format(used), size.Format(room))
	plan.Add("Volumes", "stay mounted; a file that is open, such as an image in use, is waited for")
	volumes, err := pool.Volumes(ctx, p.Live)
	var promised int64
	for _, volume := range volumes[name] {
		promised += volume.Spec.Capacity.Storage().Value()
	}
	if promised > capacity {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the volumes' sizes come to %s, and the pool will have %s", size.Format(promised), size.Format(capacity)))
	}
	return plan, err
}

// readBricks goes on with the census of some bricks, and gives each stretch to a judge, who may end it.
func (p *Pass) readBricks(ctx context.Context, bricks []int, judge func(index int, found spread.Census) (*reconcile.Outcome, error)) (*reconcile.Outcome, error) {
	if trouble := p.brickTrouble(); trouble != "" {
		return p.Wait("paused while %s", trouble)
	}
	if p.Op.Status.Census == nil {
		p.Op.Status.Census = &v1alpha1.SetCensus{}
	}
	at, started := p.Op.Status.Census, p.Now()
	for int(at.Brick) < len(bricks) {
		if p.Now().Sub(started) > censusPatience {
			p.Op.Status.Progress = &v1alpha1.OperationProgress{Done: int64(at.Brick*spread.Shards + at.Shard), Total: int64(len(bricks) * spread.Shards), Unit: "parts"}
			return p.Wait("reading what brick %d holds", bricks[at.Brick])
		}
		answer, err := p.AskBricks(p.Pool)(ctx, bricks[at.Brick], pooltask.Request{CensusFrom: new(int(at.Shard))})
		if err != nil {
			return nil, err
		}
		if answer.Census.Next <= int(at.Shard) {
			return nil, fmt.Errorf("brick %d gave no census", bricks[at.Brick])
		}
		if waiting, err := judge(bricks[at.Brick], answer.Census); waiting != nil || err != nil {
			return waiting, err
		}
		if at.Shard = int32(answer.Census.Next); at.Shard == spread.Shards {
			at.Brick, at.Shard = at.Brick+1, 0
		}
	}
	return nil, nil
}

func (p *Pass) rewindCensus() { p.Op.Status.Census.Brick, p.Op.Status.Census.Shard = 0, 0 }

func measureSet(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if !p.Pool.SetState(p.leavingSet()).Mounted() {
		return withdrawSet(ctx, p)
	}
	fragments := int64(1)
	if code := p.Pool.Spec.Disperse; code != nil {
		fragments = int64(code.Data)
	}
	waiting, err := p.readBricks(ctx, BricksOfSet(&p.Pool.Spec, p.leavingSet())[:1], func(_ int, found spread.Census) (*reconcile.Outcome, error) {
		p.Op.Status.Census.Bytes += found.Bytes * fragments
		return nil, nil
	})
	if waiting != nil || err != nil {
		return waiting, err
	}
	p.rewindCensus()
	needed := p.Op.Status.Census.Bytes
	if _, room := p.remaining(); needed > room {
		p.Op.Status.Census.Bytes = 0 // to be measured again
		return nil, p.refuseForRoom(needed, room)
	}
	return nil, nil
}

func drainSet(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	report, waiting, err := p.move(ctx, spread.Drain)
	if report == nil || report.Done {
		return waiting, err
	}
	progress := &v1alpha1.OperationProgress{Done: report.MovedBytes, Unit: "bytes"}
	if census := p.Op.Status.Census; census != nil {
		progress.Total = max(census.Bytes, report.MovedBytes)
	}
	if p.Op.Status.Progress = progress; report.Left.Count == 0 {
		return p.Wait("moved %d files off set %d", report.MovedFiles, p.leavingSet())
	}
	names, err := p.nameLeft(ctx, report.Left)
	if err != nil {
		return nil, err
	}
	return p.Wait("left on set %d: %s. An open file moves once its pod closes it, or stops", p.leavingSet(), names)
}

// proveEmpty goes by what each brick has on its own disk, whatever the mover said.
func proveEmpty(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if waiting, err := p.endMovers(ctx, ""); waiting != nil || err != nil {
		return waiting, err
	}
	waiting, err := p.readBricks(ctx, BricksOfSet(&p.Pool.Spec, p.leavingSet()), func(index int, found spread.Census) (*reconcile.Outcome, error) {
		mounted := p.Pool.SetState(p.leavingSet()).Mounted()
		switch {
		case found.Files > 0, found.Placing > 0 && mounted:
			p.rewindCensus()
			p.enter(stepClosing)
			p.Note("brick %d was not empty after a drain, so the set was drained again; if that repeats, look at what the brick holds", index)
			return p.Wait("brick %d still has %d files or more, and %d directories that would put files there; draining again", index, found.Files, found.Placing)
		case found.Unlinked > 0 && mounted:
			return p.Wait("brick %d has %d files that are deleted but still open; they go when their pods close them, or stop", index, found.Unlinked)
		}
		return nil, nil
	})
	if waiting == nil && err == nil {
		p.rewindCensus()
	}
	return waiting, err
}

func stopSet(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if err := p.dropSets(ctx, p.leavingSet()); err != nil {
		return nil, err
	}
	for _, index := range BricksOfSet(&p.Pool.Spec, p.leavingSet()) {
		if p.Pool.Status.Bricks[index].State != v1alpha1.BrickRemoved {
			return p.Wait("waiting for the pod of brick %d to stop", index)
		}
	}
	return nil, nil
}

// cancelSetRemoval opens the set again. One that clients have let go of returns as a new one joins.
func cancelSetRemoval(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if waiting, err := p.endMovers(ctx, ""); waiting != nil || err != nil {
		return waiting, err
	}
	set := p.leavingSet()
	switch state := p.Pool.SetState(set); {
	case state == v1alpha1.SetRemoved:
		return nil, p.dropSets(ctx, set)
	case !state.Mounted() && p.Op.Status.Step == stepMeasuring:
		return nil, nil // it was found so, and may have no quotas
	case state != v1alpha1.SetOpen:
		if waiting, err := p.switchSets(ctx, v1alpha1.SetClosed, set); waiting != nil || err != nil {
			return waiting, err
		}
	}
	return p.switchSets(ctx, v1alpha1.SetOpen, set)
}
