package host

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// labelVerb is `add` or `rm`. Its sentences take the label, then the host.
type labelVerb struct {
	name, short          string
	present              bool
	did, would, needless string
}

func newLabel(env *cmdenv.Env) *cobra.Command {
	add := labelVerb{
		name: "add", short: "Give a host a label", present: true,
		did: "Added label %s to host %s\n", would: "Would add label %s to host %s\n", needless: "No change: label %s is already on host %s\n",
	}.command(env)
	remove := labelVerb{
		name: "rm", short: "Take a label from a host",
		did: "Removed label %s from host %s\n", would: "Would remove label %s from host %s\n", needless: "No change: label %s is not on host %s\n",
	}.command(env)
	remove.Flags().Bool("force", false, "accepted for Ceph's sake; no label needs it")
	return cmdenv.Group("label", "Change the labels that placements select hosts by", add, remove)
}

func (v labelVerb) command(env *cmdenv.Env) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     v.name + " HOST LABEL",
		Short:   v.short,
		Long:    v.short + ". The host label L is the Node label " + inventory.LabelPrefix + "L.",
		Example: "  stowage host label " + v.name + " node1 rgw",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return v.run(cmd.Context(), env, args[0], args[1], dryRun)
		},
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	return cmd
}

func (v labelVerb) run(ctx context.Context, env *cmdenv.Env, host, label string, dryRun bool) error {
	if err := inventory.CheckLabel(label); err != nil {
		return cmdenv.Usagef("%w", err)
	}
	c, err := env.Client()
	if err != nil {
		return err
	}
	hosts, err := inventory.Hosts(ctx, c, "")
	if err != nil {
		return err
	}
	if _, err := inventory.Find(hosts, host); err != nil {
		return err
	}
	sentence := v.did
	if dryRun {
		c, sentence = client.NewDryRunClient(c), v.would
	}
	changed, err := inventory.SetLabel(ctx, c, host, label, v.present)
	if err != nil {
		return err
	}
	if !changed {
		sentence = v.needless
	}
	_, err = fmt.Fprintf(env.Out, sentence, label, host)
	return err
}
