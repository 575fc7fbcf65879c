// Package device holds the commands on disks.
package device

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/device"
)

// New returns `device`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("device", "List, light, wipe and release disks", newList(env), newLight(env), newListLights(env), newZap(env), newRelease(env), newLocality(env))
}

// tasksOf gives node tasks a Ceph image where there is one to be had.
func tasksOf(ctx context.Context, env *cmdenv.Env) (device.Tasks, error) {
	runner, err := env.Tasks(ctx)
	if err != nil {
		return device.Tasks{}, err
	}
	clusters, err := rook.ListClusters(ctx, runner.Live)
	tasks := device.Tasks{Runner: runner}
	for _, cluster := range clusters {
		tasks.CephImage = cmp.Or(tasks.CephImage, cluster.Image())
	}
	return tasks, err
}
