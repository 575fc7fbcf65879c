// Package osd holds the commands that remove and replace OSDs.
package osd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// New returns `osd`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("osd", "Replace and remove OSDs", newReplace(env), newRemove(env))
}

func newReplace(env *cmdenv.Env) *cobra.Command {
	o := Options{replace: true}
	cmd := &cobra.Command{
		Use:   "replace ID...",
		Short: "Replace an OSD's disk, and keep its id",
		Long: `Drain an OSD, destroy it, say which disk to pull, and bring the new disk up under
the same id, class and encryption. The work goes on in the cluster: run the command
again to watch it, to change a flag, or to retry a task that failed. "osd rm status"
lists replacements too, and "osd rm stop" undoes one.`,
		Example: `  # See what it would take
  stowage osd replace 7 --dry-run

  # Replace it, and follow the progress
  stowage osd replace 7 --wait

  # Use a spare that is in the host already, and wipe the old disk
  stowage osd replace 7 --with /dev/sdk --zap

  # Three hosts, three replicas and a dead disk: there is nowhere to drain to
  stowage osd replace 2 --force

  # A dead DB disk, with the OSDs that it took along
  stowage osd replace 4 5 6 --zap`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.runArgs(env),
	}
	o.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.with, "with", "", "the new disk, by path, link or id (default: the blank disk that appears on the host)")
	cmd.Flags().StringVar(&o.withDB, "with-db", "", "replace the DB disk by this one, and make the OSD again on its data disk")
	return cmd
}

func newRemove(env *cmdenv.Env) *cobra.Command {
	var o Options
	cmd := &cobra.Command{
		Use:   "rm ID...",
		Short: "Drain OSDs and remove them",
		Long: `Drain OSDs and destroy them. An id is freed once its disks are wiped or pulled.
The work goes on in the cluster: run the command again to watch it, to retry a task
that failed, or to change a flag. Flags that you leave out stay; --zap=false takes one back.`,
		Example: `  # Remove two OSDs and wipe their disks
  stowage osd rm 3 4 --zap --wait

  # See how far they are, and think better of one
  stowage osd rm status
  stowage osd rm stop 4`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.runArgs(env),
	}
	o.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&o.replace, "replace", false, "keep the ids for new disks, as osd replace does")
	cmd.AddCommand(newStatus(env), newStop(env))
	return cmd
}

func (o *Options) runArgs(env *cmdenv.Env) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ids, err := parseIDs(args)
		if err != nil {
			return err
		}
		return o.Run(cmd.Context(), env, ids)
	}
}

func parseIDs(args []string) ([]int32, error) {
	var ids []int32
	for _, arg := range args {
		id, err := strconv.ParseUint(strings.TrimPrefix(arg, "osd."), 10, 31)
		if err != nil {
			return nil, cmdenv.Usagef("%q is not an OSD; give its number, such as 7 or osd.7", arg)
		}
		ids = append(ids, int32(id))
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func action(replace bool) v1alpha1.RemovalAction {
	if replace {
		return v1alpha1.ActionReplace
	}
	return v1alpha1.ActionRemove
}
