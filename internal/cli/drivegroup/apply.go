package drivegroup

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/manifest"
)

const methodUsage = "raw or lvm; refused unless it is what Rook would choose"

// NewApply returns `apply osd`.
func NewApply(env *cmdenv.Env) *cobra.Command {
	var (
		run   apply.Run
		all   bool
		files []string
	)
	everything := spec.Service{
		Type: spec.TypeOSD, ID: "all-available-devices",
		Placement: spec.Placement{HostPattern: spec.HostPattern{Pattern: "*"}},
		OSD:       spec.DriveGroup{DataDevices: &spec.Selector{All: true}},
	}
	cmd := &cobra.Command{
		Use:   "osd (--all-available-devices | -f FILE)",
		Short: "Make OSDs of the disks that a drive group selects, now and later",
		Example: `  # See which disks would be taken, then take them.
  stowage apply osd --all-available-devices --dry-run
  stowage apply osd --all-available-devices --wait

  # Take no further disk.
  stowage apply osd --all-available-devices --unmanaged`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all == (len(files) > 0) {
				return cmdenv.Usagef("give either --all-available-devices or a file with -f")
			}
			if !all && (everything.Unmanaged || everything.OSD.Method != "") {
				return cmdenv.Usagef("--unmanaged and --method go with --all-available-devices; a file has fields for them")
			}
			var reader Reader
			if !all {
				steps, err := reader.osdSteps(cmd.Context(), env, files)
				if err != nil {
					return err
				}
				return run.Do(cmd.Context(), env, steps...)
			}
			step, err := reader.specStep(cmd.Context(), env, everything)
			if err != nil {
				return err
			}
			return run.Do(cmd.Context(), env, step)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all-available-devices", false, "take every available disk of every host")
	flags.BoolVar(&everything.Unmanaged, "unmanaged", false, "pause the group: keep its OSDs, and take no further disk")
	flags.StringVar(&everything.OSD.Method, "method", "", methodUsage)
	cmdenv.AddFiles(flags, &files)
	run.AddFlags(flags)
	return cmd
}

func (r *Reader) osdSteps(ctx context.Context, env *cmdenv.Env, files []string) ([]change.Step, error) {
	documents, err := manifest.ReadFiles(env.In, files...)
	if err != nil {
		return nil, err
	}
	steps := make([]change.Step, len(documents))
	for i, document := range documents {
		if steps[i], err = r.Step(ctx, env, document); err != nil {
			return nil, document.Wrap(err)
		}
	}
	return steps, nil
}
