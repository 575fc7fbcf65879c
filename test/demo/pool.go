//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/stowage-dev/stowage/test/rig"
)

func (d *demo) shareVolume(ctx context.Context) error {
	d.say("Plugging one more disk into each node, and making a Gluster pool with three copies.")
	for _, node := range d.Nodes() {
		if _, err := d.AddDisk(ctx, node, 20<<30); err != nil {
			return err
		}
	}
	if err := d.show(ctx, []string{"device", "ls", "--refresh"}, []string{"pool", "create", "shared", "--yes", "--wait"}, []string{"pool", "describe", "shared"}); err != nil {
		return err
	}
	d.say("Giving one of its volumes to two pods, on different nodes.")
	claim := rig.NewClaim("shared", "stowage.shared", "1Gi")
	if err := d.CreateClaim(ctx, claim); err != nil {
		return err
	}
	writer, reader := rig.NewPod("writer", "n1", claim), rig.NewPod("reader", "n2", claim)
	if err := d.StartPods(ctx, writer, reader); err != nil {
		return err
	}
	written, err := d.Shell(ctx, writer, "head -c 8M /dev/urandom | tee /data/file | sha256sum")
	if err != nil {
		return err
	}
	read, err := d.Shell(ctx, reader, "sha256sum </data/file")
	if err != nil {
		return err
	}
	if read != written {
		return fmt.Errorf("one pod wrote a file with the SHA-256 %.64s, and the other read %.64s", written, read)
	}
	fmt.Printf("The pod on n2 reads the 8 MiB that the pod on n1 wrote, with the same SHA-256 (%.12s).\n", read)
	return d.show(ctx, []string{"pool", "ls"})
}
