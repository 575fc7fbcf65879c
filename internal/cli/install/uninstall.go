package install

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/install"
)

// NewUninstall returns `stowage uninstall`.
func NewUninstall(env *cmdenv.Env) *cobra.Command {
	var dryRun, yes, check bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Stowage's operator and agents, and keep all data",
		Long: `Remove Stowage's operator and agents, with their rights and settings.

Ceph and all data stay. So do the namespace, Stowage's resource definitions and
their objects, so that a later install carries on with the same claims.`,
		Example: `  # See what would go
  stowage uninstall --dry-run`,
		Args: cobra.NoArgs,
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	cmdenv.AddYes(cmd.Flags(), &yes)
	cmd.Flags().BoolVar(&check, "check", false, "only fail if a pool, a pool operation, a core layout or an OSD removal still needs Stowage")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		c, err := env.Client()
		if err != nil {
			return err
		}
		if check {
			return install.CheckUnused(ctx, c)
		}
		found := 0
		preview := install.Installer{Client: c, DryRun: true, Report: func(object string, outcome install.Outcome) {
			if found++; dryRun {
				reporter(env, true)(object, outcome)
			} else if !yes && outcome == install.Deleted {
				fmt.Fprintln(env.Err, " ", object)
			}
		}}
		if err := preview.Uninstall(ctx); err != nil {
			return err
		}
		if found == 0 {
			fmt.Fprintln(env.Err, "Stowage is not installed: no change")
		}
		if found == 0 || dryRun {
			return nil
		}
		if err := env.Confirm(ctx, yes, "This deletes the objects above. Ceph, drive groups, claims and all data stay."); err != nil {
			return err
		}
		return install.Installer{Client: c, Report: reporter(env, false)}.Uninstall(ctx)
	}
	return cmd
}
