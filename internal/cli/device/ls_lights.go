package device

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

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
