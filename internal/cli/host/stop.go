package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

var errNotOK = errors.New("is not ok to stop")

// storage is what a cluster has that depends on its hosts.
type storage struct {
	// ceph is nil in a cluster without it.
	ceph  *cmdenv.Ceph
	pools []v1alpha1.StoragePool
}

// findStorage does without Ceph only if there are pools, and the user named no CephCluster.
func findStorage(ctx context.Context, env *cmdenv.Env) (found storage, err error) {
	if found.pools, err = listPools(ctx, env); err != nil {
		return found, err
	}
	ceph, err := env.Ceph(ctx)
	if rook.Absent(err) && len(found.pools) > 0 && env.Selector() == (rook.Selector{}) {
		return found, nil
	}
	found.ceph = &ceph
	return found, err
}

func checkHost(ctx context.Context, env *cmdenv.Env, host string) error {
	hosts, err := env.Hosts(ctx)
	if err == nil {
		_, err = inventory.Find(hosts, host)
	}
	return err
}

// connect checks that the host exists, and reaches the storage.
func connect(ctx context.Context, env *cmdenv.Env, host string) (storage, error) {
	if err := checkHost(ctx, env, host); err != nil {
		return storage{}, err
	}
	return findStorage(ctx, env)
}

func newOKToStop(env *cmdenv.Env) *cobra.Command {
	return &cobra.Command{
		Use:     "ok-to-stop HOST",
		Short:   "Tell whether Ceph and the pools can spare a host",
		Example: "  stowage host ok-to-stop node1 && kubectl drain node1 --ignore-daemonsets",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := connect(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			return okToStop(cmd.Context(), env, found, args[0])
		},
	}
}

func okToStop(ctx context.Context, env *cmdenv.Env, found storage, host string) error {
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
	var spared []string
	if found.ceph != nil {
		daemons, err := spareDaemons(ctx, env, *found.ceph, hosts)
		if reason, refused := cephclient.NotNow(err); refused {
			return fmt.Errorf("host %s %w%s: %s; see `stowage status`", host, errNotOK, together, reason)
		} else if err != nil {
			return err
		}
		spared = append(spared, "Ceph can spare "+daemons)
	}
	if len(found.pools) > 0 {
		bricks, err := spareBricks(found.pools, hosts)
		if err != nil {
			return fmt.Errorf("host %s %w%s: %w; see `stowage pool describe`", host, errNotOK, together, err)
		}
		spared = append(spared, "the pools can spare "+output.Count(bricks, "brick"))
	}
	_, err = fmt.Fprintf(env.Out, "Host %s is ok to stop%s: %s\n", host, together, strings.Join(spared, "; "))
	return err
}

// spareDaemons asks Ceph about the OSDs and monitors of some hosts, and counts them in words.
func spareDaemons(ctx context.Context, env *cmdenv.Env, ceph cmdenv.Ceph, hosts []string) (string, error) {
	osds, err := osd.OnHost(ctx, ceph.Client, hosts...)
	if err != nil {
		return "", err
	}
	lister, _, err := env.Daemons(ctx)
	if err != nil {
		return "", err
	}
	daemons, err := lister.List(ctx, daemon.Filter{Type: "mon"})
	if err != nil {
		return "", err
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
	return output.Count(len(osds), "OSD") + " and " + output.Count(len(monitors), "monitor"), err
}
