package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func newPurge(env *cmdenv.Env) *cobra.Command {
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "purge-archived POOL [VOLUME...]",
		Short: "Erase a pool's archived volumes for good",
		Example: `  # See what would be erased
  stowage volume purge-archived shared --dry-run

  # Erase one
  stowage volume purge-archived shared pvc-6f1c2a9e-0b7d-4c55-9d1e-3a8f4e2b7c10`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return purge(cmd.Context(), env, args[0], args[1:], dryRun, yes)
		},
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	cmdenv.AddYes(cmd.Flags(), &yes)
	return cmd
}

func purge(ctx context.Context, env *cmdenv.Env, pool string, names []string, dryRun, yes bool) error {
	shown, err := archived(ctx, env, pool, names)
	if err != nil {
		return err
	}
	if len(shown.volumes) == 0 {
		fmt.Fprintf(env.Err, "Pool %s has no archived volume.\n", pool)
		return nil
	}
	if err := printTable(env.Out, shown.volumes, false); err != nil || dryRun {
		return err
	}
	if err := env.Confirm(ctx, yes, "This erases the volumes above for good."); err != nil {
		return err
	}
	// Exactly those, and only if none was taken back while the question waited.
	names = nil
	for _, v := range shown.volumes {
		names = append(names, v.Name)
	}
	current, err := archived(ctx, env, pool, names)
	if err != nil {
		return err
	}
	for _, v := range current.volumes {
		if err := current.remote.Purge(ctx, v.ID()); err != nil {
			return fmt.Errorf("erase volume %s: %w; run this again to go on", v.ID(), err)
		}
		fmt.Fprintf(env.Err, "Erased %s.\n", output.Line(fmt.Sprint(v.ID())))
	}
	return nil
}

// archived finds the named volumes, each of which must be archived, or else all that are.
func archived(ctx context.Context, env *cmdenv.Env, pool string, names []string) (findings, error) {
	found, err := survey(ctx, env, []string{pool})
	if err := errors.Join(err, errors.Join(found.gaps...)); err != nil {
		return findings{}, err
	}
	found.volumes = slices.DeleteFunc(found.volumes, func(v csi.Volume) bool {
		return v.State != string(volume.Archived) || len(names) > 0 && !slices.Contains(names, v.Name)
	})
	for _, name := range names {
		if !slices.ContainsFunc(found.volumes, func(v csi.Volume) bool { return v.Name == name }) {
			return findings{}, fmt.Errorf("pool %s has no archived volume %q, so nothing was erased; see `stowage volume ls %[1]s`", pool, name)
		}
	}
	return found, nil
}
