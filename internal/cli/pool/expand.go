package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

type expandOptions struct {
	operate
	specFlags
	rebalance bool
}

func newExpand(env *cmdenv.Env) *cobra.Command {
	var o expandOptions
	cmd := &cobra.Command{
		Use:   "expand NAME [UNIT...]",
		Short: "Add sets of bricks to a pool, or raise it to three copies",
		Long: `Add sets of bricks to a pool, or raise it to three copies, while its volumes stay mounted.

Bricks form sets in the order given. With none, Stowage picks blank disks on
distinct hosts, shows them and asks.`,
		Example: `  # One more set, on disks that Stowage picks
  stowage pool expand shared --wait

  # On directories, and move a share of the present files there
  stowage pool expand home --path n4:/srv/home --path n5:/srv/home --path n6:/srv/home --rebalance

  # Three copies of a pool that has one
  stowage pool expand scratch --type Replica3 --device n2:/dev/sdb --device n3:/dev/sdb`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args[1:]); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			return o.expand(cmd.Context(), env, args[0])
		},
	}
	flags := cmd.Flags()
	o.operate.addFlags(flags)
	o.addBrickFlags(flags)
	flags.Func("type", "the `type` Replica3, to add copies rather than sets", func(text string) (err error) {
		o.spec.Type, err = choose(text, v1alpha1.PoolReplica1, v1alpha1.PoolReplica2, v1alpha1.PoolReplica3, v1alpha1.PoolArbiter, v1alpha1.PoolDisperse)
		return err
	})
	flags.BoolVar(&o.rebalance, "rebalance", false, "also move a share of the present files to the new sets")
	return cmd
}

func (o *expandOptions) check(units []string) error {
	if err := o.addUnits(units); err != nil {
		return err
	}
	if o.spec.External != nil {
		return errors.New("an external volume cannot be a brick")
	}
	if o.sets < 1 || o.sets > 1 && o.spec.Bricks != nil {
		return errSets
	}
	return nil
}

func (o *expandOptions) expand(ctx context.Context, env *cmdenv.Env, name string) error {
	c, p, err := find(ctx, env, name)
	if err != nil {
		return err
	}
	if work, found, err := o.underWay(ctx, c, p); err != nil {
		return err
	} else if found {
		return o.start(ctx, env, p, work)
	}
	raises := o.spec.Type != "" && o.spec.Type != p.Spec.Type
	switch {
	case p.Spec.External != nil:
		return fmt.Errorf("pool %s is External; its glusterd looks after its bricks", name)
	case raises && (o.spec.Type != v1alpha1.PoolReplica3 || p.Spec.SetSize() > 2):
		return fmt.Errorf("a %s pool cannot become %s; only Replica1 and Replica2 can be raised, to Replica3", p.Spec.Type, o.spec.Type)
	case o.disperse.Redundancy > 0 && p.Spec.Disperse != nil && o.disperse != *p.Spec.Disperse:
		return fmt.Errorf("the units describe sets of %d+%d, and all sets of pool %s are %d+%d",
			o.disperse.Data, o.disperse.Redundancy, name, p.Spec.Disperse.Data, p.Spec.Disperse.Redundancy)
	case raises && (o.rebalance || o.sets > 1):
		return cmdenv.Usagef("--rebalance and --sets are for adding sets, and --type adds copies")
	}
	bricks := o.spec.Bricks
	if bricks == nil {
		if bricks, err = o.pick(ctx, c, p, raises); err != nil {
			return err
		}
	}
	if raises {
		return o.start(ctx, env, p, v1alpha1.PoolWork{RaiseReplicas: &v1alpha1.RaiseReplicas{Bricks: bricks}})
	}
	return o.start(ctx, env, p, v1alpha1.PoolWork{Expand: &v1alpha1.ExpandPool{After: int32(len(p.Spec.Bricks)), Bricks: bricks, Rebalance: o.rebalance}})
}

// underWay finds the operation that this command made before, so that running it again adds nothing more.
func (o *expandOptions) underWay(ctx context.Context, c client.Reader, p *v1alpha1.StoragePool) (v1alpha1.PoolWork, bool, error) {
	open, err := openOperations(ctx, c, p.Name)
	for _, op := range open {
		var bricks []v1alpha1.Brick
		if work := op.Spec.Work; work.Expand != nil && work.Expand.Rebalance == o.rebalance && (o.spec.Type == "" || o.spec.Type == p.Spec.Type) {
			bricks = work.Expand.Bricks
		} else if work.RaiseReplicas != nil && o.spec.Type == v1alpha1.PoolReplica3 {
			bricks = work.RaiseReplicas.Bricks
		}
		if bricks != nil && (o.spec.Bricks == nil || slices.Equal(bricks, o.spec.Bricks)) {
			return op.Spec.Work, true, nil
		}
	}
	return v1alpha1.PoolWork{}, false, err
}

func (o *expandOptions) pick(ctx context.Context, c client.Reader, p *v1alpha1.StoragePool, raises bool) ([]v1alpha1.Brick, error) {
	var taken []string
	setSize := p.Spec.SetSize()
	if raises {
		setSize = 3 - setSize
		for _, m := range pool.Members(p) {
			taken = append(taken, m.Status.Node)
		}
	}
	picked, err := pickDisks(ctx, c, &p.Spec, o.sets, setSize, taken...)
	return bricksOn(picked), err
}
