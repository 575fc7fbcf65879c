package service

import (
	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	cephservice "github.com/stowage-dev/stowage/internal/ceph/service"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// NewDaemon returns `daemon`. Others are its further verbs, such as `daemon add`.
func NewDaemon(env *cmdenv.Env, others ...*cobra.Command) *cobra.Command {
	restart := onDaemons(env, true, &cobra.Command{
		Use:     "restart DAEMON...",
		Short:   "Restart daemons, one at a time",
		Example: "  stowage daemon restart mgr.a",
	})
	remove := onDaemons(env, false, &cobra.Command{
		Use:   "rm DAEMON...",
		Short: "Delete the pods of daemons, one at a time",
		Long: `Delete the pods of daemons, one at a time.

Kubernetes starts a new pod for each. To run fewer daemons, lower the count
with "stowage apply".`,
		Example: "  stowage daemon rm mgr.a",
	})
	return cmdenv.Group("daemon", "Act on single daemons", append(others, restart, remove)...)
}

func onDaemons(env *cmdenv.Env, wait bool, cmd *cobra.Command) *cobra.Command {
	r := restart{env: env}
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		return r.run(cmd.Context(), func(all []daemon.Daemon) ([]daemon.Daemon, error) {
			return cephservice.DaemonsNamed(all, names)
		})
	}
	r.addFlags(cmd.Flags(), wait)
	return cmd
}
