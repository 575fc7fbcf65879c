package rebuild

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Surveyor finds out what pool some storage holds.
type Surveyor struct {
	// Live must not read from a cache.
	Live      client.Client
	Admission pool.Admission
	Visitor   visit.Visitor
}

// Survey reads the storage, and checks that the cluster can take its pool. It changes nothing.
func (s Surveyor) Survey(ctx context.Context, round string, places []v1alpha1.Brick) (arranged Arrangement, waiting string, err error) {
	if places, err = visit.Identify(ctx, s.Live, s.Admission.Namespace, places); err != nil {
		return arranged, "", err
	}
	findings, waiting, err := visit.Look(ctx, s.Visitor, round, places)
	if waiting != "" || err != nil {
		return arranged, waiting, err
	}
	given := make([]Found, len(places))
	for i := range places {
		given[i] = Found{places[i], findings[i]}
	}
	if arranged, err = Arrange(given); err != nil {
		return arranged, "", err
	}
	return arranged, "", s.admit(ctx, arranged)
}

func (s Surveyor) admit(ctx context.Context, arranged Arrangement) error {
	next := arranged.Pool.DeepCopy()
	switch err := s.Live.Create(ctx, next.DeepCopy(), client.DryRunAll); {
	case apierrors.IsAlreadyExists(err):
		return reconcile.Refusef("the cluster has a pool %s already, and an imported pool must keep its name", next.Name)
	case apierrors.IsInvalid(err):
		return reconcile.Refusef("the bricks make up no valid pool: %w", err)
	case err != nil:
		return err
	}
	next.Status.Bricks = make([]v1alpha1.BrickStatus, len(next.Spec.Bricks))
	for _, m := range pool.Members(next) {
		if found, seated := arranged.Members[m.Index]; !seated || found.Blank && m.Spec.Device != "" {
			continue
		}
		err := s.Admission.Check(ctx, next, m)
		if _, unfit := errors.AsType[pool.Unfit](err); unfit {
			return reconcile.Refusef("%s: %w", m, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
