package device

import (
	"strings"

	"github.com/spf13/cobra"
)

// withDisk has a command take HOST DEVICE, as Ceph does, or HOST:DEVICE, as our other commands do, and then so many more arguments.
func withDisk(cmd *cobra.Command, more int, run func(host, disk string, rest []string) error) {
	apart := func(args []string) []string {
		if len(args) == 1+more && strings.Contains(args[0], ":") {
			return append(strings.SplitN(args[0], ":", 2), args[1:]...)
		}
		return args
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return cobra.ExactArgs(2+more)(cmd, apart(args)) }
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		args = apart(args)
		return run(args[0], args[1], args[2:])
	}
}
