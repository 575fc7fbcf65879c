package service

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	cephservice "github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// restart is what `restart`, `daemon restart` and `daemon rm` share.
type restart struct {
	env *cmdenv.Env
	cmdenv.Change
	force bool
}

// NewRestart returns `restart`.
func NewRestart(env *cmdenv.Env) *cobra.Command {
	r := restart{env: env}
	cmd := &cobra.Command{
		Use:   "restart SERVICE",
		Short: "Restart the daemons of a service, one at a time",
		Long: `Restart the daemons of a service, one at a time.

Each pod is deleted once the one before is back. For a monitor or an OSD, Ceph
is first asked whether it can spare it. Ctrl-C leaves the rest as they are.`,
		Example: "  stowage restart mgr\n  stowage restart rgw.s3",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return r.run(cmd.Context(), func(all []daemon.Daemon) ([]daemon.Daemon, error) {
				return cephservice.DaemonsOf(all, args[0])
			})
		},
	}
	r.addFlags(cmd.Flags(), true)
	return cmd
}

func (r *restart) addFlags(flags *pflag.FlagSet, wait bool) {
	cmdenv.AddDryRun(flags, &r.DryRun)
	flags.BoolVar(&r.Wait, "wait", wait, "wait for the last daemon to be back too")
	flags.DurationVar(&r.Timeout, "timeout", 10*time.Minute, "give up when one daemon takes this long; 0 waits for ever")
	flags.BoolVar(&r.force, "force", false, "do not ask Ceph whether it can spare a monitor or an OSD")
}

func (r *restart) run(ctx context.Context, choose func(all []daemon.Daemon) ([]daemon.Daemon, error)) error {
	restarter, err := r.restarter(ctx)
	if err != nil {
		return err
	}
	all, err := restarter.Daemons.List(ctx, daemon.Filter{})
	if err != nil {
		return err
	}
	chosen, err := choose(all)
	if err != nil {
		return err
	}
	var daemons []daemon.Daemon
	for _, d := range chosen {
		if err := cephservice.Restartable(d); err == nil {
			daemons = append(daemons, d)
		} else if len(chosen) == 1 {
			return err
		} else {
			r.env.Warnf("%v", err)
		}
	}
	if len(daemons) == 0 {
		return fmt.Errorf("none of the %d daemons can be restarted", len(chosen))
	}
	if !r.DryRun {
		return restarter.Restart(ctx, daemons, r.Wait)
	}
	for _, d := range daemons {
		if err := restarter.Spare(ctx, d); err != nil {
			return err
		}
		restarter.Deleted(d)
	}
	return nil
}

func (r *restart) restarter(ctx context.Context) (cephservice.Restarter, error) {
	daemons, cluster, err := r.env.Daemons(ctx)
	if err != nil {
		return cephservice.Restarter{}, err
	}
	c, err := r.env.Client()
	if err != nil {
		return cephservice.Restarter{}, err
	}
	restarter := cephservice.Restarter{
		Client:    c,
		Namespace: cluster.GetNamespace(),
		Daemons:   daemons,
		Await: func(ctx context.Context, check func(context.Context) (string, bool, error)) error {
			return r.env.Await(ctx, r.Timeout, check)
		},
		Deleted: r.deleted,
	}
	if !r.force {
		restarter.Ceph = func(ctx context.Context) (*cephclient.Client, error) {
			ceph, err := r.env.CephOf(ctx, cluster)
			return ceph.Client, err
		}
	}
	return restarter, nil
}

func (r *restart) deleted(d daemon.Daemon) {
	line := fmt.Sprintf("%s: pod %s deleted; Kubernetes starts a new one", d.Name, d.Pod)
	if r.DryRun {
		line += " (dry run)"
	}
	fmt.Fprintln(r.env.Out, output.Line(line))
}
