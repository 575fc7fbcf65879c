package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu/adopt"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// The steps of an adoption at which going back takes more.
const (
	stepStoppingKadalu   = "StoppingKadalu"
	stepTakingBricks     = "TakingBricks"
	stepSwitchingVolumes = "SwitchingVolumes"
	// StepRemovingKadalu is the one from which there is no way back.
	StepRemovingKadalu = "RemovingKadalu"
)

func adoptSteps() []Step {
	return []Step{
		{"CheckingBricks", checkKadalusBricks},
		{"AwaitingPods", adopting((*adopt.Adoption).AwaitPods)},
		{stepStoppingKadalu, adopting((*adopt.Adoption).StopKadalu)},
		{stepTakingBricks, adopting((*adopt.Adoption).TakeBricks)},
		{"StartingPool", adopting((*adopt.Adoption).StartPool)},
		{stepSwitchingVolumes, adopting((*adopt.Adoption).SwitchVolumes)},
		{"BindingClaims", adopting((*adopt.Adoption).AwaitClaims)},
		{v1alpha1.OperationAwaitingConfirmation, awaitAdoptionConfirmed},
		{StepRemovingKadalu, adopting((*adopt.Adoption).RemoveKadalu)},
	}
}

func adoptKind() Kind {
	return Kind{
		Name: "adopt", MakesPool: true, Plan: planAdoption, Steps: adoptSteps(), Cancel: revertAdoption,
		Done: func(p *Pass) string {
			return fmt.Sprintf("pool %s is Stowage's for good; uninstall Kadalu once it has no other", p.Op.Spec.Pool)
		},
	}
}

func (p *Pass) adoption() *adopt.Adoption {
	a := &adopt.Adoption{
		Admission: p.PoolAdmission(), Live: p.Live, Visitor: p.visitor(), Records: p.Records, Progress: p.countVolumes,
		Name: p.Op.Spec.Pool, Namespace: p.Op.Spec.Work.Adopt.Namespace, Round: p.round(), Pool: p.Pool,
	}
	if found := p.Op.Status.Adoption; found != nil {
		a.Bricks = found.Bricks
	}
	return a
}

func adopting(step func(*adopt.Adoption, context.Context) (string, error)) StepFunc {
	return func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
		return p.settle(step(p.adoption(), ctx))
	}
}

func planAdoption(ctx context.Context, p *Pass) (Plan, error) {
	name := p.Op.Spec.Pool
	found, err := p.adoption().Plan(ctx)
	if err != nil {
		return Plan{}, err
	}
	if want := kadalu.AdoptedID(found.Record.VolumeID); p.Op.Spec.VolumeID != want {
		return Plan{}, reconcile.Refusef("spec.volumeID must be %s for Kadalu's present pool %s; delete this operation, and run `stowage pool adopt %[2]s`", want, name)
	}
	if err := p.checkSoleMaker(ctx); err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Title:    fmt.Sprintf("Adopt Kadalu's %s pool %s, copying no data", found.Pool.Spec.Type, name),
		Warnings: found.Warnings, Question: fmt.Sprintf("Take pool %s from Kadalu?", name),
	}
	plan.Add("volumes", "%d, whose claims stay as they are", found.Volumes)
	plan.Add("classes", "%s", cmp.Or(strings.Join(found.Classes, ", "), found.Pool.ClassName()))
	plan.Add("pods", "%s", cmp.Or(found.Pods, "none uses the pool now"))
	plan.Add("downtime", "from when you stop those pods until Stowage's bricks serve; a few pod starts, whatever the pool holds")
	plan.Add("Kadalu", "its operator and this pool's servers stop")
	if len(found.Others) > 0 {
		plan.Add("", "these pools go on serving, and cannot be changed meanwhile: %s", strings.Join(found.Others, ", "))
	}
	plan.Add("way back", "`stowage pool adopt %s --revert`, until you run `stowage pool adopt %[1]s --finish`", name)
	return plan, nil
}

// checkSoleMaker refuses a second operation that would make the same pool. There is no pool yet at which they could take turns.
func (p *Pass) checkSoleMaker(ctx context.Context) error {
	var all v1alpha1.PoolOperationList
	if err := p.Live.List(ctx, &all); err != nil {
		return err
	}
	for _, other := range all.Items {
		earlier := cmp.Or(other.CreationTimestamp.Compare(p.Op.CreationTimestamp.Time), cmp.Compare(other.Name, p.Op.Name)) < 0
		makes := other.Spec.Work.Adopt != nil || other.Spec.Work.Import != nil
		if makes && other.Name != p.Op.Name && other.Spec.Pool == p.Op.Spec.Pool && !other.Finished() && (other.Started() || earlier) {
			return reconcile.Refusef("operation %s is at work on pool %s; let it end, or delete one of the two", other.Name, other.Spec.Pool)
		}
	}
	return nil
}

func checkKadalusBricks(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	a := p.adoption()
	plan, err := a.Plan(ctx)
	if err != nil {
		return nil, err
	}
	if _, waiting, err := a.Check(ctx, plan); waiting != "" || err != nil {
		return p.settle(waiting, err)
	}
	p.Op.Status.Adoption = &v1alpha1.Adoption{Bricks: a.Bricks}
	return nil, nil
}

func awaitAdoptionConfirmed(_ context.Context, p *Pass) (*reconcile.Outcome, error) {
	switch name := p.Op.Spec.Pool; {
	case !p.Op.Spec.Confirmed:
		return new(reconcile.Stalled(v1alpha1.OperationAwaitingConfirmation,
			"Stowage serves pool %s: start your pods. Then run `stowage pool adopt %[1]s --finish`, or --revert to go back to Kadalu", name)), nil
	case p.Pool == nil:
		return nil, reconcile.Refusef("pool %s has been deleted; go back with `stowage pool adopt %[1]s --revert`", name)
	}
	return nil, nil
}

func revertAdoption(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	steps := adoptSteps()
	position := func(name string) int { return slices.IndexFunc(steps, func(s Step) bool { return s.Name == name }) }
	reached := func(name string) bool { return position(p.Op.Status.Step) >= position(name) }
	switch a := p.adoption(); {
	case reached(StepRemovingKadalu):
		return p.settle(a.RemoveKadalu(ctx))
	case reached(stepStoppingKadalu):
		waiting, err := a.Revert(ctx, adopt.Reached{Bricks: reached(stepTakingBricks), Volumes: reached(stepSwitchingVolumes)})
		if waiting == "" || err != nil {
			return nil, err
		}
		return new(reconcile.Waiting("Reverting", "going back to Kadalu: %s", waiting)), nil
	}
	return nil, nil
}
