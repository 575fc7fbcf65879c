// Package doctor holds `stowage doctor` and `stowage bundle`.
package doctor

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/doctor"
)

// exitIncomplete says that nothing failed, but that some check could not look.
const exitIncomplete = 3

// New returns `doctor`.
func New(env *cmdenv.Env) *cobra.Command {
	var format output.Format
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong, before or after install, and say how to fix it",
		Long: `Find what is wrong, before or after install, and say how to fix it. It changes nothing.

It exits with 0 if no check fails, with 1 if one does, and with 3 if none
fails but one could not read what it needs.`,
		Example: `  stowage doctor

  # Every finding, however many are alike
  stowage doctor -o wide

  # For a program, with warnings counting as failures
  stowage doctor --strict -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := observe(cmd.Context(), env)
			if err != nil {
				return err
			}
			report := doctor.Diagnose(state)
			aimCommands(report, cmd.Flags())
			if format.Structured() {
				err = format.Encode(env.Out, report)
			} else {
				err = printReport(env.Out, report, format == output.Wide)
			}
			if err != nil {
				return err
			}
			return verdict(report, strict)
		},
	}
	format.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 on a warning too")
	return cmd
}

func observe(ctx context.Context, env *cmdenv.Env) (*doctor.State, error) {
	config, err := env.Config()
	if err != nil {
		return nil, err
	}
	c, err := env.Client()
	if err != nil {
		return nil, err
	}
	return doctor.Observe(ctx, config, c, env.Selector())
}

// aimCommands keeps a pasted fix from landing on another cluster than the one that was examined.
func aimCommands(report *doctor.Report, flags *pflag.FlagSet) {
	var aim []string
	for _, name := range []string{"kubeconfig", "context"} {
		if flag := flags.Lookup(name); flag.Changed {
			aim = append(aim, "--"+name+"="+flag.Value.String())
		}
	}
	for _, check := range report.Checks {
		for i := range check.Findings {
			if finding := &check.Findings[i]; len(finding.Command) > 0 {
				finding.Command = append(finding.Command[:len(finding.Command):len(finding.Command)], aim...)
			}
		}
	}
}

func verdict(report *doctor.Report, strict bool) error {
	switch {
	case report.Count(doctor.Failure) > 0, strict && report.Count(doctor.Warning) > 0:
		return &cmdenv.ExitError{Code: cmdenv.ExitFailed}
	case report.Blind() > 0:
		return &cmdenv.ExitError{Code: exitIncomplete}
	}
	return nil
}
