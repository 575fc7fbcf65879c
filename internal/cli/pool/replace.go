package pool

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

type replaceOptions struct {
	operate
	storage        specFlags
	inPlace, force bool
}

func newReplaceBrick(env *cmdenv.Env) *cobra.Command {
	var o replaceOptions
	cmd := &cobra.Command{
		Use:   "replace-brick NAME BRICK",
		Short: "Refill a live or a dead brick on other storage",
		Long: `Refill a brick from the others of its set, while the volumes stay in use.
BRICK is its number in "pool describe". The old storage is not erased, but can never serve again.`,
		Example: `  # See what would happen
  stowage pool replace-brick shared 1 --device node2:/dev/sdd --dry-run

  # Move a brick to another host
  stowage pool replace-brick shared 1 --path node4:/srv/shared --wait

  # Refill a brick that was emptied or rolled back, where it is
  stowage pool replace-brick shared 1 --in-place`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			index, err := strconv.ParseUint(args[1], 10, 8)
			if err != nil {
				return cmdenv.Usagef("%q is not a brick's number; `stowage pool describe` lists those, and a tiebreaker cannot be replaced", args[1])
			}
			given := o.storage.spec.Bricks
			if len(given) > 1 || o.inPlace == (len(given) == 1) {
				return cmdenv.Usagef("give one of --device, --path, --pvc and --in-place")
			}
			c, p, err := find(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			if int(index) >= len(p.Status.Bricks) && p.Spec.External == nil {
				return fmt.Errorf("pool %s has no brick %d; see `stowage pool describe %[1]s`", p.Name, index)
			}
			work := &v1alpha1.ReplaceBrick{Index: int32(index), Force: o.force}
			if p.Spec.External == nil {
				work.With, work.Generation = append(given, p.Spec.Bricks[index])[0], p.Status.Bricks[index].Generation
			}
			open, err := openOperations(cmd.Context(), c, p.Name)
			if err != nil {
				return err
			}
			// The same command again follows the work, although that has raised the generation.
			for _, op := range open {
				if begun := op.Spec.Work.ReplaceBrick; begun != nil && begun.Index == work.Index && begun.With == work.With && begun.Force == work.Force {
					work = begun
				}
			}
			return o.start(cmd.Context(), env, p, v1alpha1.PoolWork{ReplaceBrick: work})
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	o.storage.addStorageFlag(flags, "device", "the new blank disk, given as `HOST:DEVICE`")
	o.storage.addStorageFlag(flags, "path", "the new directory, given as `HOST:PATH`")
	o.storage.addStorageFlag(flags, "pvc", "the new `claim`, in Stowage's namespace")
	flags.BoolVar(&o.inPlace, "in-place", false, "refill the brick's present storage, and set aside what is there")
	flags.BoolVar(&o.force, "force", false, "go on although the remaining bricks may lack the latest writes; others that are down are given up")
	return cmd
}
