package osd

import (
	"context"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// cleanUp gives back all that the removal holds. The Jobs go later, since they are the memory of what has run.
func (p *pass) cleanUp(ctx context.Context) error {
	if p.osd == nil {
		return nil
	}
	for _, job := range []string{jobWipe, jobPrepare} {
		status, err := p.runner().Status(ctx, p.jobName(job))
		if err != nil {
			return err
		}
		if status.State == nodetask.Running {
			return wait(pollRetry, ReasonWorking, "letting Job %s end", p.jobName(job))
		}
	}
	if p.status.Replacement != nil {
		if err := p.dropBootstrapKey(ctx); err != nil {
			return err
		}
	}
	if err := p.lightOff(ctx); err != nil {
		return err
	}
	if err := p.holdClaimed(ctx); err != nil {
		return err
	}
	return p.endReservation(ctx)
}

// rest is the step of a removal that has ended.
func (p *pass) rest(ctx context.Context) error {
	if p.osd != nil && len(p.removal.Finalizers) > 0 {
		if err := p.deleteJobs(ctx, jobClose, jobWipe, jobPrepare, jobLightOn, jobLightOff); err != nil {
			return err
		}
	}
	if err := p.setFinalizer(ctx, false); err != nil {
		return err
	}
	id := p.spec.OSDID
	switch {
	case p.removal.DeletionTimestamp != nil:
		return errDeleted
	case p.status.Step == v1alpha1.StepStopped:
		return &pause{Outcome: reconcile.Ready(ReasonStopped, "the removal was stopped, and osd.%d is as it was", id)}
	}
	if err := p.keepAway(ctx); err != nil {
		return err
	}
	if chosen := p.status.Replacement; chosen != nil && chosen.UUID != "" {
		return &pause{Outcome: reconcile.Ready(ReasonReplaced, "osd.%d is up on its new disk", id)}
	}
	return &pause{Outcome: reconcile.Ready(ReasonRemoved, "osd.%d is removed", id)}
}

// keepAway stops Rook from restarting the OSD when its unwiped disk turns up again, as a flaky one does.
func (p *pass) keepAway(ctx context.Context) error {
	deployment, err := p.deployment(ctx)
	if deployment == nil || deployment.DeletionTimestamp != nil {
		return err
	}
	if *deployment.Spec.Replicas > 0 {
		seen, err := p.look(ctx)
		if err != nil {
			return err
		}
		if seen.holder == theOSD && seen.Up == 1 {
			return p.cameBack() // it may hold data by now, so it leaves only by a drain
		}
	}
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return err
	}
	return stall(ReasonCameBack, "Rook found an old volume of osd.%d on %s again, and is kept from starting it; wipe what is left of it (see `stowage device ls %[2]s`), then delete Deployment %[3]s/%[4]s",
		p.spec.OSDID, p.osd.Node, deployment.Namespace, deployment.Name)
}
