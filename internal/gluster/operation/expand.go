package operation

import (
	"context"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

const maxBricks = 96

// A new set joins closed. Were it open at once, one client could put
// a file there while another, which has not switched yet, cannot see it.
var expansion = Kind{
	Name: "expand", Plan: planExpansion, Cancel: cancelExpansion,
	Steps: []Step{
		{"StartingBricks", startSets},
		{"SettingQuotas", setQuotas},
		{"Joining", func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
			return p.switchSets(ctx, v1alpha1.SetClosed, p.addedSets()...)
		}},
		{"Opening", func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
			return p.switchSets(ctx, v1alpha1.SetOpen, p.addedSets()...)
		}},
		{"Spreading", func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
			if p.Op.Spec.Work.Expand.Rebalance {
				return rebalance(ctx, p)
			}
			return p.finish(ctx, spread.Layouts, "giving directories a place on every set")
		}},
	},
	Done: func(p *Pass) string {
		return fmt.Sprintf("pool %s has %d sets, and room for %s", p.Pool.Name, len(p.Pool.SetsIn(v1alpha1.SetOpen)), size.Format(p.Pool.Status.CapacityBytes))
	},
}

func (p *Pass) addedSets() []int {
	work, setSize := p.Op.Spec.Work.Expand, p.Pool.Spec.SetSize()
	var sets []int
	for index := 0; index < len(work.Bricks); index += setSize {
		sets = append(sets, (int(work.After)+index)/setSize)
	}
	return sets
}

func (p *Pass) expandedLayout() (layout v1alpha1.PoolLayout, added []int) {
	work := p.Op.Spec.Work.Expand
	for offset := range work.Bricks {
		added = append(added, int(work.After)+offset)
	}
	return v1alpha1.PoolLayout{Type: p.Pool.Spec.Type, Bricks: slices.Concat(p.Pool.Spec.Bricks[:work.After], work.Bricks)}, added
}

func planExpansion(ctx context.Context, p *Pass) (Plan, error) {
	if err := p.checkSettled(ctx); err != nil {
		return Plan{}, err
	}
	work, spec := p.Op.Spec.Work.Expand, &p.Pool.Spec
	switch {
	case int(work.After) != len(spec.Bricks):
		return Plan{}, reconcile.Refusef("pool %s has %d bricks, and this was planned for %d; delete the operation and run the command again", p.Pool.Name, len(spec.Bricks), work.After)
	case len(work.Bricks)%spec.SetSize() != 0:
		return Plan{}, reconcile.Refusef("a set of the %s pool %s has %d bricks, so %d make no whole sets", spec.Type, p.Pool.Name, spec.SetSize(), len(work.Bricks))
	case len(spec.Bricks)+len(work.Bricks) > maxBricks:
		return Plan{}, reconcile.Refusef("a pool has at most %d bricks, removed ones included; make another pool", maxBricks)
	}
	layout, added := p.expandedLayout()
	next, err := p.Admit(ctx, layout, added...)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Title: fmt.Sprintf("Expand the %s pool %s", spec.Type, p.Pool.Name)}
	for _, m := range pool.Members(next) {
		if !slices.Contains(added, m.Index) {
			continue
		}
		text := m.String()
		if m.Status.DiskID != "" {
			text, plan.Question = text+": format the blank disk "+m.Status.DiskID, "Format these disks?"
		}
		plan.Add(fmt.Sprint("Set ", m.Index/spec.SetSize()), "%s", text)
	}
	if work.Rebalance {
		plan.Add("Files", "a share of those that are not open moves to the new bricks")
	} else {
		plan.Add("Files", "new ones go to all sets; the present ones stay until `stowage pool rebalance %s`", p.Pool.Name)
	}
	plan.Add("Volumes", "stay mounted")
	return plan, nil
}

func startSets(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	layout, added := p.expandedLayout()
	// This comes first, so that no client is given bricks that do not run yet.
	if err := p.putSets(ctx, v1alpha1.SetNew, p.addedSets()...); err != nil {
		return nil, err
	}
	if err := p.SetLayout(ctx, layout); err != nil {
		return nil, err
	}
	if waiting, err := p.StampSet(ctx, added...); waiting != nil || err != nil {
		return waiting, err
	}
	if trouble := p.brickTrouble(); trouble != "" {
		return p.Wait("%s", trouble)
	}
	return nil, nil
}

func setQuotas(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if err := p.putSets(ctx, v1alpha1.SetStandby, p.addedSets()...); err != nil {
		return nil, err
	}
	return p.finish(ctx, spread.Quotas, "readying directories and quotas for the new bricks")
}

// finish waits for work that moves no file.
func (p *Pass) finish(ctx context.Context, work spread.Work, doing string) (*reconcile.Outcome, error) {
	report, waiting, err := p.move(ctx, work)
	if report == nil || report.Done {
		return waiting, err
	}
	p.Op.Status.Progress = &v1alpha1.OperationProgress{Done: report.Directories, Unit: "directories"}
	return p.Wait("%s: %d done", doing, report.Directories)
}

// cancelExpansion withdraws sets that were never open, and so hold no file.
func cancelExpansion(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	sets := slices.DeleteFunc(p.addedSets(), func(set int) bool { return p.Pool.SetState(set) == v1alpha1.SetOpen })
	if waiting, err := p.endMovers(ctx, ""); waiting != nil || err != nil || len(sets) == 0 {
		return waiting, err
	}
	if p.Pool.SetState(sets[0]) != v1alpha1.SetRemoved {
		if p.Op.Status.Step == "Opening" {
			return nil, p.putSets(ctx, v1alpha1.SetOpen, sets...) // every client has them
		}
		if waiting, err := p.switchSets(ctx, v1alpha1.SetStandby, sets...); waiting != nil || err != nil {
			return waiting, err
		}
	}
	return nil, p.dropSets(ctx, sets...)
}
