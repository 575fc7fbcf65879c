package device

import (
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/device"
)

func newRelease(env *cmdenv.Env) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "release HOST DEVICE",
		Short:   "Free a held disk, so that a drive group may take it",
		Example: "  stowage device release node1 /dev/sdc",
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	withDisk(cmd, 0, func(host, name string, _ []string) error {
		runner, err := env.Tasks(cmd.Context())
		if err != nil {
			return err
		}
		disk, err := device.Find(cmd.Context(), runner.Live, host, name)
		if err != nil {
			return err
		}
		sentence := "Released %s\n"
		if dryRun {
			runner.Live, sentence = client.NewDryRunClient(runner.Live), "Would release %s\n"
		}
		released, err := device.Tasks{Runner: runner}.Release(cmd.Context(), disk)
		if err != nil {
			return err
		}
		if !released {
			sentence = "No change: %s is not held\n"
		}
		_, err = fmt.Fprintf(env.Out, sentence, output.Line(disk.String()))
		return err
	})
	return cmd
}
