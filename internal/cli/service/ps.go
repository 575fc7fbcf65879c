// Package service holds the commands on Ceph's services and their daemons.
package service

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/cores"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cli/pool"
	"github.com/stowage-dev/stowage/internal/overview"
	"github.com/stowage-dev/stowage/internal/size"
)

// daemonOrders are the values of --sort-by. Ties stay in the order of their names.
var daemonOrders = map[string]func(a, b daemon.Daemon) int{
	"name":     daemon.ByName,
	"host":     func(a, b daemon.Daemon) int { return cmp.Compare(a.Hostname, b.Hostname) },
	"status":   func(a, b daemon.Daemon) int { return cmp.Compare(a.StatusDesc, b.StatusDesc) },
	"age":      func(a, b daemon.Daemon) int { return a.Created.Compare(b.Created.Time) },
	"mem_lim":  func(a, b daemon.Daemon) int { return cmp.Compare(a.MemoryLimit, b.MemoryLimit) },
	"image":    func(a, b daemon.Daemon) int { return cmp.Compare(a.ImageID, b.ImageID) },
	"version":  func(a, b daemon.Daemon) int { return cmp.Compare(a.Version, b.Version) },
	"restarts": func(a, b daemon.Daemon) int { return cmp.Compare(a.Restarts, b.Restarts) },
	// Ceph has these two. Every row is read at the same moment, and none has its memory use.
	"refreshed": daemon.ByName,
	"mem_use":   daemon.ByName,
}

type psOptions struct {
	cmdenv.Listing
	filter daemon.Filter
	sortBy string
}

// NewPS returns `ps`.
func NewPS(env *cmdenv.Env) *cobra.Command {
	var o psOptions
	cmd := &cobra.Command{
		Use:   "ps [HOST]",
		Short: "List Ceph's daemons and the pools' bricks, and why any is not running",
		Example: `  # Every daemon
  stowage ps

  # The OSDs of one host
  stowage ps node1 --daemon-type osd

  # One service, for a program
  stowage ps --service-name rgw.store -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := fillFromArgs(args, cmd, "hostname"); err != nil {
				return err
			}
			return o.run(cmd.Context(), env)
		},
	}
	flags := cmd.Flags()
	o.AddFlags(flags)
	flags.StringVar(&o.filter.Host, "hostname", "", "only the daemons on this host")
	flags.StringVar(&o.filter.Service, "service-name", "", "only the daemons of this service, such as mds.myfs")
	flags.StringVar(&o.filter.Type, "daemon-type", "", "only the daemons of this type, such as osd")
	flags.StringVar(&o.filter.ID, "daemon-id", "", "only the daemons with this id, such as 3")
	flags.StringVar(&o.sortBy, "sort-by", "name", "name, host, status, age, restarts, version, image or mem_lim")
	addRefresh(cmd)
	return cmd
}

func (o *psOptions) run(ctx context.Context, env *cmdenv.Env) error {
	order := daemonOrders[strings.ReplaceAll(o.sortBy, "-", "_")]
	if order == nil {
		return cmdenv.Usagef("cannot sort by %q; use one of %s", o.sortBy, strings.Join(slices.Sorted(maps.Keys(daemonOrders)), ", "))
	}
	if err := checkType(o.filter.Type); err != nil && o.filter.Type != pool.DaemonType {
		return err
	}
	return env.List(ctx, o.Listing, func(ctx context.Context, w io.Writer) error {
		daemons, err := listDaemons(ctx, env, o.filter)
		if err != nil {
			return err
		}
		c, err := env.Client()
		if err != nil {
			return err
		}
		if err := cores.MarkDaemons(ctx, c, daemons); err != nil {
			return err
		}
		slices.SortStableFunc(daemons, order)
		if !o.Format.Structured() {
			return printDaemons(w, daemons, o.Format == output.Wide)
		}
		if o.Watch {
			for i := range daemons {
				daemons[i].LastRefresh = metav1.MicroTime{} // or every look would be a change
			}
		}
		return o.Format.Encode(w, daemons)
	})
}

// listDaemons lists Ceph's daemons and the pools' bricks. A cluster with pools needs no Ceph.
func listDaemons(ctx context.Context, env *cmdenv.Env, filter daemon.Filter) ([]daemon.Daemon, error) {
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	bricks, hasPools, err := pool.Daemons(ctx, c, filter)
	if err != nil {
		return nil, err
	}
	lister, cluster, err := env.Daemons(ctx)
	if filter.Type == pool.DaemonType || hasPools && rook.Absent(err) {
		return append([]daemon.Daemon{}, bricks...), nil
	} else if err != nil {
		return nil, err
	}
	daemons, err := overview.Daemons(ctx, c, lister, cluster, filter)
	return append(daemons, bricks...), err
}

func printDaemons(w io.Writer, daemons []daemon.Daemon, wide bool) error {
	if len(daemons) == 0 {
		_, err := io.WriteString(w, "No daemons reported\n")
		return err
	}
	columns := []string{"NAME", "HOST", "PORTS", "STATUS", "RESTARTS", "AGE", "MEM LIM", "VERSION", "IMAGE ID"}
	if wide {
		columns = append(columns, "CONTAINER ID", "IMAGE", "IP", "SERVICE", "POD", "CPUS", "NUMA", "LOCAL")
	}
	table, now := output.NewTable(append(columns, "DETAIL")...), time.Now()
	for i := range daemons {
		d := &daemons[i]
		status, limit := d.StatusDesc, ""
		if d.Status == daemon.Running && !d.Started.IsZero() {
			status += " (" + output.Age(d.Started.Time, now) + ")"
		}
		if d.MemoryLimit > 0 {
			limit = size.Format(d.MemoryLimit)
		}
		row := []string{d.Name, d.Hostname, output.Numbers(d.Ports), status, strconv.Itoa(int(d.Restarts)), output.Age(d.Created.Time, now), limit, d.Version, shorten(d.ImageID)}
		if wide {
			row = append(row, shorten(d.ContainerID), d.ImageName, d.IP, d.Service, d.Pod, d.CPUs, output.Number(d.NUMANode), output.YesNo(d.NUMALocal))
		}
		table.Row(append(output.Dashed(row...), output.Join("; ", d.Reason, d.RADOSConfig))...)
	}
	return table.Print(w)
}
