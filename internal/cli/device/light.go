package device

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/device"
)

// tasksOf gives node tasks a Ceph image where there is one to be had.
func tasksOf(ctx context.Context, env *cmdenv.Env) (device.Tasks, error) {
	runner, err := env.Tasks(ctx)
	if err != nil {
		return device.Tasks{}, err
	}
	clusters, err := rook.ListClusters(ctx, runner.Live)
	tasks := device.Tasks{Runner: runner}
	for _, cluster := range clusters {
		tasks.CephImage = cmp.Or(tasks.CephImage, cluster.Image())
	}
	return tasks, err
}

// findAnywhere takes a disk's id, serial or path, with or without "HOST:" before it. Ids have colons of their own.
func findAnywhere(ctx context.Context, tasks device.Tasks, name string) (device.Located, error) {
	disk, err := device.Find(ctx, tasks.Live, "", name)
	if host, rest, cut := strings.Cut(name, ":"); err != nil && cut {
		return device.Find(ctx, tasks.Live, host, rest)
	}
	return disk, err
}

func newLight(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("light", "Switch the light of a disk's bay", newSwitch(env, "on"), newSwitch(env, "off"))
}

func newSwitch(env *cmdenv.Env, state string) *cobra.Command {
	var dryRun, force bool
	cmd := &cobra.Command{
		Use:   state + " [HOST:]DEVICE [ident|fault]",
		Short: "Switch a disk's light " + state,
		Example: `  stowage device light ` + state + ` node1:/dev/sdc
  stowage device light ` + state + ` ZC11ABCD fault`,
		Args: cobra.RangeArgs(1, 2),
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	if state == "off" {
		cmd.Flags().BoolVar(&force, "force", false, "stop listing the light even if it cannot be switched")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, kind := cmd.Context(), v1alpha1.LightIdent
		if len(args) == 2 {
			if kind = v1alpha1.LightKind(args[1]); kind != v1alpha1.LightIdent && kind != v1alpha1.LightFault {
				return cmdenv.Usagef("there is no light %q; use ident or fault", args[1])
			}
		}
		tasks, err := tasksOf(ctx, env)
		if err != nil {
			return err
		}
		disk, err := findAnywhere(ctx, tasks, args[0])
		if err != nil {
			return err
		}
		said := fmt.Sprintf("Would switch the %s light of %s %s", kind, disk, state)
		if !dryRun {
			if said, err = tasks.Light(ctx, disk, kind, state == "on", force); err != nil {
				return err
			}
		}
		_, err = fmt.Fprintln(env.Out, output.Text(said))
		return err
	}
	return cmd
}

// lights is the answer of `ceph device ls-lights`: the ids of the lit disks. Bays is Stowage's own.
type lights struct {
	Ident []string `json:"ident"`
	Fault []string `json:"fault"`
	Bays  []bay    `json:"bays"`
}

type bay struct {
	Host     string             `json:"host"`
	DeviceID string             `json:"device_id"`
	Path     string             `json:"path,omitempty"`
	Slot     string             `json:"slot,omitempty"`
	Light    v1alpha1.LightKind `json:"light"`
}

func litIn(nodes []v1alpha1.StorageNode) lights {
	lit := lights{Ident: []string{}, Fault: []string{}, Bays: []bay{}}
	for _, node := range nodes {
		for _, light := range node.Spec.Lights {
			entry := bay{Host: node.Name, DeviceID: light.DiskID, Slot: light.Slot, Light: light.Kind}
			if disk, present := node.Disk(light.DiskID); present {
				entry.Path = disk.Path()
			}
			lit.Bays = append(lit.Bays, entry)
			if light.Kind == v1alpha1.LightFault {
				lit.Fault = append(lit.Fault, light.DiskID)
			} else {
				lit.Ident = append(lit.Ident, light.DiskID)
			}
		}
	}
	return lit
}

func newListLights(env *cmdenv.Env) *cobra.Command {
	var listing cmdenv.Listing
	cmd := &cobra.Command{
		Use:     "ls-lights",
		Short:   "List the lights that Stowage has switched on",
		Example: "  stowage device ls-lights",
		Args:    cobra.NoArgs,
	}
	listing.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := env.Client()
		if err != nil {
			return err
		}
		return env.List(cmd.Context(), listing, func(ctx context.Context, w io.Writer) error {
			var nodes v1alpha1.StorageNodeList
			if err := c.List(ctx, &nodes); err != nil {
				return err
			}
			lit := litIn(nodes.Items)
			if listing.Format.Structured() {
				return listing.Format.Encode(w, lit)
			}
			table := output.NewTable("HOST", "PATH", "DEVICE ID", "SLOT", "LIGHT")
			for _, b := range lit.Bays {
				table.Row(output.Dashed(b.Host, b.Path, b.DeviceID, b.Slot, string(b.Light))...)
			}
			return table.Print(w)
		})
	}
	return cmd
}
