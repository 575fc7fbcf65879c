// Package apply has the commands `apply` and `diff`.
package apply

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// New returns `apply`. Others are its verbs for services that are not Rook's objects, such as `apply osd`.
func New(env *cmdenv.Env, kinds Kinds, others ...*cobra.Command) *cobra.Command {
	var run Run
	in := files{env: env, kinds: kinds}
	cmd := cmdenv.Group("apply (-f FILE... | TYPE)", "Create or change services, from files or flags", append(serviceCommands(env), others...)...)
	cmd.Long = `Create or change services, from files or flags.

A file holds Ceph's service specs and DriveGroups, in any mix. Every
document is checked, by the API server too, before anything is written.`
	cmd.Example = `  # See what a file would change, then apply it and wait for the daemons.
  stowage diff -f examples/services.yaml
  stowage apply -f examples/services.yaml --wait

  # Print the changed manifests, to put in Git.
  stowage apply -f examples/services.yaml --dry-run -o yaml`
	unknownVerb := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(in.paths) == 0 && len(args) > 0 {
			if filepath.Ext(args[0]) != "" {
				return cmdenv.Usagef("%q is not a type of service; if it is a file, put -f before it", args[0])
			}
			return unknownVerb(cmd, args)
		}
		in.options.NoOverwrite = run.NoOverwrite
		steps, err := in.steps(cmd.Context(), args)
		if err != nil {
			return err
		}
		return run.Do(cmd.Context(), env, steps...)
	}
	in.addFlags(cmd.Flags())
	run.AddFlags(cmd.Flags())
	return cmd
}
