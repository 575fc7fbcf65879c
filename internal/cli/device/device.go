// Package device holds the commands on disks.
package device

import (
	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

// New returns `device`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("device", "List, light, wipe and release disks", newList(env), newLight(env), newListLights(env), newZap(env), newRelease(env), newLocality(env))
}
