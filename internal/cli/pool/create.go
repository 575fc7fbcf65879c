package pool

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/size"
)

type createOptions struct {
	apply.Run
	specFlags
	yes bool
}

func newCreate(env *cmdenv.Env) *cobra.Command {
	var o createOptions
	cmd := &cobra.Command{
		Use:   "create NAME [UNIT...]",
		Short: "Make a pool, and a StorageClass for it",
		Long: `Make a pool, and a StorageClass for it.

Bricks form sets in the order given. With none, Stowage picks blank disks on
distinct hosts, shows them and asks. The flags and units of Kadalu's
storage-add work here too.`,
		Example: `  # Three copies, on disks that Stowage picks
  stowage pool create shared --wait

  # Two copies and an arbiter, on directories
  stowage pool create home --type Arbiter --path n1:/srv/home --path n2:/srv/home --path n3:/srv/home

  # Erasure-coded, on named disks, with TLS
  stowage pool create media --data 2 --redundancy 1 --tls --device n1:/dev/sdb --device n2:/dev/sdb --device n3:/dev/sdb

  # A volume that someone's glusterd runs
  stowage pool create old --external gluster1,gluster2:/projects`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(args[1:]); err != nil {
				return cmdenv.Usagef("%w", err)
			}
			return o.run(cmd.Context(), env, args[0])
		},
	}
	flags := cmd.Flags()
	o.Change.AddFlags(flags)
	o.Format.AddFlags(flags)
	o.addFlags(flags)
	cmdenv.AddYes(flags, &o.yes)
	flags.BoolVar(&o.yes, "script-mode", false, "Kadalu's name for --yes")
	return cmd
}

func (o *createOptions) run(ctx context.Context, env *cmdenv.Env, name string) error {
	step, err := newStep(env, name, func(p *v1alpha1.StoragePool) error {
		if p.UID != "" && !equality.Semantic.DeepEqual(p.Spec, o.spec) {
			return errExists(name)
		}
		p.Spec = *o.spec.DeepCopy()
		return nil
	})
	if err != nil {
		return err
	}
	if o.spec.Bricks == nil && o.spec.External == nil {
		if err := o.pick(ctx, env, name); err != nil {
			return err
		}
		// A pool that would be refused is not worth a question.
		if _, err := step.Plan(ctx); err != nil {
			return err
		}
		if err := env.Confirm(ctx, o.yes || o.DryRun, "Format these disks?"); err != nil {
			return err
		}
	}
	return o.Do(ctx, env, step)
}

func errExists(name string) error {
	return fmt.Errorf("pool %s exists; see `stowage pool describe %[1]s`, or choose another name", name)
}

// pick fills in the bricks, and shows their disks.
func (o *createOptions) pick(ctx context.Context, env *cmdenv.Env, name string) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.StoragePool{}); err == nil {
		return errExists(name)
	}
	picked, err := pickDisks(ctx, c, &o.spec, o.sets, o.spec.SetSize())
	if err != nil {
		return err
	}
	o.spec.Bricks = bricksOn(picked)
	table := output.NewTable("SET", "HOST", "PATH", "SIZE", "MODEL", "DEVICE ID")
	for i, c := range picked {
		table.Row(output.Dashed(strconv.Itoa(i/o.spec.SetSize()), c.Node, c.Disk.Path(), size.Format(c.Disk.SizeBytes), c.Disk.Model, c.Disk.ID)...)
	}
	fmt.Fprintf(env.Err, "Blank disks for the %s pool %s:\n", o.spec.Type, name)
	return table.Print(env.Err)
}
