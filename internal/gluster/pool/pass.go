package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// pass is one visit to one pool.
type pass struct {
	*Reconciler
	pool, saved *v1alpha1.StoragePool
	objects     objects

	// offered is true once clients may have written to the pool. Nothing is stamped after that.
	offered     bool
	offeredAt   time.Time
	credentials credentials.Set
	// unfit and seen are keyed by a member's index.
	unfit map[int]string
	seen  map[int]*Sighting
}

// save stores the status. It replaces what any Member points to.
func (p *pass) save(ctx context.Context) error {
	if err := reconcile.PatchStatus(ctx, p.Live, p.saved, p.pool); err != nil {
		return err
	}
	p.saved = p.pool.DeepCopy()
	return nil
}

// run brings the pool's objects up to date, and its status with them.
func (p *pass) run(ctx context.Context) (reconcile.Outcome, error) {
	if p.pool.Spec.External != nil {
		return p.runExternal(ctx)
	}
	if err := p.findOffer(ctx); err != nil {
		return reconcile.Outcome{}, err
	}
	if p.pool.Spec.Suspend {
		return suspended, p.observe(ctx)
	}
	if err := volfile.CheckOptions(p.pool.Spec.Options); err != nil {
		return reconcile.Stalled(ReasonInvalidOptions, "%v; until that is mended the pool keeps its last options", err), p.guard(ctx)
	}
	// Whatever else fails, the status and the budgets follow the bricks.
	if err := errors.Join(p.deploy(ctx), p.guard(ctx)); err != nil {
		return reconcile.Outcome{}, err
	}
	for _, step := range []func(context.Context) error{p.replaceStuckPods, p.stamp, p.offer, p.retire, p.heal} {
		if err := step(ctx); err != nil {
			return reconcile.Outcome{}, err
		}
	}
	return verdict(p.pool), nil
}

var suspended = reconcile.Stalled(ReasonSuspended, "spec.suspend is set, so the pool's objects are left as they are")

// findOffer asks both the status and the client Secret, since either can be lost.
func (p *pass) findOffer(ctx context.Context) error {
	var secret corev1.Secret
	err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.objects.clientSecret(nil)), &secret)
	p.offered = p.pool.Status.Health != v1alpha1.PoolCreating || p.pool.Spec.VolumeID != "" ||
		secret.Annotations[volumeIDAnnotation] == p.pool.Status.VolumeID
	p.offeredAt = secret.CreationTimestamp.Time
	return client.IgnoreNotFound(err)
}

// stamp waits until every member is fit, so that a mistake in one leaves all untouched.
func (p *pass) stamp(ctx context.Context) error {
	unstamped := slices.DeleteFunc(Members(p.pool), func(m Member) bool { return m.Status.Stamped })
	if p.offered || slices.ContainsFunc(unstamped, func(m Member) bool { return m.Status.State != v1alpha1.BrickBlank }) {
		return nil
	}
	return p.order(ctx, unstamped, brick.OrderStamp)
}

// offer gives a new pool to clients once every member is up, and it is on record that each has its stamp.
func (p *pass) offer(ctx context.Context) error {
	if !p.offered {
		if slices.ContainsFunc(Members(p.pool), func(m Member) bool { return m.Status.State != v1alpha1.BrickUp }) {
			return nil
		}
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	files := p.credentials.Files(volfile.ClientCommonName)
	files[volfile.ClientKey] = p.volume().Client(volfile.SecretDir)
	if err := p.publish(ctx, files); err != nil {
		return err
	}
	sumUp(&p.pool.Spec, &p.pool.Status, false)
	return nil
}

func (p *pass) publish(ctx context.Context, clientFiles map[string][]byte) error {
	if err := ensureSecret(ctx, p.Live, p.objects.clientSecret(clientFiles)); err != nil {
		return err
	}
	_, err := ensure(ctx, p.Live, p.objects.class(), func(*storagev1.StorageClass) {})
	return err
}

// heal passes a request for a sweep on to the bricks that are up. The others sweep when they start.
func (p *pass) heal(ctx context.Context) error {
	token := p.pool.Annotations[v1alpha1.HealAnnotation]
	if token = fmt.Sprintf("%.253s", token); token == p.pool.Status.HealToken {
		return nil
	}
	up := slices.DeleteFunc(Members(p.pool), func(m Member) bool { return m.Status.State != v1alpha1.BrickUp })
	if strings.HasPrefix(token, v1alpha1.LookPrefix) {
		up = nil
	}
	if err := p.order(ctx, up, brick.OrderHeal); err != nil {
		return err
	}
	p.pool.Status.HealToken = token
	return nil
}

func (p *pass) order(ctx context.Context, members []Member, order brick.Order) error {
	failures := make([]error, len(members))
	var ordering sync.WaitGroup
	for i, m := range members {
		ordering.Go(func() { failures[i] = p.watcher().Order(ctx, p.pool, p.seen[m.Index], order) })
	}
	ordering.Wait()
	return errors.Join(failures...)
}
