package cmdenv

import (
	"strings"

	"github.com/spf13/cobra"
)

// Group returns a noun that only holds verbs. Cobra alone would answer an unknown verb with help and success.
func Group(use, short string, verbs ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:                        use,
		Short:                      short,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return Usagef("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return Usagef("unknown command %q", args[0])
		},
	}
	group.AddCommand(verbs...)
	return group
}
