package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	groupcli "github.com/stowage-dev/stowage/internal/cli/drivegroup"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// hostPlan is one drive group on one host.
type hostPlan struct {
	Service string `json:"service"`
	Host    string `json:"host"`
	spec.Selection
}

// disks is one run of `plan disks`.
type disks struct {
	env   *cmdenv.Env
	files []string
	file  string

	// hosts is the inventory, once it is read.
	hosts  []spec.InventoryHost
	groups groupcli.Reader
}

func newDisks(env *cmdenv.Env) *cobra.Command {
	d := disks{env: env}
	var format output.Format
	cmd := &cobra.Command{
		Use:   "disks -f SPEC [--inventory FILE]",
		Short: "Show which disks a drive group selects, and why it leaves the others",
		Long: `Show which disks a drive group selects, and why it leaves the others.

Against a live cluster this is what "stowage apply" would do. Against an
inventory file it is what Ceph would select, for each spec by itself.`,
		Example: `  stowage plan disks -f examples/drive-groups.yaml

  # Without a cluster.
  stowage plan disks -f examples/drive-groups.yaml --inventory examples/devices.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plans, err := d.plan(cmd.Context())
			if err != nil {
				return err
			}
			if format.Structured() {
				return format.Encode(env.Out, plans)
			}
			return diskTable(plans).Print(env.Out)
		},
	}
	cmdenv.AddFiles(cmd.Flags(), &d.files)
	cmd.Flags().StringVar(&d.file, "inventory", "", "`file` with the JSON of device ls, ours or Ceph's, or - for standard input (default: the live cluster)")
	format.AddFlags(cmd.Flags())
	return cmd
}

func (d *disks) plan(ctx context.Context) ([]hostPlan, error) {
	if d.file == manifest.Stdin && slices.Contains(d.files, manifest.Stdin) {
		return nil, cmdenv.Usagef("only one of -f and --inventory can be standard input")
	}
	specs, err := readSpecs(d.env, d.files)
	if err != nil {
		return nil, err
	}
	specs = slices.DeleteFunc(specs, func(s spec.Service) bool { return s.Type != spec.TypeOSD || s.IsOSDPlaceholder() })
	if len(specs) == 0 {
		return nil, fmt.Errorf("%s: no drive group here; give a spec with service_type: osd", strings.Join(d.files, ", "))
	}
	plans := []hostPlan{}
	for _, s := range specs {
		more, err := d.planOne(ctx, s)
		if err != nil {
			return nil, err
		}
		plans = append(plans, more...)
	}
	return plans, nil
}

// planOne falls back on Ceph's rules where there is nothing that `apply` could do.
func (d *disks) planOne(ctx context.Context, s spec.Service) ([]hostPlan, error) {
	if supported := warnUnsupported(d.env, s); supported && d.file == "" {
		plans, err := d.asApplied(ctx, s)
		if !rook.Absent(err) && !meta.IsNoMatchError(err) {
			return plans, err
		}
		d.env.Warnf("%s: applying it needs a CephCluster and `stowage install`; this is what Ceph would select", s.Name())
	}
	if d.hosts == nil {
		var err error
		if d.hosts, err = d.readInventory(ctx); err != nil {
			return nil, err
		}
	}
	return d.asCeph(s), nil
}

func (d *disks) asApplied(ctx context.Context, s spec.Service) ([]hostPlan, error) {
	plan, err := d.groups.Suppose(ctx, d.env, s)
	if err != nil {
		return nil, err
	}
	if obstacle, refused := plan.Refusal(); refused {
		d.env.Warnf("%s: `stowage apply` will refuse it: %s", s.Name(), obstacle.Message)
	}
	d.warnUnknown(s, plan.Unknown)
	for _, warning := range groupcli.Warnings(plan) {
		d.env.Warnf("%s: %s", s.Name(), warning)
	}
	var plans []hostPlan
	for _, host := range plan.Hosts {
		if host.Matches {
			plans = append(plans, hostPlan{s.Name(), host.Host.Name, host.Selection()})
		}
	}
	return plans, nil
}

func (d *disks) warnUnknown(s spec.Service, hosts []string) {
	if len(hosts) > 0 {
		d.env.Warnf("%s: no such host: %s", s.Name(), inventory.Some(hosts))
	}
}

func (d *disks) asCeph(s spec.Service) []hostPlan {
	hosts, devices := make([]spec.Host, len(d.hosts)), map[string][]spec.Device{}
	for i, host := range d.hosts {
		hosts[i], devices[host.Name] = spec.Host{Hostname: host.Name, Labels: host.Labels}, host.Devices
	}
	var unknown []string
	for _, listed := range s.Placement.Hosts {
		if _, known := devices[listed.Hostname]; !known {
			unknown = append(unknown, listed.Hostname)
		}
	}
	d.warnUnknown(s, unknown)
	var plans []hostPlan
	for _, name := range s.Placement.Match(hosts) {
		own, first := devices[name]
		if !first {
			continue
		}
		delete(devices, name) // a placement may list a host twice
		restoreAffinity(own, s.ID)
		selection := s.Select(own, s.OSDsOn(own))
		d.warnPaths(s, name, own)
		plans = append(plans, hostPlan{s.Name(), name, selection})
	}
	return plans
}

// restoreAffinity undoes the change that an id goes through on its way into a claim, and so into our `device ls`.
func restoreAffinity(devices []spec.Device, id string) {
	name := drivegroup.ObjectName(id)
	for i := range devices {
		for j := range devices[i].LVs {
			if lv := &devices[i].LVs[j]; lv.OSDSpecAffinity == name && id != "" {
				lv.OSDSpecAffinity = id
			}
		}
	}
}

// warnPaths makes up for Ceph's taking paths as written.
func (d *disks) warnPaths(s spec.Service, host string, devices []spec.Device) {
	for _, role := range spec.Roles {
		selector := s.OSD.Selector(role)
		if selector == nil {
			continue
		}
		for _, path := range selector.Paths {
			switch at := slices.IndexFunc(devices, func(device spec.Device) bool { return device.Path == path.Path }); {
			case at < 0 && !strings.HasPrefix(path.Path, "/dev/disk/"):
				d.env.Warnf("%s: %s has no disk %s", s.Name(), host, path.Path)
			case at >= 0 && !devices[at].Available && s.OSDsOn(devices[at:at+1]) == 0:
				d.env.Warnf("%s: %s on %s is not available", s.Name(), path.Path, host)
			}
		}
	}
}

func (d *disks) readInventory(ctx context.Context) ([]spec.InventoryHost, error) {
	if d.file != "" {
		return readListing(d.env, d.file, "device ls", checkInventory)
	}
	c, err := d.env.Client()
	if err != nil {
		return nil, err
	}
	listed, err := inventory.Hosts(ctx, c, "")
	if err != nil {
		return nil, err
	}
	found, warnings, err := inventory.Devices(ctx, c, listed, d.env.RookNamespace())
	for _, warning := range warnings {
		d.env.Warnf("%s", warning)
	}
	hosts := make([]spec.InventoryHost, len(found))
	for i, host := range found {
		hosts[i] = spec.InventoryHost{Name: host.Name, Labels: host.Labels}
		for _, device := range host.Devices {
			hosts[i].Devices = append(hosts[i].Devices, device.Device)
		}
	}
	return hosts, err
}

func checkInventory(host *spec.InventoryHost) (string, error) {
	if host.Name == "" {
		return "", errors.New("it has no name")
	}
	seen := make(map[string]bool, len(host.Devices))
	for i := range host.Devices {
		path := host.Devices[i].Path
		if path == "" || seen[path] {
			return "", fmt.Errorf("device %d of %s has no path of its own", i+1, host.Name)
		}
		seen[path] = true
	}
	return host.Name, nil
}

func diskTable(plans []hostPlan) *output.Table {
	table := output.NewTable("SERVICE", "HOST", "PATH", "USE", "REASON")
	for _, plan := range plans {
		for _, use := range []struct {
			role  spec.Role
			paths []string
		}{{spec.RoleData, plan.Data}, {spec.RoleDB, plan.DB}, {spec.RoleWAL, plan.WAL}} {
			for _, path := range use.paths {
				table.Row(plan.Service, plan.Host, path, string(use.role), "selected by "+string(use.role)+"_devices")
			}
		}
		for _, left := range plan.Skipped {
			table.Row(plan.Service, plan.Host, left.Path, "-", left.Reason)
		}
	}
	return table
}
