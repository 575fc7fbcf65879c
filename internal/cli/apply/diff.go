package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/printable"
)

// The exit codes of `kubectl diff`.
const (
	exitDiffers = 1
	exitTrouble = 2
)

// NewDiff returns `diff`.
func NewDiff(env *cmdenv.Env, kinds Kinds) *cobra.Command {
	in := files{env: env, kinds: kinds}
	cmd := &cobra.Command{
		Use:   "diff -f FILE...",
		Short: "Show what applying files would change",
		Long: `Show what applying files would change.

The exit code is 0 for no change, 1 for a change, and 2 for a failure.`,
		Example: "  stowage diff -f examples/services.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			differs, err := diff(cmd.Context(), &in, args)
			if _, usage := errors.AsType[cmdenv.UsageError](err); err != nil && !usage {
				return &cmdenv.ExitError{Code: exitTrouble, Err: err}
			}
			if differs {
				return &cmdenv.ExitError{Code: exitDiffers}
			}
			return err
		},
	}
	in.addFlags(cmd.Flags())
	return cmd
}

func diff(ctx context.Context, in *files, args []string) (differs bool, err error) {
	steps, err := in.steps(ctx, args)
	if err != nil {
		return false, err
	}
	previews, err := plan(ctx, in.env, steps)
	if err != nil {
		return false, err
	}
	all, err := revisions(previews)
	if err != nil {
		return false, err
	}
	for _, r := range all {
		var before []byte
		if r.before != nil {
			if before, err = printable.YAML(r.before); err != nil {
				return false, err
			}
		}
		after, err := printable.YAML(r.after)
		if err != nil {
			return false, err
		}
		text := udiff.Unified("live/"+r.name, "applied/"+r.name, string(before), string(after))
		differs = differs || text != ""
		fmt.Fprint(in.env.Out, output.Text(text))
	}
	return differs, nil
}
