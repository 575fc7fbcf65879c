package service

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// shortID is how much of an image's or a container's id a table shows.
const shortID = 12

func shorten(id string) string { return id[:min(len(id), shortID)] }

// fillFromArgs lets each flag be given by position too, as Ceph does.
func fillFromArgs(args []string, cmd *cobra.Command, flags ...string) error {
	for i, flag := range flags[:len(args)] {
		arg := args[i]
		if cmd.Flags().Changed(flag) {
			return cmdenv.Usagef("give either the argument %q or --%s, not both", arg, flag)
		}
		if err := cmd.Flags().Set(flag, arg); err != nil {
			return err
		}
	}
	return nil
}

func addRefresh(cmd *cobra.Command) {
	cmd.Flags().Bool("refresh", false, "accepted for Ceph's sake; the listing is always live")
}

func checkType(daemonType string) error {
	if daemonType != "" && !slices.Contains(daemon.Types(), daemonType) {
		return cmdenv.Usagef("Rook runs nothing of type %q; the types are %s", daemonType, strings.Join(daemon.Types(), ", "))
	}
	return nil
}
