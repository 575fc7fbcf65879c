package pool

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func newRemoveSet(env *cmdenv.Env) *cobra.Command {
	var o operate
	cmd := &cobra.Command{
		Use:   "remove-set NAME SET",
		Short: "Move every file off a set of bricks, and take it out of its pool",
		Long: `Move every file off a set of bricks, and take it out of its pool, while the volumes stay mounted.

The set leaves once each of its bricks is found empty. Its storage is not erased.
A file that is open, such as an image in use, is waited for and named.`,
		Example: `  # What would move, and whether it fits
  stowage pool remove-set shared 0 --dry-run

  # Do it
  stowage pool remove-set shared 0 --wait`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			set, err := strconv.ParseUint(args[1], 10, 16)
			if err != nil {
				return cmdenv.Usagef("%q is not the number of a set; `stowage pool describe %s` shows them", args[1], args[0])
			}
			_, p, err := find(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			return o.start(cmd.Context(), env, p, v1alpha1.PoolWork{RemoveSet: &v1alpha1.RemoveSet{Set: int32(set)}})
		},
	}
	o.addFlags(cmd.Flags())
	return cmd
}
