package osd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func newStop(env *cmdenv.Env) *cobra.Command {
	var change cmdenv.Change
	cmd := &cobra.Command{
		Use:     "stop ID...",
		Short:   "Stop removals, and put the OSDs back as they were",
		Example: "  stowage osd rm stop 4 --wait",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := parseIDs(args)
			if err != nil {
				return err
			}
			return stop(cmd.Context(), env, change, ids)
		},
	}
	change.AddFlags(cmd.Flags())
	return cmd
}

func stop(ctx context.Context, env *cmdenv.Env, change cmdenv.Change, ids []int32) error {
	c, cluster, err := env.Cluster(ctx)
	if err != nil {
		return err
	}
	removals, err := osd.List(ctx, c, cluster.GetNamespace())
	if err != nil {
		return err
	}
	removals = slices.DeleteFunc(removals, func(r *v1alpha1.OSDRemoval) bool { return r.Finished() || !slices.Contains(ids, r.Spec.OSDID) })
	for _, id := range ids {
		if !slices.ContainsFunc(removals, func(r *v1alpha1.OSDRemoval) bool { return r.Spec.OSDID == id }) {
			fmt.Fprintf(env.Out, "osd.%d is not being removed: no change\n", id)
		}
	}
	// A dry run first, so that one refusal changes nothing.
	for _, removal := range removals {
		if _, err := osd.Stop(ctx, client.NewDryRunClient(c), removal); err != nil {
			return err
		}
	}
	var names []string
	for _, removal := range removals {
		if change.DryRun {
			fmt.Fprintf(env.Out, "Would stop the removal of osd.%d\n", removal.Spec.OSDID)
			continue
		}
		if _, err := osd.Stop(ctx, c, removal); err != nil {
			return err
		}
		fmt.Fprintf(env.Out, "Stopping the removal of osd.%d\n", removal.Spec.OSDID)
		names = append(names, removal.Name)
	}
	if !change.Wait {
		return nil
	}
	return follow(ctx, env, change.Timeout, names)
}
