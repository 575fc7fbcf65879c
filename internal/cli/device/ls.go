package device

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cli/pool"
)

type listOptions struct {
	cmdenv.Listing
	names         []string
	label         string
	refresh, wide bool
	summary       bool
	timeout       time.Duration
	warned        []string
}

func newList(env *cmdenv.Env) *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{
		Use:   "ls [HOST...]",
		Short: "List the disks, and why any is not available",
		Example: `  # Every disk
  stowage device ls

  # One host, looked at afresh, with health, models, slots and NUMA nodes
  stowage device ls node1 --refresh --wide

  # The hosts labelled osd, in Ceph's JSON
  stowage device ls --label osd -o json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.names = append(o.names, args...)
			return env.List(cmd.Context(), o.Listing, func(ctx context.Context, w io.Writer) error { return o.render(ctx, env, w) })
		},
	}
	flags := cmd.Flags()
	o.AddFlags(flags)
	flags.StringSliceVar(&o.names, "hostname", nil, "only the disks of these hosts")
	flags.StringVar(&o.label, "label", "", "only the disks of the hosts with this label")
	flags.BoolVar(&o.refresh, "refresh", false, "have the agents look at the disks again first")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "how long --refresh waits for the agents")
	flags.BoolVar(&o.wide, "wide", false, "Ceph's name for -o wide")
	flags.BoolVar(&o.summary, "summary", false, "end the table with the numbers of hosts and disks")
	return cmd
}

func (o *listOptions) render(ctx context.Context, env *cmdenv.Env, w io.Writer) error {
	hosts, err := o.hosts(ctx, env)
	if err != nil {
		return err
	}
	if o.refresh {
		o.refresh = false // a watch asks only once
		if err := o.askAgents(ctx, env, hosts); err != nil {
			return err
		}
	}
	listed, warnings, err := env.Devices(ctx, hosts)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if !slices.Contains(o.warned, warning) {
			env.Warnf("%s", warning)
		}
	}
	o.warned = warnings
	c, err := env.Client()
	if err != nil {
		return err
	}
	if err := pool.MarkBricks(ctx, c, listed); err != nil {
		return err
	}
	if o.Format.Structured() {
		return o.Format.Encode(w, listed)
	}
	if err := printDevices(w, listed, o.wide || o.Format == output.Wide); err != nil || !o.summary {
		return err
	}
	return printSummary(w, listed)
}

func (o *listOptions) hosts(ctx context.Context, env *cmdenv.Env) ([]inventory.Host, error) {
	hosts, err := env.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	var named spec.Placement
	for _, name := range o.names {
		if _, err := inventory.Find(hosts, name); err != nil {
			return nil, err
		}
		named.Hosts = append(named.Hosts, spec.HostPlacement{Hostname: name})
	}
	return inventory.Select(inventory.Select(hosts, named), spec.Placement{Label: o.label}), nil
}

func (o *listOptions) askAgents(ctx context.Context, env *cmdenv.Env, hosts []inventory.Host) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	silent, err := inventory.Refresh(ctx, c, hosts, o.timeout)
	if len(silent) > 0 {
		env.Warnf("no answer within %s from the agent on %s, so its disks are shown as last seen; check the agent's pod", o.timeout, inventory.Some(silent))
	}
	return err
}

// column is shown if wanted, which may hang on whether any disk has something to say in it.
type column struct {
	title  string
	wanted bool
	cell   func(*inventory.Device) string
}

func columnsFor(listed []inventory.HostDevices, wide bool) []column {
	var bricks, pinned, asked, ailing bool
	for _, host := range listed {
		for i := range host.Devices {
			d := &host.Devices[i]
			bricks, pinned = bricks || d.Brick != "", pinned || d.NUMALocal != nil
			asked, ailing = asked || d.LSMData.Health != "", ailing || d.Ailing()
		}
	}
	return slices.DeleteFunc([]column{
		{"BRICK", bricks, func(d *inventory.Device) string { return d.Brick }},
		{"HEALTH", ailing || wide && asked, func(d *inventory.Device) string { return d.LSMData.Health }},
		{"WEAR", wide && asked, wear},
		{"TRANSPORT", wide, func(d *inventory.Device) string { return d.LSMData.Transport }},
		{"VENDOR", wide, func(d *inventory.Device) string { return d.SysAPI.Vendor }},
		{"MODEL", wide, func(d *inventory.Device) string { return d.SysAPI.Model }},
		{"SERIAL", wide, func(d *inventory.Device) string { return d.LSMData.SerialNum }},
		{"NUMA", wide || pinned, func(d *inventory.Device) string { return output.Number(d.NUMANode) }},
		{"LOCAL", pinned, func(d *inventory.Device) string { return output.YesNo(d.NUMALocal) }},
		{"SLOT", wide, func(d *inventory.Device) string { return d.Slot }},
		{"STABLE PATH", wide, func(d *inventory.Device) string { return d.StablePath }},
	}, func(c column) bool { return !c.wanted })
}

func wear(d *inventory.Device) string {
	if d.WearLevel == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100**d.WearLevel)
}

func printDevices(w io.Writer, listed []inventory.HostDevices, wide bool) error {
	titles, columns := []string{"HOST", "PATH", "TYPE", "DEVICE ID", "SIZE", "AVAILABLE", "OSDS"}, columnsFor(listed, wide)
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	table := output.NewTable(append(titles, "REJECT REASONS")...)
	for _, host := range listed {
		for i := range host.Devices {
			d := &host.Devices[i]
			row := []string{host.Name, d.Path, d.HumanReadableType, d.DeviceID, d.SysAPI.PrintedSize(), output.YesNo(&d.Available), output.Numbers(d.OSDIDs)}
			for _, c := range columns {
				row = append(row, c.cell(d))
			}
			table.Row(append(output.Dashed(row...), strings.Join(d.RejectedReasons, "; "))...)
		}
	}
	return table.Print(w)
}

func printSummary(w io.Writer, listed []inventory.HostDevices) error {
	byType, available := map[string]int{}, 0
	for _, host := range listed {
		for i := range host.Devices {
			byType[host.Devices[i].HumanReadableType]++
			if host.Devices[i].Available {
				available++
			}
		}
	}
	_, err := fmt.Fprintf(w, "\nHosts: %d. Disks: %d hdd, %d ssd; %d available.\n", len(listed), byType["hdd"], byType["ssd"], available)
	return err
}
