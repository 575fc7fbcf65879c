package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
	// restart is nil unless it was asked for.
	restart *v1alpha1.RestartPool
	yes     bool
}

func newSet(env *cmdenv.Env) *cobra.Command {
	o := setOptions{options: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "set NAME [KEY=VALUE...]",
		Short: "Change a pool's tuning options or reclaim policy, or bring its pods up to date",
		Long: "Change a pool's tuning options or reclaim policy.\n\n" +
			"Bricks and mounts take up a new option within about two minutes, without a restart.\n" +
			"A new image, resources or tolerations wait for --restart, which restarts one brick at a time, with no heals pending.\n" +
			"The options are:\n\n  " +
			strings.Join(volfile.OptionNames(), "\n  "),
		Example: `  # Give a silent brick longer before going on without it
  stowage pool set shared network.ping-timeout=20

  # Go back to the default
  stowage pool set shared --reset network.ping-timeout

  # Keep the data of deleted volumes
  stowage pool set shared --pv-reclaim-policy archive

  # After an upgrade of Stowage, move the pool to the new image
  stowage pool set shared --restart --wait`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args[1:] {
				key, value, ok := strings.Cut(arg, "=")
				if !ok {
					return cmdenv.Usagef("write %q as KEY=VALUE", arg)
				}
				o.options[key] = value
			}
			return o.run(cmd.Context(), env, args[0])
		},
	}
	flags := cmd.Flags()
	o.Change.AddFlags(flags)
	o.Format.AddFlags(flags)
	flags.StringSliceVar(&o.reset, "reset", nil, "put these options back to their defaults")
	flags.BoolVar(&o.resetAll, "reset-all", false, "put every option back to its default")
	addReclaimFlag(flags, &o.reclaim)
	flags.BoolFunc("restart", "restart the bricks, and the unused mounts, that are not up to date", o.askRestart(false))
	flags.BoolFunc("restart-all", "restart every brick, and every unused mount", o.askRestart(true))
	cmdenv.AddYes(flags, &o.yes)
	return cmd
}

func (o *setOptions) askRestart(all bool) func(string) error {
	return func(value string) error {
		asked, err := strconv.ParseBool(value)
		if asked {
			o.restart = &v1alpha1.RestartPool{All: all || o.restart != nil && o.restart.All}
		}
		return err
	}
}

func (o *setOptions) run(ctx context.Context, env *cmdenv.Env, name string) error {
	edits := len(o.options)+len(o.reset) > 0 || o.resetAll || o.reclaim != ""
	switch {
	case !edits && o.restart == nil:
		return cmdenv.Usagef("give an option to set or reset, a reclaim policy, or --restart")
	case edits && o.restart != nil:
		return cmdenv.Usagef("options need no restart; give --restart in a command of its own")
	}
	_, p, err := find(ctx, env, name)
	if err != nil {
		return err
	}
	if o.restart != nil {
		restart := operate{Change: o.Change, format: o.Format, yes: o.yes}
		return restart.start(ctx, env, p, v1alpha1.PoolWork{Restart: o.restart})
	}
	step, err := newStep(env, name, o.edit)
	if err != nil {
		return err
	}
	return o.Do(ctx, env, step)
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
	if p.Spec.Options == nil {
		p.Spec.Options = map[string]string{}
	}
	maps.Copy(p.Spec.Options, o.options)
	p.Spec.ReclaimPolicy = cmp.Or(o.reclaim, p.Spec.ReclaimPolicy)
	return nil
}
