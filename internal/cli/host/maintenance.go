package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

type maintenanceOptions struct {
	env           *cmdenv.Env
	dryRun, force bool
}

func newMaintenance(env *cmdenv.Env) *cobra.Command {
	o := maintenanceOptions{env: env}
	enter := &cobra.Command{
		Use:     "enter HOST",
		Short:   "Check that a host can stop, and keep Ceph from rebalancing while it is away",
		Long:    "Check that a host can stop, set noout on its OSDs, and count it as stopped in later checks. It stops nothing: drain or reboot the node afterwards.",
		Example: "  stowage host maintenance enter node1",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.enter(cmd.Context(), args[0]) },
	}
	exit := &cobra.Command{
		Use:     "exit HOST",
		Short:   "Clear the flags that enter set, and no others",
		Example: "  stowage host maintenance exit node1",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.exit(cmd.Context(), args[0]) },
	}
	enter.Flags().BoolVar(&o.force, "force", false, "go on even if Ceph or a pool cannot spare the host")
	cmdenv.AddDryRun(enter.Flags(), &o.dryRun)
	cmdenv.AddDryRun(exit.Flags(), &o.dryRun)
	return cmdenv.Group("maintenance", "Prepare a host for being down a while", enter, exit)
}

func (o *maintenanceOptions) on(ceph cmdenv.Ceph, host string) osd.Maintenance {
	return osd.Maintenance{Kube: ceph.Tasks.Live, Ceph: ceph.Client, ClusterNamespace: ceph.Cluster.GetNamespace(), Host: host, DryRun: o.dryRun}
}

func (o *maintenanceOptions) enter(ctx context.Context, host string) error {
	found, err := connect(ctx, o.env, host)
	if err != nil {
		return err
	}
	switch err := okToStop(ctx, o.env, found, host); {
	case errors.Is(err, errNotOK) && o.force:
		o.env.Warnf("%v", err)
	case errors.Is(err, errNotOK):
		return fmt.Errorf("%w, or pass --force to accept the outage", err)
	case err != nil:
		return err
	}
	var flagged []int32
	if found.ceph != nil {
		flagged, err = o.on(*found.ceph, host).Enter(ctx)
	} else {
		_, err = markForPools(ctx, o.env, host, true, o.dryRun)
	}
	if err == nil {
		o.report(host, "in", "set", flagged)
	}
	return err
}

func (o *maintenanceOptions) exit(ctx context.Context, host string) error {
	found, err := connect(ctx, o.env, host)
	if err != nil {
		return err
	}
	var cleared []int32
	was, err := markForPools(ctx, o.env, host, false, o.dryRun)
	if found.ceph != nil && err == nil {
		var wasForCeph bool
		cleared, wasForCeph, err = o.on(*found.ceph, host).Exit(ctx)
		was = was || wasForCeph
	}
	switch {
	case err != nil:
		return err
	case !was:
		fmt.Fprintf(o.env.Out, "Host %s is not in maintenance: no change\n", host)
	default:
		o.report(host, "out of", "cleared", cleared)
	}
	return nil
}

func (o *maintenanceOptions) report(host, where, done string, ids []int32) {
	tense, flags := "is", "no flag to change"
	if o.dryRun {
		tense, done = "would be", "would be "+done
	}
	if len(ids) > 0 {
		flags = fmt.Sprintf("noout %s on OSDs %s", done, output.Numbers(ids))
	}
	fmt.Fprintf(o.env.Out, "Host %s %s %s maintenance: %s\n", host, tense, where, flags)
}
