//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rig"
)

func (d *demo) holdACore(ctx context.Context) error {
	const node = "n3"
	d.say("Setting one core of " + node + " aside, and giving it to a pod that requests " + v1alpha1.ExclusiveCoresResource + ".")
	if err := d.show(ctx, rig.OneExclusiveCore("demo", node)); err != nil {
		return err
	}
	pod := rig.NewCorePod("pinned", node, v1alpha1.ExclusiveCoresResource)
	affinities, err := d.HoldACore(ctx, pod)
	if err != nil {
		return err
	}
	fmt.Printf("\nWhere the kernel lets each container of %s run (Cpus_allowed_list of all its threads):\n", node)
	for _, name := range slices.Sorted(maps.Keys(affinities)) {
		fmt.Printf("  %-8s %s\n", affinities[name], name)
	}
	fmt.Printf("No other container may run on CPU %s, not even those that were running before.\n", affinities["pinned/main"])
	if err := d.show(ctx, []string{"cores", "describe", node}); err != nil {
		return err
	}
	d.say("Removing the layout, since this machine may have no core to spare.")
	if err := d.Client.Delete(ctx, pod); err != nil {
		return err
	}
	if err := d.show(ctx, []string{"cores", "rm", "demo", "--yes", "--wait"}); err != nil {
		return err
	}
	if err := d.Unconfined(ctx, node); err != nil {
		return err
	}
	fmt.Println("Every container has all CPUs back.")
	return nil
}
