package cores

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

type removeOptions struct {
	cmdenv.Change
	yes bool
}

func newRemove(env *cmdenv.Env) *cobra.Command {
	var o removeOptions
	cmd := &cobra.Command{
		Use:   "rm [NAME]",
		Short: "Remove a CoreLayout, and give every container all CPUs back",
		Example: `  # The only layout
  stowage cores rm --wait

  # See who holds its cores
  stowage cores rm storage --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), env, args) },
	}
	o.AddFlags(cmd.Flags())
	cmdenv.AddYes(cmd.Flags(), &o.yes)
	return cmd
}

// choose returns the named layout, or the only one.
func (c cluster) choose(args []string) (*v1alpha1.CoreLayout, error) {
	var names []string
	for i, l := range c.layouts {
		if len(args) == 0 && len(c.layouts) == 1 || len(args) > 0 && l.Name == args[0] {
			return &c.layouts[i], nil
		}
		names = append(names, l.Name)
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("the cluster has no layout, so there is nothing to remove")
	case len(args) == 0:
		return nil, cmdenv.Usagef("name the layout to remove: %s", strings.Join(names, ", "))
	}
	return nil, unknown("layout", args[0], names, "kubectl get corelayouts")
}

func (o *removeOptions) run(ctx context.Context, env *cmdenv.Env, args []string) error {
	live, err := readCluster(ctx, env)
	if err != nil {
		return err
	}
	l, err := live.choose(args)
	if err != nil {
		return err
	}
	held := live.warnOfHolders(env, l.Name)
	c, err := env.Client()
	if err != nil {
		return err
	}
	if o.DryRun {
		fmt.Fprintf(env.Out, "layout %s: marked for removal (dry run)\n", l.Name)
		return c.Delete(ctx, l, client.DryRunAll)
	}
	if err := env.Confirm(ctx, o.yes || !held || l.DeletionTimestamp != nil, "They will run on, but their cores will no longer be theirs alone."); err != nil {
		return err
	}
	if err := client.IgnoreNotFound(c.Delete(ctx, l, client.Preconditions{UID: &l.UID})); err != nil {
		return err
	}
	fmt.Fprintf(env.Out, "layout %s: marked for removal\n", l.Name)
	if !o.Wait {
		return nil
	}
	return env.Await(ctx, o.Timeout, func(ctx context.Context) (string, bool, error) {
		now := &v1alpha1.CoreLayout{}
		if err := client.IgnoreNotFound(c.Get(ctx, client.ObjectKeyFromObject(l), now)); err != nil || now.UID == l.UID {
			return "layout " + l.Name + ": " + outcome(now).Message, false, err
		}
		return "layout " + l.Name + ": removed", true, nil
	})
}

func (c cluster) warnOfHolders(env *cmdenv.Env, name string) (held bool) {
	for i := range c.hosts {
		if h := &c.hosts[i]; h.Spec.Cores != nil && h.Spec.Cores.Layout == name {
			for _, holder := range h.holders() {
				env.Warnf("%s holds CPUs %s on %s", holder.Path(), holder.CPUs, h.name)
				held = true
			}
		}
	}
	return held
}
