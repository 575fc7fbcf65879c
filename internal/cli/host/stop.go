package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

var errNotOK = errors.New("is not ok to stop")

// connect checks that the host exists, and reaches Ceph.
func connect(ctx context.Context, env *cmdenv.Env, host string) (cmdenv.Ceph, error) {
	hosts, err := env.Hosts(ctx)
	if err != nil {
		return cmdenv.Ceph{}, err
	}
	if _, err := inventory.Find(hosts, host); err != nil {
		return cmdenv.Ceph{}, err
	}
	return env.Ceph(ctx)
}

func newOKToStop(env *cmdenv.Env) *cobra.Command {
	return &cobra.Command{
		Use:     "ok-to-stop HOST",
		Short:   "Ask Ceph whether it can spare a host's OSDs and monitors",
		Example: "  stowage host ok-to-stop node1 && kubectl drain node1 --ignore-daemonsets",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ceph, err := connect(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			return okToStop(cmd.Context(), env, ceph, args[0])
		},
	}
}

func okToStop(ctx context.Context, env *cmdenv.Env, ceph cmdenv.Ceph, host string) error {
	all, err := env.Hosts(ctx)
	if err != nil {
		return err
	}
	// A host in maintenance may go down at any moment, so it counts as stopping too.
	hosts, together := []string{host}, ""
	for _, other := range all {
		if other.Status == inventory.Maintenance && other.Hostname != host {
			hosts = append(hosts, other.Hostname)
			together = ", with " + strings.Join(hosts[1:], " and ") + " in maintenance"
		}
	}
	osds, err := osd.OnHost(ctx, ceph.Client, hosts...)
	if err != nil {
		return err
	}
	lister, _, err := env.Daemons(ctx)
	if err != nil {
		return err
	}
	daemons, err := lister.List(ctx, daemon.Filter{Type: "mon"})
	if err != nil {
		return err
	}
	var monitors []string
	for _, monitor := range daemons {
		if slices.Contains(hosts, monitor.Hostname) {
			monitors = append(monitors, monitor.ID)
		}
	}
	if len(osds) > 0 {
		err = ceph.OSDsOKToStop(ctx, osd.IDs(osds)...)
	}
	if len(monitors) > 0 && err == nil {
		err = ceph.MonOKToStop(ctx, monitors...)
	}
	if reason, refused := cephclient.NotNow(err); refused {
		return fmt.Errorf("host %s %w%s: %s; see `stowage status`", host, errNotOK, together, reason)
	}
	if err == nil {
		fmt.Fprintf(env.Out, "Host %s is ok to stop%s: Ceph can spare %s and %s\n", host, together, output.Count(len(osds), "OSD"), output.Count(len(monitors), "monitor"))
	}
	return err
}
