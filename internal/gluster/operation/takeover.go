package operation

import (
	"context"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu/adopt"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Records reaches the volumes of a pool that serves. csi.Records is the real one.
type Records interface {
	adopt.Records
	List(ctx context.Context, pool *v1alpha1.StoragePool) (csi.Listing, error)
}

func (p *Pass) visitor() visit.Visitor {
	if p.Visitor != nil {
		return p.Visitor
	}
	return visit.Jobs{Live: p.Live, Settings: p.Settings, Labels: map[string]string{v1alpha1.OperationLabel: p.Op.Name}}
}

// round begins the names of the operation's tasks.
func (p *Pass) round() string { return "op-" + string(p.Op.UID) }

// countVolumes shows progress at once, since one visit may go through thousands.
func (p *Pass) countVolumes(ctx context.Context, done, total int) error {
	if done == total {
		p.Op.Status.Progress = nil
		return nil
	}
	p.Op.Status.Progress = &v1alpha1.OperationProgress{Done: int64(done), Total: int64(total), Unit: "volumes"}
	return p.Save(ctx)
}

// settle puts what a step of adopt or rebuild has said into the terms of a StepFunc.
func (p *Pass) settle(waiting string, err error) (*reconcile.Outcome, error) {
	if err != nil || waiting == "" {
		return nil, err
	}
	return p.Wait("%s", waiting)
}
