package device

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/device"
)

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
