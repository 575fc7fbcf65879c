package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/apply"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/suggest"
)

type setOptions struct {
	apply.Run
	options  map[string]string
	reset    []string
	resetAll bool
	reclaim  v1alpha1.ReclaimPolicy
}

func newSet(env *cmdenv.Env) *cobra.Command {
	o := setOptions{options: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "set NAME [KEY=VALUE...]",
		Short: "Change a pool's tuning options or reclaim policy",
		Long: "Change a pool's tuning options or reclaim policy.\n\n" +
			"Bricks and mounts take up a new option within about two minutes, without a restart. The options are:\n\n  " +
			strings.Join(volfile.OptionNames(), "\n  "),
		Example: `  # Give a silent brick longer before going on without it
  stowage pool set shared network.ping-timeout=20

  # Go back to the default
  stowage pool set shared --reset network.ping-timeout

  # Keep the data of deleted volumes
  stowage pool set shared --pv-reclaim-policy archive`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args[1:] {
				key, value, ok := strings.Cut(arg, "=")
				if !ok {
					return cmdenv.Usagef("write %q as KEY=VALUE", arg)
				}
				o.options[key] = value
			}
			if len(o.options)+len(o.reset) == 0 && !o.resetAll && o.reclaim == "" {
				return cmdenv.Usagef("give an option to set or reset, or a reclaim policy")
			}
			if _, _, err := find(cmd.Context(), env, args[0]); err != nil {
				return err
			}
			step, err := newStep(env, args[0], o.edit)
			if err != nil {
				return err
			}
			return o.Do(cmd.Context(), env, step)
		},
	}
	flags := cmd.Flags()
	o.Change.AddFlags(flags)
	o.Format.AddFlags(flags)
	flags.StringSliceVar(&o.reset, "reset", nil, "put these options back to their defaults")
	flags.BoolVar(&o.resetAll, "reset-all", false, "put every option back to its default")
	addReclaimFlag(flags, &o.reclaim)
	return cmd
}

func (o *setOptions) edit(p *v1alpha1.StoragePool) error {
	if o.resetAll {
		p.Spec.Options = nil
	}
	for _, key := range o.reset {
		if _, set := p.Spec.Options[key]; !set && !slices.Contains(volfile.OptionNames(), key) {
			return fmt.Errorf("unknown option %q%s", key, suggest.Hint(key, volfile.OptionNames()))
		}
		delete(p.Spec.Options, key)
	}
	p.Spec.Options = merged(p.Spec.Options, o.options)
	p.Spec.ReclaimPolicy = cmp.Or(o.reclaim, p.Spec.ReclaimPolicy)
	return nil
}
