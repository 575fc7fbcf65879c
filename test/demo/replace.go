//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/test/lab"
)

const replaced = 0

func (d *demo) replaceOSD(ctx context.Context) error {
	old, err := d.DiskOf(ctx, replaced)
	if err != nil {
		return err
	}
	d.say(fmt.Sprintf("Replacing osd.%d. With three hosts and three replicas its data needs a second OSD on %s to drain to.", replaced, old.Node))
	if err := d.addOSDBeside(ctx, old); err != nil {
		return err
	}
	before, err := d.OSDs(ctx)
	if err != nil {
		return err
	}
	d.say("A client writes all the while, and the demo swaps the disk when Stowage asks for it.")
	stop, err := d.KeepWriting(ctx, pool)
	if err != nil {
		return err
	}
	both, bothCtx := errgroup.WithContext(ctx)
	both.Go(func() error {
		return d.show(bothCtx, []string{"osd", "replace", fmt.Sprint(replaced), "--yes", "--wait"})
	})
	both.Go(func() error {
		_, err := d.Swap(bothCtx, replaced, old)
		return err
	})
	err = both.Wait()
	objects, stopErr := stop()
	if err := errors.Join(err, stopErr); err != nil {
		return err
	}
	if err := d.Verify(ctx, objects); err != nil {
		return err
	}
	after, err := d.OSDs(ctx)
	if err != nil {
		return err
	}
	if now := after[replaced]; len(after) != len(before) || now.Up != 1 || now.UUID == before[replaced].UUID {
		return fmt.Errorf("the OSDs were %v, and are %v", before, after)
	}
	fmt.Printf("osd.%d kept its id, and the %d objects written meanwhile have their SHA-256.\n", replaced, len(objects.Sums))
	return d.show(ctx, []string{"device", "ls", old.Node})
}

func (d *demo) addOSDBeside(ctx context.Context, used lab.Disk) error {
	disks, err := d.Disks(used.Node)
	if err != nil {
		return err
	}
	spare := disks[slices.IndexFunc(disks, func(disk lab.Disk) bool { return disk.Path != used.Path })]
	if err := d.show(ctx, []string{"daemon", "add", "osd", spare.Node + ":" + spare.Path, "--wait"}); err != nil {
		return err
	}
	// The real Rook goes on to restart the other OSDs, and a drain is refused while one is down.
	if err := d.AwaitRook(ctx); err != nil {
		return err
	}
	return d.AwaitClean(ctx)
}
