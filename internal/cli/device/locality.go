package device

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/device"
	"github.com/stowage-dev/stowage/internal/kube"
)

const maxNUMANode = 1023

func newLocality(env *cmdenv.Env) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "locality HOST DEVICE (NUMA-NODE | auto)",
		Short: "Set a disk's NUMA node, where the firmware gives none or a wrong one",
		Example: `  stowage device locality node1 /dev/nvme0n1 1

  # Go by the kernel again
  stowage device locality node1 /dev/nvme0n1 auto`,
	}
	cmdenv.AddDryRun(cmd.Flags(), &dryRun)
	withDisk(cmd, 1, func(host, disk string, rest []string) error {
		var node *int32
		if n, err := strconv.ParseInt(rest[0], 10, 32); err == nil && n >= 0 && n <= maxNUMANode {
			node = new(int32(n))
		} else if rest[0] != "auto" {
			return cmdenv.Usagef("the NUMA node must be a number from 0 to %d, or auto, not %q", maxNUMANode, rest[0])
		}
		return setLocality(cmd.Context(), env, host, disk, node, dryRun)
	})
	return cmd
}

func setLocality(ctx context.Context, env *cmdenv.Env, host, name string, node *int32, dryRun bool) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	disk, err := device.Find(ctx, c, host, name)
	if err != nil {
		return err
	}
	result := "goes by the kernel"
	if node != nil {
		result = fmt.Sprintf("is on NUMA node %d", *node)
		if cpus := disk.Node.Status.Topology; cpus != nil && !slices.ContainsFunc(cpus.NUMANodes, func(n v1alpha1.NUMANode) bool { return n.ID == *node }) {
			env.Warnf("%s has no NUMA node %d, so no core is beside the disk; `stowage cores describe %[1]s` shows its nodes", host, *node)
		}
	}
	if dryRun {
		c, result = client.NewDryRunClient(c), result+" (dry run)"
	}
	if _, err := kube.Update(ctx, c, disk.Node, func() error { disk.Node.Spec.Overrides.SetNUMANode(disk.ID, node); return nil }); err != nil {
		return err
	}
	_, err = fmt.Fprintln(env.Out, output.Line(disk.String()), result)
	return err
}
