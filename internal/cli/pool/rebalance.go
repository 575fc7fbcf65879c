package pool

import (
	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func newRebalance(env *cmdenv.Env) *cobra.Command {
	var o operate
	cmd := &cobra.Command{
		Use:   "rebalance NAME",
		Short: "Spread a pool's files over all its sets",
		Example: `  # After sets were added
  stowage pool rebalance shared --wait`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, p, err := find(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			return o.start(cmd.Context(), env, p, v1alpha1.PoolWork{Rebalance: &v1alpha1.RebalancePool{}})
		},
	}
	o.addFlags(cmd.Flags())
	return cmd
}
