package osd

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// restore puts back the Deployment, the weight and the in state as they were recorded.
func (p *pass) restore(ctx context.Context) (step, error) {
	seen, err := p.look(ctx)
	if err != nil {
		return "", err
	}
	switch seen.holder {
	case destroyed, nobody:
		p.noteLateStop()
		p.destroyed()
		return v1alpha1.StepStopping, nil
	case another:
		return v1alpha1.StepStopped, p.cleanUp(ctx)
	}
	// A Job that still ran would close the mappings under the restarted daemon.
	if err := p.deleteJobs(ctx, jobClose); err != nil {
		return "", err
	}
	if err := p.withdraw(ctx); err != nil {
		return "", err
	}
	if was := p.osd.Deployment; was != nil {
		if _, err := p.changeDeployment(ctx, func(d *appsv1.Deployment) {
			d.Spec.Replicas = new(was.Replicas)
			if !was.Fenced {
				delete(d.Labels, rook.FenceLabel)
			}
		}); err != nil {
			return "", err
		}
	}
	if err := p.setWeight(ctx, seen.ceph, p.osd.CrushWeight); err != nil {
		return "", err
	}
	if p.osd.In && seen.In == 0 {
		if err := seen.ceph.MarkIn(ctx, p.spec.OSDID); err != nil {
			return "", err
		}
	}
	return v1alpha1.StepStopped, p.cleanUp(ctx)
}
