package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

const maxNotes = 32

// Cluster is what operations work with. Planning needs only Live, Settings and Others.
type Cluster struct {
	// Live must not read from a cache.
	Live     client.Client
	Settings settings.Settings
	Others   pool.OtherUsers
	Bricks   pool.Bricks
	Exec     Exec
	Now      func() time.Time
	Records  Records
	// Visitor, if set, takes the place of Jobs on storage that no pool serves.
	Visitor visit.Visitor
}

// PoolAdmission decides whether storage may become a brick.
func (c Cluster) PoolAdmission() pool.Admission {
	return pool.Admission{Live: c.Live, Namespace: c.Settings.Namespace, Others: c.Others}
}

// Pass is one visit to one operation. What a step puts into Op.Status is stored after it.
type Pass struct {
	Cluster
	Op   *v1alpha1.PoolOperation
	Pool *v1alpha1.StoragePool

	saved *v1alpha1.PoolOperation
}

// Preview plans an operation, which need not exist, and changes nothing.
func (c Cluster) Preview(ctx context.Context, op *v1alpha1.PoolOperation) (Plan, error) {
	p := &Pass{Cluster: c, Op: op.DeepCopy()}
	kind, err := p.load(ctx)
	if err != nil {
		return Plan{}, err
	}
	return p.plan(ctx, kind)
}

// load finds the kind of work, and reads the pool if it is the one that was meant.
func (p *Pass) load(ctx context.Context) (Kind, error) {
	spec, found := p.Op.Spec, &v1alpha1.StoragePool{}
	kind, err := KindOf(spec.Work)
	if err != nil {
		return kind, err
	}
	switch err := p.Live.Get(ctx, client.ObjectKey{Name: spec.Pool}, found); {
	case apierrors.IsNotFound(err) && kind.MakesPool:
		return kind, nil
	case apierrors.IsNotFound(err):
		return kind, reconcile.Refusef("there is no pool %s; delete this operation", spec.Pool)
	case err != nil:
		return kind, err
	case found.Spec.External != nil && spec.Work.Adopt != nil: // it has no volume id
	case found.Status.VolumeID != spec.VolumeID && found.Spec.VolumeID != spec.VolumeID:
		return kind, reconcile.Refusef("pool %s is not volume %s, for which this operation was made; delete the operation", spec.Pool, spec.VolumeID)
	}
	p.Pool = found
	return kind, nil
}

func (p *Pass) plan(ctx context.Context, kind Kind) (Plan, error) {
	switch {
	case kind.MakesPool:
	case p.Pool.DeletionTimestamp != nil:
		return Plan{}, reconcile.Refusef("pool %s is being deleted", p.Pool.Name)
	case p.Pool.Spec.Suspend:
		return Plan{}, reconcile.Refusef("pool %s has spec.suspend set; unset it first", p.Pool.Name)
	case p.Pool.Status.Health == v1alpha1.PoolCreating:
		return Plan{}, reconcile.Refusef("pool %s is still being made; see `stowage pool describe %[1]s`", p.Pool.Name)
	}
	return kind.Plan(ctx, p)
}

// Wait is what a step returns while work goes on by itself.
func (p *Pass) Wait(format string, args ...any) (*reconcile.Outcome, error) {
	return new(reconcile.Waiting(p.Op.Status.Step, format, args...)), nil
}

// Note keeps something for the user to read at the end, once.
func (p *Pass) Note(format string, args ...any) {
	status := &p.Op.Status
	if note := fmt.Sprintf("%.500s", fmt.Sprintf(format, args...)); !slices.Contains(status.Notes, note) && len(status.Notes) < maxNotes {
		status.Notes = append(status.Notes, note)
	}
}

// Save stores the operation's status now, for an intent that must be on record before it is acted on.
func (p *Pass) Save(ctx context.Context) error {
	if err := reconcile.PatchStatus(ctx, p.Live, p.saved, p.Op); err != nil {
		return err
	}
	p.saved = p.Op.DeepCopy()
	return nil
}

// EditPoolStatus changes the pool's status under a conflict check. After a conflict it reads
// the pool again and starts over, so edit must decide from its argument alone.
func (p *Pass) EditPoolStatus(ctx context.Context, edit func(*v1alpha1.StoragePool)) error {
	return p.editPool(ctx, func(after *v1alpha1.StoragePool) error {
		before := after.DeepCopy()
		edit(after)
		return reconcile.PatchStatus(ctx, p.Live, before, after)
	})
}

func (p *Pass) editPool(ctx context.Context, write func(*v1alpha1.StoragePool) error) error {
	return kube.RetryOnConflict(func() error {
		live := &v1alpha1.StoragePool{}
		if err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.Pool), live); err != nil {
			return err
		}
		if live.UID != p.Pool.UID {
			return reconcile.Refusef("pool %s has been made anew; delete this operation", live.Name)
		}
		if err := write(live); err != nil {
			return err
		}
		p.Pool = live
		return nil
	})
}

// SetLayout changes the pool's type and bricks, which the schema allows only after the
// status has announced it. The pool controller starts added bricks as Joining, and never stamps them.
func (p *Pass) SetLayout(ctx context.Context, layout v1alpha1.PoolLayout) error {
	if pool.HasLayout(p.Pool, layout) {
		return nil
	}
	if err := p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) { pool.Announce(live, layout) }); err != nil {
		return err
	}
	return p.editPool(ctx, func(after *v1alpha1.StoragePool) error {
		before := after.DeepCopy()
		after.Spec.Type, after.Spec.Bricks = layout.Type, layout.Bricks
		_, err := kube.Patch(ctx, p.Live, before, after)
		return err
	})
}

// Admit checks a layout, and the storage of the bricks at these positions as the
// pool controller will. It changes nothing, and returns the pool as it would be, with its disks' identities.
func (p *Pass) Admit(ctx context.Context, layout v1alpha1.PoolLayout, fresh ...int) (*v1alpha1.StoragePool, error) {
	next := p.Pool.DeepCopy()
	next.Spec.Type, next.Spec.Bricks = layout.Type, layout.Bricks
	if err := pool.CheckSpread(&next.Spec); err != nil {
		return nil, reconcile.Refusef("%w", err)
	}
	for len(next.Status.Bricks) < len(layout.Bricks) {
		next.Status.Bricks = append(next.Status.Bricks, v1alpha1.BrickStatus{})
	}
	for _, index := range fresh {
		next.Status.Bricks[index] = v1alpha1.BrickStatus{Joining: true}
	}
	admission := p.PoolAdmission()
	for _, m := range pool.Members(next) {
		if !slices.Contains(fresh, m.Index) {
			continue
		}
		err := admission.Check(ctx, next, m)
		if _, unfit := errors.AsType[pool.Unfit](err); unfit {
			return nil, reconcile.Refusef("%s: %w", m, err)
		} else if err != nil {
			return nil, err
		}
	}
	return next, nil
}
