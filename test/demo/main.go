//go:build linux

// Command demo shows Stowage at work in a new lab, and leaves the lab running.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

const pool = "demo"

const driveGroup = `service_type: osd
service_id: demo
placement:
  host_pattern: "*"
spec:
  data_devices:
    size: "10G:"
    limit: 1
`

const next = `
The lab is still running. Follow docs/tutorial.md from here, or try:

  export KUBECONFIG=%s
  bin/stowage ps
  bin/stowage device ls --wide
  bin/stowage volume ls
  bin/stowage apply mgr --placement 2 --wait
  bin/stowage daemon restart osd.0
  go run ./test/lab/cmd/lab add-disk n1 && bin/stowage device ls n1

` + "`make lab-down` removes it, and `make demo` starts again with a new one.\n"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "the demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if err := lab.Check(); err != nil {
		return err
	}
	release, err := lab.Reserve(ctx)
	if err != nil {
		return err
	}
	defer release()
	d := &demo{began: time.Now()}
	for _, step := range []func(context.Context) error{d.setUp, d.createOSDs, d.storeData, d.replaceOSD, d.shareVolume, d.holdACore} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	d.say("Done.")
	fmt.Printf(next, d.Kubeconfig())
	return nil
}

func (d *demo) setUp(ctx context.Context) error {
	d.say("Starting three Kubernetes nodes with two blank disks each, in place of any earlier lab.\n" +
		"The first run also installs Kubernetes and builds a Ceph image, which takes several minutes.")
	background, ctx := errgroup.WithContext(ctx)
	background.Go(func() error {
		_, err := lab.CephImage(ctx)
		return err
	})
	background.Go(func() (err error) {
		if d.Rig, err = rig.Fresh(ctx); err != nil {
			return err
		}
		if rig.RealRook() {
			d.say("Starting Rook from $" + rig.RookVariable + ".")
		} else {
			d.say("Starting Ceph. Its daemons are real, but Rook's operator is played by a stand-in.")
		}
		background.Go(func() error { return d.StartCeph(ctx) })
		return d.install(ctx)
	})
	return background.Wait()
}

func (d *demo) install(ctx context.Context) error {
	d.say("Building and installing Stowage.")
	if err := d.LoadStowage(ctx); err != nil {
		return err
	}
	return d.show(ctx, rig.InstallArgs, []string{"host", "ls"}, []string{"device", "ls"})
}

func (d *demo) createOSDs(ctx context.Context) error {
	d.say("Applying a drive group that takes one disk on every host:\n\n" + driveGroup)
	apply := []string{"apply", "-f", "-"}
	if err := d.feed(ctx, driveGroup, append(apply, "--dry-run")); err != nil {
		return err
	}
	if err := d.feed(ctx, driveGroup, append(apply, "--wait")); err != nil {
		return err
	}
	return d.show(ctx, []string{"ls"}, []string{"ps"})
}

func (d *demo) storeData(ctx context.Context) error {
	d.say("Writing objects to a pool with three replicas, and reading them back.")
	if err := d.CreatePool(ctx, pool, 3); err != nil {
		return err
	}
	objects, err := d.WriteObjects(ctx, pool, 16, 1<<20)
	if err != nil {
		return err
	}
	if err := d.Verify(ctx, objects); err != nil {
		return err
	}
	fmt.Printf("All %d objects have the SHA-256 that they were written with.\n", len(objects.Sums))
	return d.show(ctx, []string{"status"})
}
