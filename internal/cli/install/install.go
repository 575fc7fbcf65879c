// Package install holds the commands that put Stowage into a cluster and take it out.
package install

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/settings"
)

// NewInstall returns `stowage install`.
func NewInstall(env *cmdenv.Env) *cobra.Command {
	var change cmdenv.Change
	var export bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Stowage's operator and agents",
		Long: `Install or upgrade Stowage's operator and agents. Rook need not be there.

Running it again keeps every stored setting that no flag overrides. The image
follows this program's version unless you have named one.`,
		Example: `  # Install, and wait until every node has published its disks
  stowage install --image registry.example/stowage:v1.0.0 --wait

  # Print the manifests for a GitOps repository; needs no cluster
  stowage install --export`,
		Args: cobra.NoArgs,
	}
	override := addSettingFlags(cmd.Flags())
	change.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&export, "export", false, "print the manifests, from the flags alone, and install nothing")
	cmd.MarkFlagsMutuallyExclusive("export", "wait")
	cmd.MarkFlagsMutuallyExclusive("export", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("namespace") {
			return cmdenv.Usagef("--namespace names a CephCluster's namespace; Stowage's own is --stowage-namespace")
		}
		fromFlags := override(settings.Default())
		if err := fromFlags.Validate(); err != nil {
			return cmdenv.Usagef("%w", err)
		}
		if export {
			return install.Export(env.Out, fromFlags)
		}
		return run(cmd.Context(), env, change, override)
	}
	return cmd
}

func run(ctx context.Context, env *cmdenv.Env, change cmdenv.Change, override func(settings.Settings) settings.Settings) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	stored, err := install.Current(ctx, c)
	if err != nil {
		return err
	}
	wanted := override(stored)
	if err := wanted.Validate(); err != nil {
		return cmdenv.Usagef("%w", err)
	}
	installer := install.Installer{Client: c, DryRun: change.DryRun, Report: reporter(env, change.DryRun)}
	if err := installer.Apply(ctx, wanted); err != nil || change.DryRun || !change.Wait {
		return err
	}
	return env.Await(ctx, change.Timeout, func(ctx context.Context) (string, bool, error) {
		return install.Progress(ctx, c, wanted.Namespace)
	})
}

func reporter(env *cmdenv.Env, dryRun bool) func(string, install.Outcome) {
	suffix := ""
	if dryRun {
		suffix = " (dry run)"
	}
	return func(object string, outcome install.Outcome) {
		fmt.Fprintf(env.Out, "%s: %s%s\n", object, outcome, suffix)
	}
}
