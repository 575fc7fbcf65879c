package pool

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
)

// maxResolved is the schema's limit for one operation.
const maxResolved = 100

// resolveFlags say which split brains to resolve, and how.
type resolveFlags struct {
	policy        heal.Policy
	sourceGiven   bool
	claims, files []string
	yes           bool
}

func (f *resolveFlags) addFlags(flags *pflag.FlagSet) {
	flags.Func("resolve", "resolve split brains by this `policy`: latest-mtime, bigger-file or source-brick", func(text string) (err error) {
		f.policy.Rule, err = choose(text, heal.LatestMtime, heal.BiggerFile, heal.SourceBrick)
		return err
	})
	flags.Func("source-brick", "resolve split brains by keeping the copies on the brick of this `number`", func(text string) error {
		index, err := strconv.ParseUint(text, 10, 16)
		if f.policy.Brick, f.sourceGiven = int(index), true; err != nil {
			return errors.New("give a brick's number, as `stowage pool describe` shows it")
		}
		return nil
	})
	flags.StringArrayVar(&f.claims, "claim", nil, "resolve only the files of this claim, given as `NAMESPACE/NAME`; may be repeated")
	flags.StringArrayVar(&f.files, "file", nil, "resolve only the file of this `path`, as it is listed; may be repeated")
	cmdenv.AddYes(flags, &f.yes)
}

func (o *healOptions) check() error {
	if o.sourceGiven && o.policy.Rule == "" {
		o.policy.Rule = heal.SourceBrick
	}
	switch resolves := o.policy.Rule != ""; {
	case o.sourceGiven != (o.policy.Rule == heal.SourceBrick):
		return errors.New("the policy source-brick needs --source-brick, and no other takes it")
	case !resolves && len(o.claims)+len(o.files) > 0:
		return errors.New("--claim and --file need --resolve or --source-brick")
	case resolves && (o.now || o.Watch):
		return errors.New("--now and --watch do not go with resolving")
	}
	return nil
}

func (o *healOptions) resolve(ctx context.Context, env *cmdenv.Env, c client.Client, p *v1alpha1.StoragePool) error {
	if p.Spec.Disperse != nil {
		return fmt.Errorf("pool %s is Disperse, which has fragments and no copies to choose among", p.Name)
	}
	found, err := survey(ctx, env, c, p, true)
	if err != nil {
		return err
	}
	files, warnings, err := o.choose(found)
	if err != nil {
		return fmt.Errorf("pool %s: %w", p.Name, err)
	}
	if len(files) == 0 && len(warnings) == 0 {
		fmt.Fprintf(env.Err, "pool %s has no such file in split brain: no change\n", p.Name)
		return nil
	}
	for _, warning := range warnings {
		env.Warnf("%s", warning)
	}
	if len(files) == 0 {
		return fmt.Errorf("pool %s: this policy resolves none of the files", p.Name)
	}
	run := operate{Change: o.Change, format: o.Format, yes: o.yes}
	return run.start(ctx, env, p, v1alpha1.PoolWork{ResolveSplitBrain: &v1alpha1.ResolveSplitBrain{Files: files}})
}

// choose applies the policy to the split files that were asked for, and warns of those it cannot settle.
func (f *resolveFlags) choose(found unhealed) (files []v1alpha1.SplitFile, warnings []string, err error) {
	unmatched := slices.Clone(f.files)
	for _, v := range found.volumes {
		for _, file := range v.Files {
			named := func(given string) bool { return given == file.Name() || path.Clean("/"+given) == file.Path }
			if !file.Split || f.claims != nil && !slices.Contains(f.claims, v.Claim) || f.files != nil && !slices.ContainsFunc(f.files, named) {
				continue
			}
			unmatched = slices.DeleteFunc(unmatched, named)
			if keep, err := f.policy.Choose(file.Copies); err != nil {
				warnings = append(warnings, fmt.Sprintf("%q stays in split brain: %v", file.Name(), err))
			} else {
				files = append(files, v1alpha1.SplitFile{Path: file.Path, Keep: keep, Copies: file.Copies})
			}
		}
	}
	if len(unmatched) > 0 {
		return nil, nil, fmt.Errorf("%q is not in split brain; give its path as `stowage pool heal` lists it", unmatched[0])
	}
	if len(files) > maxResolved {
		warnings = append(warnings, fmt.Sprintf("these are the first %d of %d files; run the command again for the rest", maxResolved, len(files)))
	}
	return files[:min(len(files), maxResolved)], warnings, nil
}
