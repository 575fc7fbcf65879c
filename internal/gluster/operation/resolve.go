package operation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

// keepPatience lets Gluster copy a large image.
const keepPatience = 6 * time.Hour

var resolution = Kind{
	Name: "resolve", Plan: planResolution, Steps: []Step{{"Resolving", resolveFiles}},
	Done: func(p *Pass) string {
		if len(p.Op.Status.Notes) > 0 {
			return fmt.Sprintf("some files were left as they were; see `stowage pool heal %s`", p.Pool.Name)
		}
		return fmt.Sprintf("files that are out of split brain: %d", len(p.Op.Spec.Work.ResolveSplitBrain.Files))
	},
}

func fileOf(split v1alpha1.SplitFile) heal.File {
	if split.Path == "" {
		return heal.File{GFID: split.Copies[0].GFID}
	}
	return heal.File{Path: split.Path}
}

// setAround lists the bricks of the same set, all of which Gluster needs in order to resolve a file.
func (p *Pass) setAround(index int32) []int {
	return BricksOfSet(&p.Pool.Spec, int(index)/p.Pool.Spec.SetSize())
}

func planResolution(ctx context.Context, p *Pass) (Plan, error) {
	if spec := &p.Pool.Spec; spec.Disperse != nil || spec.SetSize() == 1 {
		return Plan{}, reconcile.Refusef("a %s pool has no copies to choose among", spec.Type)
	}
	owners, err := OwnersOf(ctx, p.Live, p.Pool)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Title: "Resolve split brains in pool " + p.Pool.Name, Question: "Overwrite these copies for good?"}
	for _, split := range p.Op.Spec.Work.ResolveSplitBrain.Files {
		name := fileOf(split).Name()
		if _, err := (heal.Policy{Rule: heal.SourceBrick, Brick: int(split.Keep)}).Choose(split.Copies); err != nil {
			return Plan{}, reconcile.Refusef("%q: %w", name, err)
		}
		if down := pool.NotUp(p.Pool, p.setAround(split.Keep)...); down != "" {
			return Plan{}, reconcile.Refusef("every copy of %q must be in reach, and %s", name, down)
		}
		if _, claim := owners.Of(split.Path); claim != "" {
			name += " (claim " + claim + ")"
		}
		plan.Add("File", "%s", name)
		for _, c := range split.Copies {
			fate := "overwrite"
			if c.Brick == split.Keep {
				fate = "keep"
			} else if c.Arbiter {
				continue
			}
			plan.Add("", "%-9s brick %d: %s", fate, c.Brick, DescribeCopy(c))
		}
	}
	return plan, nil
}

// DescribeCopy gives what a person would choose a copy by.
func DescribeCopy(c v1alpha1.FileCopy) string {
	what := size.Format(c.SizeBytes)
	if c.Directory {
		what = "a directory"
	}
	return fmt.Sprintf("%s, written %s, mode and owner %s", what, c.Modified.UTC().Format(time.RFC3339), c.Access)
}

func resolveFiles(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	files := p.Op.Spec.Work.ResolveSplitBrain.Files
	if p.Op.Status.Progress == nil {
		p.Op.Status.Progress = &v1alpha1.OperationProgress{Total: int64(len(files)), Unit: "files"}
	}
	for p.Op.Status.Progress.Done < int64(len(files)) {
		split := files[p.Op.Status.Progress.Done]
		if down := pool.NotUp(p.Pool, p.setAround(split.Keep)...); down != "" {
			return p.Wait("paused while %s", down)
		}
		if err := p.resolveFile(ctx, split); err != nil {
			return nil, err
		}
		p.Op.Status.Progress.Done++
		p.Op.Status.Overwriting = false
	}
	return nil, nil
}

// resolveFile leaves a file alone, with a note, unless it is as the user saw it.
func (p *Pass) resolveFile(ctx context.Context, split v1alpha1.SplitFile) error {
	ask, file := p.AskBricks(p.Pool), fileOf(split)
	copies, err := ask.Copies(ctx, p.setAround(split.Keep), []heal.File{file})
	if err != nil {
		return err
	}
	// Once begun, the other copies may be half overwritten, and the kept one has the latest writes in any case.
	resumed := p.Op.Status.Overwriting
	if !resumed && !slices.EqualFunc(copies[0], split.Copies, sameCopy) {
		p.Note("%.300q has changed since it was shown, and was left alone", file.Name())
		return nil
	}
	p.Op.Status.Overwriting = true
	if err := p.Save(ctx); err != nil {
		return err
	}
	keeping, cancel := context.WithTimeout(ctx, keepPatience)
	defer cancel()
	answer, err := ask(keeping, int(split.Keep), pooltask.Request{Keep: &file})
	if err == nil && answer.Refusal != "" && (!resumed || !heal.NotSplit(answer.Refusal)) {
		p.Note("%.200q was left alone: %s", file.Name(), answer.Refusal)
	}
	return err
}

// sameCopy ignores a directory's size and time, which follow its entries.
func sameCopy(a, b v1alpha1.FileCopy) bool {
	return a.Brick == b.Brick && a.GFID == b.GFID && a.Access == b.Access && (a.Directory || a.SizeBytes == b.SizeBytes && a.Modified.Equal(&b.Modified))
}
