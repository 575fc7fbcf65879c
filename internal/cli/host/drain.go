package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	osdcli "github.com/stowage-dev/stowage/internal/cli/osd"
)

func newDrain(env *cmdenv.Env) *cobra.Command {
	var o osdcli.Options
	var zap bool
	cmd := &cobra.Command{
		Use:   "drain HOST",
		Short: "Remove all the OSDs of a host, and name the bricks that it still has",
		Long: `Remove all the OSDs of a host, as "osd rm" would, after showing the plan and asking.
The host may be gone already. Its other daemons move when you drain the Node.
If it has bricks, the command says how to move each, and fails.`,
		Example: `  stowage host drain node4 --dry-run
  stowage host drain node4 --zap --wait`,
		Args: cobra.ExactArgs(1),
	}
	o.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&zap, "zap-osd-devices", false, "Ceph's name for --zap")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, host := cmd.Context(), args[0]
		if zap {
			if err := cmd.Flags().Set("zap", "true"); err != nil {
				return err
			}
		}
		found, err := findStorage(ctx, env)
		if err != nil {
			return err
		}
		var ids []int32
		if found.ceph != nil {
			if ids, err = osdsToDrain(ctx, *found.ceph, host); err != nil {
				return err
			}
		}
		bricks := checkNoBricks(found.pools, host)
		if len(ids) > 0 {
			return errors.Join(o.Run(ctx, env, ids), bricks)
		}
		if err := cmp.Or(bricks, checkHost(ctx, env, host)); err != nil {
			return err
		}
		_, err = fmt.Fprintf(env.Out, "Host %s has no OSDs: no change\n", host)
		return err
	}
	return cmd
}

func osdsToDrain(ctx context.Context, ceph cmdenv.Ceph, host string) ([]int32, error) {
	osds, err := osd.OnHost(ctx, ceph.Client, host)
	if err != nil {
		return nil, err
	}
	removals, err := osd.List(ctx, ceph.Tasks.Live, ceph.Cluster.GetNamespace())
	ids := osd.IDs(osds)
	for _, removal := range removals {
		if removal.Started() && !removal.Finished() && removal.Status.OSD.Node == host {
			ids = append(ids, removal.Spec.OSDID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
