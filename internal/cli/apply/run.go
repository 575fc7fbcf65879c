package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// Run holds the flags that every form of `apply` takes, and carries out its steps.
type Run struct {
	cmdenv.Change
	Format output.Format
	// NoOverwrite leaves alone whatever exists.
	NoOverwrite bool
}

// AddFlags declares --dry-run, --wait, --timeout, -o and --no-overwrite.
func (r *Run) AddFlags(flags *pflag.FlagSet) {
	r.Change.AddFlags(flags)
	r.Format.AddFlags(flags)
	flags.BoolVar(&r.NoOverwrite, "no-overwrite", false, "leave a service that exists as it is")
}

// report is one entry of the output for programs.
type report struct {
	Name    string         `json:"name"`
	Outcome change.Outcome `json:"outcome"`
}

// Do plans every step, and only then commits them in order.
func (r *Run) Do(ctx context.Context, env *cmdenv.Env, steps ...change.Step) error {
	if r.NoOverwrite {
		for i, step := range steps {
			spareExisting(step)
			steps[i] = &createOnly{Step: step}
		}
	}
	previews, err := plan(ctx, env, steps)
	if err != nil {
		return err
	}
	if r.DryRun {
		return r.preview(env, previews)
	}
	reports := []report{}
	for i, step := range steps {
		outcome, err := step.Commit(ctx)
		if err != nil && i > 0 {
			return fmt.Errorf("%w; the %d before it are done, and applying again does the rest", err, i)
		}
		if err != nil {
			return err
		}
		reports = append(reports, report{previews[i].Name, outcome})
		if !r.Format.Structured() {
			fmt.Fprintf(env.Out, "%s: %s\n", output.Line(previews[i].Name), outcome)
		}
	}
	if r.Format.Structured() {
		if err := r.Format.Encode(env.Out, reports); err != nil {
			return err
		}
	}
	if !r.Wait {
		return nil
	}
	return env.Await(ctx, r.Timeout, func(ctx context.Context) (string, bool, error) { return progress(ctx, steps) })
}

// plan checks every step, and prints the warnings once none has been refused.
func plan(ctx context.Context, env *cmdenv.Env, steps []change.Step) ([]change.Preview, error) {
	var previews []change.Preview
	for _, step := range steps {
		preview, err := step.Plan(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(previews, func(other change.Preview) bool { return other.Name == preview.Name }) {
			return nil, fmt.Errorf("%s is given twice; keep one of the two documents", preview.Name)
		}
		previews = append(previews, preview)
	}
	for _, preview := range previews {
		for _, warning := range preview.Warnings {
			env.Warnf("%s: %s", preview.Name, strings.TrimPrefix(warning, preview.Name+": "))
		}
	}
	return previews, nil
}

func (r *Run) preview(env *cmdenv.Env, previews []change.Preview) error {
	if r.Format.Structured() {
		return printManifests(env.Out, r.Format, previews)
	}
	for _, preview := range previews {
		fmt.Fprintf(env.Out, "%s: %s (dry run)\n", output.Line(preview.Name), preview.Outcome)
		if preview.Details != "" {
			fmt.Fprintln(env.Out, output.Text(strings.TrimRight(preview.Details, "\n")))
		}
	}
	return nil
}

// progress gives the status of the steps that are not done, or of all once all are.
func progress(ctx context.Context, steps []change.Step) (string, bool, error) {
	statuses := map[bool][]string{}
	finished := true
	for _, step := range steps {
		status, done, err := step.Progress(ctx)
		if err != nil {
			return "", false, err
		}
		if finished = finished && done; status != "" {
			statuses[done] = append(statuses[done], status)
		}
	}
	return strings.Join(statuses[finished], " | "), finished, nil
}

func spareExisting(step change.Step) {
	if sparing, ok := step.(change.Sparing); ok {
		sparing.SpareExisting()
	}
}

// createOnly is a step under --no-overwrite.
type createOnly struct {
	change.Step
	exists bool
}

func (c *createOnly) Plan(ctx context.Context) (change.Preview, error) {
	preview, err := c.Step.Plan(ctx)
	if c.exists = preview.Outcome != change.Created; c.exists {
		preview = change.Preview{Name: preview.Name, Outcome: change.Unchanged}
	}
	return preview, err
}

func (c *createOnly) Commit(ctx context.Context) (change.Outcome, error) {
	if c.exists {
		return change.Unchanged, nil
	}
	return c.Step.Commit(ctx)
}
