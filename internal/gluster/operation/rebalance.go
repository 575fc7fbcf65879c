package operation

import (
	"context"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

var rebalancing = Kind{
	Name: "rebalance", Plan: planRebalance, Steps: []Step{{"Spreading", rebalance}},
	Done: func(p *Pass) string { return "pool " + p.Pool.Name + " is rebalanced" },
}

func planRebalance(ctx context.Context, p *Pass) (Plan, error) {
	if err := p.checkSettled(ctx); err != nil {
		return Plan{}, err
	}
	sets := p.Pool.SetsIn(v1alpha1.SetOpen)
	if len(sets) < 2 {
		return Plan{}, reconcile.Refusef("pool %s has one set; `stowage pool expand %[1]s` adds another", p.Pool.Name)
	}
	plan := Plan{Title: "Rebalance pool " + p.Pool.Name}
	for number, set := range p.Pool.Status.Sets {
		if slices.Contains(sets, number) {
			plan.Add(fmt.Sprint("Set ", number), "%s free of %s", size.Format(set.FreeBytes), size.Format(set.CapacityBytes))
		}
	}
	plan.Add("Files", "each moves to the set where its name belongs, unless it is open or has hard links")
	return plan, nil
}

func rebalance(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	report, waiting, err := p.move(ctx, spread.Rebalance)
	if report == nil {
		return waiting, err
	}
	if !report.Done {
		p.Op.Status.Progress = &v1alpha1.OperationProgress{Done: report.MovedBytes, Unit: "bytes"}
		return p.Wait("moved %d files (%s) in %d directories", report.MovedFiles, size.Format(report.MovedBytes), report.Directories)
	}
	if report.Left.Count == 0 {
		return nil, nil
	}
	names, err := p.nameLeft(ctx, report.Left)
	if err == nil {
		p.Note("not moved, and usable as before: %s", names)
	}
	return nil, err
}
