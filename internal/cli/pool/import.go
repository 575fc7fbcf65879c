package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/rebuild"
	"github.com/stowage-dev/stowage/internal/printable"
)

type importOptions struct {
	operate
	given        specFlags
	createClaims bool
}

func newImport(env *cmdenv.Env) *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import [NAME]",
		Short: "Rebuild a pool and its volumes from the bricks alone",
		Long: `Rebuild a pool and its volumes from the bricks alone.

Say where the bricks are, in any order. They know the pool's name, type and
settings, and the claim of each volume. Blank storage may stand in for a brick
that is lost. With NAME, the bricks of any other pool are refused.`,
		Example: `  # See what the bricks hold
  stowage pool import --device n1:/dev/sdb --device n2:/dev/sdb --device n3:/dev/sdb --dry-run

  # Bring the pool back, and its claims too
  stowage pool import --path n1:/srv/home --path n2:/srv/home --path n3:/srv/home --create-claims --wait`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(o.given.spec.Bricks) == 0 {
				return cmdenv.Usagef("say where the bricks are, with --path, --device or --pvc")
			}
			return o.begin(cmd.Context(), env, strings.Join(args, ""))
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	o.given.addStorageFlag(flags, "device", "a disk that has a brick, given as `HOST:DEVICE`; may be repeated")
	o.given.addStorageFlag(flags, "path", "a directory that has a brick or the tiebreaker, given as `HOST:PATH`; may be repeated")
	o.given.addStorageFlag(flags, "pvc", "a `claim` in Stowage's namespace that has a brick; may be repeated")
	flags.BoolVar(&o.createClaims, "create-claims", false, "make the claims too, in the namespaces that exist")
	return cmd
}

func (o *importOptions) begin(ctx context.Context, env *cmdenv.Env, name string) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	work := &v1alpha1.ImportPool{Bricks: o.given.spec.Bricks, CreateClaims: o.createClaims}
	if running, err := importing(ctx, c, work.Bricks); err != nil {
		return err
	} else if running != nil {
		return o.run(ctx, env, running.Spec)
	}
	for _, place := range work.Bricks {
		if place.Path != "" && !strings.HasPrefix(place.Path, "/") {
			return cmdenv.Usagef("the path %q is not absolute", place.Path)
		}
	}
	look, err := newLook(ctx, c)
	if err != nil {
		return err
	}
	var arranged rebuild.Arrangement
	if err := look.await(ctx, env, look.round, len(work.Bricks), func(ctx context.Context) (waiting string, err error) {
		arranged, waiting, err = rebuild.Surveyor{Live: c, Admission: look.admission, Visitor: look.jobs}.Survey(ctx, look.round, work.Bricks)
		return waiting, err
	}); err != nil {
		return err
	}
	found := arranged.Pool
	if name != "" && name != found.Name {
		return fmt.Errorf("these bricks belong to pool %s, not %s, and a pool cannot change its name", found.Name, name)
	}
	if o.facts = describeArrangement(arranged); o.DryRun || !o.Wait { // or they come as the operation's notes
		o.warnings = arranged.Warnings
	}
	return o.run(ctx, env, v1alpha1.PoolOperationSpec{Pool: found.Name, VolumeID: found.Spec.VolumeID, Work: v1alpha1.PoolWork{Import: work}})
}

// importing finds an import of these bricks that is under way, whose pool may be serving them by now.
func importing(ctx context.Context, c client.Reader, bricks []v1alpha1.Brick) (*v1alpha1.PoolOperation, error) {
	var all v1alpha1.PoolOperationList
	err := c.List(ctx, &all)
	for _, op := range all.Items {
		if work := op.Spec.Work.Import; work != nil && slices.Equal(work.Bricks, bricks) && !op.Finished() && op.DeletionTimestamp == nil {
			return &op, nil
		}
	}
	return nil, err
}

func describeArrangement(arranged rebuild.Arrangement) []operation.Fact {
	var plan operation.Plan
	var fullest brick.Finding
	spec := arranged.Pool.Spec
	plan.Add("pool", "%s, class %s, reclaim policy %s, TLS %t", spec.Type, arranged.Pool.ClassName(), spec.ReclaimPolicy, spec.TLS)
	for _, index := range slices.Sorted(maps.Keys(arranged.Members)) {
		found := arranged.Members[index]
		if label := strings.TrimPrefix(brick.Name(index), "the "); found.Blank {
			plan.Add(label, "%s is blank", found)
		} else {
			plan.Add(label, "%s has its stamp%s", found, pendingHeals(found.Finding))
		}
		if found.Volumes > fullest.Volumes {
			fullest = found.Finding
		}
	}
	plan.Add("found", "volumes for [%s]", printable.FewOf(fullest.Claims, fullest.Volumes))
	return plan.Facts
}
