package pool

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

var errSets = errors.New("--sets is 1 or more, and only for disks that Stowage picks; bricks that you give form sets in their order")

// pickDisks chooses blank disks for some sets of a pool. They are on neither its tiebreaker's node nor one that is taken.
func pickDisks(ctx context.Context, c client.Reader, spec *v1alpha1.StoragePoolSpec, sets, setSize int, taken ...string) ([]pool.Candidate, error) {
	admission, err := newAdmission(ctx, c)
	if err != nil {
		return nil, err
	}
	candidates, err := admission.Candidates(ctx)
	if err != nil {
		return nil, err
	}
	return pool.Pick(slices.DeleteFunc(candidates, func(c pool.Candidate) bool {
		return slices.Contains(taken, c.Node) || spec.Tiebreaker != nil && c.Node == spec.Tiebreaker.Node
	}), sets, setSize)
}

// bricksOn names disks by identity, so that those shown are those formatted.
func bricksOn(picked []pool.Candidate) (bricks []v1alpha1.Brick) {
	for _, c := range picked {
		bricks = append(bricks, v1alpha1.Brick{Node: c.Node, Device: c.Disk.ID})
	}
	return bricks
}
