// Package host holds the commands on hosts, which are the cluster's Nodes.
package host

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// New returns `host`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("host", "List, label, drain and stop hosts", newList(env), newLabel(env), newOKToStop(env), newMaintenance(env), newDrain(env))
}

type listOptions struct {
	cmdenv.Listing
	placement spec.Placement
	status    string
}

func newList(env *cmdenv.Env) *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the hosts",
		Example: `  # Every host
  stowage host ls

  # The storage hosts that are down
  stowage host ls --host-pattern 'stor-*' --host-status offline`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), env) },
	}
	o.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.placement.HostPattern.Pattern, "host-pattern", "", "only the hosts whose name matches this glob")
	cmd.Flags().StringVar(&o.placement.Label, "label", "", "only the hosts with this label")
	cmd.Flags().StringVar(&o.status, "host-status", "", "only the hosts that are offline, cordoned or in maintenance")
	return cmd
}

var statuses = map[string]inventory.HostStatus{"": "", "offline": inventory.Offline, "cordoned": inventory.Cordoned, "maintenance": inventory.Maintenance}

func (o *listOptions) run(ctx context.Context, env *cmdenv.Env) error {
	status, known := statuses[strings.ToLower(o.status)]
	if !known {
		return cmdenv.Usagef("no host has the status %q; use offline, cordoned or maintenance", o.status)
	}
	if err := o.placement.Validate(); err != nil {
		return cmdenv.Usagef("%w", err)
	}
	return env.List(ctx, o.Listing, func(ctx context.Context, w io.Writer) error {
		all, err := env.Hosts(ctx)
		if err != nil {
			return err
		}
		hosts := slices.DeleteFunc(inventory.Select(all, o.placement), func(h inventory.Host) bool { return status != "" && h.Status != status })
		if o.Format.Structured() {
			return o.Format.Encode(w, hosts)
		}
		return printHosts(w, hosts, len(all), o.Format == output.Wide)
	})
}

func printHosts(w io.Writer, hosts []inventory.Host, total int, wide bool) error {
	columns := []string{"HOST", "ADDR", "LABELS", "STATUS"}
	if wide {
		columns = append(columns, "HOSTNAME LABEL")
	}
	table := output.NewTable(columns...)
	for _, host := range hosts {
		table.Row(output.Dashed(host.Hostname, host.Addr, strings.Join(host.Labels, ","), string(host.Status), host.KubeHostname)[:len(columns)]...)
	}
	if err := table.Print(w); err != nil {
		return err
	}
	count := output.Count(total, "host")
	if len(hosts) < total {
		count = fmt.Sprintf("%d of %s", len(hosts), count)
	}
	_, err := fmt.Fprintln(w, count, "in cluster")
	return err
}
