package pool

import (
	"context"
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// KadaluStep reads a KadaluStorage for `apply` and `diff`.
func KadaluStep(ctx context.Context, env *cmdenv.Env, document manifest.Document) (change.Step, error) {
	storage, err := kadalu.ParseStorage(document.JSON)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kadalu.StorageKind.Kind, err)
	}
	spec, err := storage.Pool()
	if err != nil {
		return nil, fmt.Errorf("%s %s is refused:\n  %s", storage.Kind, storage.Name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	made, err := newStep(env, storage.Name, func(p *v1alpha1.StoragePool) error {
		id := strings.ToLower(storage.Spec.VolumeID)
		if id != "" && id != p.Status.VolumeID && kadalu.AdoptedID(id) != p.Status.VolumeID {
			return fmt.Errorf("%s %s is refused: spec.volume_id asks for old bricks; take Kadalu's over with `stowage pool adopt`, "+
				"bring Stowage's back with `stowage pool import`, or leave it out for a new pool", storage.Kind, storage.Name)
		}
		overlay(&p.Spec, spec.DeepCopy())
		return nil
	})
	if err != nil {
		return nil, err
	}
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	var class storagev1.StorageClass
	if err := c.Get(ctx, client.ObjectKey{Name: spec.StorageClassName}, &class); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if class.Provisioner == kadalu.Driver {
		return nil, fmt.Errorf("pool %s is Kadalu's, which has the StorageClass %s; take it over with `stowage pool adopt %[1]s`", storage.Name, class.Name)
	}
	return kadaluStep{made, spec.AllowSharedNodes}, nil
}

// overlay sets the fields that a KadaluStorage can express, and leaves the others as they are.
func overlay(live, want *v1alpha1.StoragePoolSpec) {
	for i, have := range live.Bricks[:min(len(live.Bricks), len(want.Bricks))] {
		// An adopted disk is known by its identity, since the name in the manifest may have passed to another.
		if to := want.Bricks[i]; have.FileSystemUUID != "" && to.Device != "" && to.Node == have.Node {
			want.Bricks[i] = have
		}
	}
	live.Type, live.Bricks, live.Disperse, live.Tiebreaker, live.External = want.Type, want.Bricks, want.Disperse, want.Tiebreaker, want.External
	live.SingleVolume, live.ReclaimPolicy, live.StorageClassName = want.SingleVolume, want.ReclaimPolicy, want.StorageClassName
	live.Options, live.Tolerations = want.Options, want.Tolerations
	live.AllowSharedNodes = live.AllowSharedNodes || want.AllowSharedNodes
}

// kadaluStep warns of what Kadalu accepts in silence.
type kadaluStep struct {
	change.Step

	sharesNodes bool
}

func (s kadaluStep) Plan(ctx context.Context) (change.Preview, error) {
	preview, err := s.Step.Plan(ctx)
	if s.sharesNodes && preview.Outcome == change.Created {
		preview.Warnings = append(preview.Warnings, "two members of a set are on one node, and will fail together")
	}
	return preview, err
}
