package operation

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/rebuild"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

func importKind() Kind {
	return Kind{
		Name: "import", MakesPool: true, Plan: planImport, Cancel: cancelImport,
		Steps: []Step{{"CheckingBricks", makeImportedPool}, {"StartingPool", awaitImportedPool}, {"RestoringVolumes", restoreVolumes}},
		Done: func(p *Pass) string {
			return fmt.Sprintf("pool %s serves again; `stowage volume ls` shows the claim that each volume is kept for", p.Op.Spec.Pool)
		},
	}
}

func planImport(ctx context.Context, p *Pass) (Plan, error) {
	if p.Pool != nil {
		return Plan{}, reconcile.Refusef("the cluster has the pool %s already", p.Pool.Name)
	}
	plan := Plan{Title: fmt.Sprintf("Import pool %s, volume %s", p.Op.Spec.Pool, p.Op.Spec.VolumeID)}
	plan.Add("bricks", "nothing is formatted or stamped")
	plan.Add("volumes", "each gets a PersistentVolume with the policy Retain, kept for its claim's namespace and name")
	if p.Op.Spec.Work.Import.CreateClaims {
		plan.Add("claims", "are made too, in the namespaces that exist")
	} else {
		plan.Add("claims", "bind when you make them again, if they ask for no more than they had")
	}
	return plan, p.checkSoleMaker(ctx)
}

func makeImportedPool(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if p.Pool != nil {
		return nil, nil
	}
	surveyor := rebuild.Surveyor{Live: p.Live, Admission: p.PoolAdmission(), Visitor: p.visitor()}
	arranged, waiting, err := surveyor.Survey(ctx, p.round()+"-look", p.Op.Spec.Work.Import.Bricks)
	if waiting != "" || err != nil {
		return p.settle(waiting, err)
	}
	found := arranged.Pool
	if found.Name != p.Op.Spec.Pool || found.Spec.VolumeID != p.Op.Spec.VolumeID {
		return nil, reconcile.Refusef("the bricks are those of pool %s, volume %s; delete this operation, and run `stowage pool import`", found.Name, found.Spec.VolumeID)
	}
	for _, warning := range arranged.Warnings {
		p.Note("%s", warning)
	}
	if err := p.Save(ctx); err != nil {
		return nil, err
	}
	// Or a claim that was made again too early would get a new, empty volume.
	found.Annotations = map[string]string{v1alpha1.HoldVolumesAnnotation: "import"}
	if err := p.Live.Create(ctx, found); err != nil {
		return nil, err
	}
	return p.Wait("starting the bricks")
}

func awaitImportedPool(_ context.Context, p *Pass) (*reconcile.Outcome, error) {
	if p.Pool == nil {
		return nil, reconcile.Refusef("pool %s has been deleted; delete this operation", p.Op.Spec.Pool)
	}
	return p.settle(pool.AwaitServing(p.Pool), nil)
}

func restoreVolumes(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if waiting, err := awaitImportedPool(ctx, p); waiting != nil || err != nil {
		return waiting, err
	}
	listing, err := p.Records.List(ctx, p.Pool)
	if err != nil {
		return p.Wait("cannot read the volumes yet: %v", err)
	}
	binder := rebuild.Binder{Live: p.Live, Pool: p.Pool, CreateClaims: p.Op.Spec.Work.Import.CreateClaims, Note: p.Note, Progress: p.countVolumes}
	if err := binder.Bind(ctx, listing.Volumes); err != nil {
		return nil, err
	}
	// The claim of a volume that could not be read would get an empty one.
	if len(listing.Problems) > 0 && !p.Op.Spec.Confirmed {
		return nil, reconcile.Refusef("some volumes cannot be read in full: %s; mend them, or set spec.confirmed to go on without", strings.Join(listing.Problems, "; "))
	}
	return nil, pool.ReleaseVolumes(ctx, p.Live, p.Pool.Name)
}

// cancelImport removes a pool that has no PersistentVolume yet, which keeps its data. Any other stays.
func cancelImport(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if p.Pool == nil || p.Pool.Annotations[v1alpha1.HoldVolumesAnnotation] == "" {
		return nil, nil
	}
	volumes, err := pool.Volumes(ctx, p.Live)
	switch {
	case err != nil:
		return nil, err
	case len(volumes[p.Pool.Name]) > 0:
		return nil, pool.ReleaseVolumes(ctx, p.Live, p.Pool.Name)
	}
	return nil, client.IgnoreNotFound(p.Live.Delete(ctx, p.Pool, client.Preconditions{UID: &p.Pool.UID}))
}
