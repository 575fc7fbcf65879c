//go:build e2e && linux

package volume_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestAFenceWaitsForRoomBeforeItCopies(t *testing.T) {
	// Bricks go into the temporary directory, so this makes a small pool.
	small := filepath.Join(os.TempDir(), "small")
	must(t, os.Mkdir(small, 0o700))
	must(t, unix.Mount("tmpfs", small, "tmpfs", 0, "size=64m"))
	t.Cleanup(func() { must(t, unix.Unmount(small, unix.MNT_DETACH)) })
	t.Setenv("TMPDIR", small)
	_, store := newPool(t, v1alpha1.PoolReplica1, 1)

	record, data, filler := create(t, store, "v", volume.Block, 1<<30), random(20*mib), filepath.Join(store.Root, "filler")
	must(t, store.Hold(record, volume.Holder{Node: "old", UID: "1"}))
	must(t, errors.Join(writeAt(store.Path(record), data, 0), writeAt(filler, random(30*mib), 0)))
	lost := func(volume.Holder) (bool, error) { return true, nil }
	if _, err := store.Fence("v", math.MaxInt64, lost); err == nil || !strings.Contains(err.Error(), "a copy of volume v needs") {
		t.Fatalf("a fence without room gave %v", err)
	}

	must(t, os.Remove(filler))
	glustertest.Eventually(t, "the room to come back", func() bool {
		_, free, err := store.Space()
		return err == nil && free > 30*mib
	})
	if _, err := store.Fence("v", 10*mib, lost); err == nil || !strings.Contains(err.Error(), "room for a file of 10") {
		t.Fatalf("a fence with one set nearly full gave %v", err)
	}
	fenced, err := store.Fence("v", math.MaxInt64, lost)
	must(t, err)
	expectAt(t, store.Path(fenced), data, 0)
}

func TestAFencedNodeCannotReachTheImage(t *testing.T) {
	for _, kind := range []v1alpha1.PoolType{v1alpha1.PoolArbiter, v1alpha1.PoolDisperse} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			pool, store := newPool(t, kind, 3)
			old, next := volume.Holder{Node: "old", UID: "1"}, volume.Holder{Node: "next", UID: "2"}
			onOld, onNext := mount(t, pool), mount(t, pool)
			record, data := create(t, store, "v", volume.Block, 8<<30), random(200_000)
			must(t, onOld.Hold(record, old))
			open, err := os.OpenFile(onOld.Path(record), os.O_RDWR, 0)
			must(t, err)
			defer open.Close()
			offsets := []int64{0, 5*mib + 777, 3<<30 + 1, 8<<30 - 200_000}
			for _, offset := range offsets {
				_, err = open.WriteAt(data, offset)
				must(t, errors.Join(err, open.Sync()))
			}

			if kept, err := store.Fence("v", math.MaxInt64, func(volume.Holder) (bool, error) { return false, nil }); err != nil || kept.Generation != 0 {
				t.Fatalf("a node that is not lost was fenced: %+v, %v", kept, err)
			}
			fenced, err := store.Fence("v", math.MaxInt64, func(holder volume.Holder) (bool, error) { return holder == old, nil })
			must(t, err)
			must(t, onNext.Hold(fenced, next))

			_, _ = open.WriteAt(random(len(data)), 0) // it may seem to succeed
			_ = open.Sync()
			must(t, onOld.Release("v", record.Generation, old))
			for _, offset := range offsets {
				expectAt(t, onNext.Path(fenced), data, offset)
			}
			for _, known := range []volume.Record{record, fenced} {
				if err := onOld.Hold(known, old); !errors.Is(err, volume.ErrInUse) {
					t.Errorf("the old node asked for generation %d, and got %v", known.Generation, err)
				}
			}
			if report, err := store.Report(fenced); err != nil || report.Node != "next" || *report.UsedBytes > 10*mib {
				t.Errorf("the image is %+v (error %v), want a sparse one on the next node", report, err)
			}
		})
	}
}

func TestAFenceThatWasOvertakenLeavesTheImageAlone(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica1, 1)
	for _, pausedAt := range []int{1, 2} {
		for _, gone := range []bool{true, false} {
			record, data := create(t, store, fmt.Sprintf("v-%d-%t", pausedAt, gone), volume.Block, mib), random(1000)
			must(t, errors.Join(store.Hold(record, volume.Holder{Node: "old", UID: "1"}), writeAt(store.Path(record), data, 0)))
			asked := 0
			_, err := store.Fence(record.Name, math.MaxInt64, func(volume.Holder) (bool, error) {
				if asked++; asked != pausedAt {
					return true, nil
				}
				_, err := store.Fence(record.Name, math.MaxInt64, func(volume.Holder) (bool, error) { return true, nil })
				return gone, err
			})
			if !errors.Is(err, volume.ErrInUse) {
				t.Errorf("the overtaken fence of %s gave %v", record.Name, err)
			}
			now, err := store.Get(record.Name)
			if err != nil || now.Generation != 1 || now.Fencing {
				t.Fatalf("the record is %+v (error %v)", now, err)
			}
			expectAt(t, store.Path(now), data, 0)
		}
	}
}

func TestAProvisionerThatWakesInMidCopyCannotReachTheImage(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica1, 2)
	record, data := create(t, store, "v", volume.Block, mib), random(1000)
	must(t, errors.Join(store.Hold(record, volume.Holder{Node: "old", UID: "1"}), writeAt(store.Path(record), random(1000), 0)))
	draft, err := volume.DraftCopy(store, record)
	must(t, err)
	paused, err := os.OpenFile(draft, os.O_WRONLY, 0)
	must(t, err)
	defer paused.Close()

	fenced, err := store.Fence("v", math.MaxInt64, func(volume.Holder) (bool, error) { return true, nil })
	must(t, errors.Join(err, writeAt(store.Path(fenced), data, 0)))
	if files, err := os.ReadDir(filepath.Dir(draft)); err != nil || len(files) != 1 {
		t.Errorf("the volume's directory has %v (error %v), want only the image", files, err)
	}

	_, _ = paused.WriteAt(random(1000), 0) // it may seem to succeed
	_ = paused.Sync()
	// With the record as it is now, this is a provisioner paused just after its last look at it.
	if err := volume.Promote(store, draft, fenced, fenced); err == nil {
		t.Error("the old draft became the image")
	}
	expectAt(t, store.Path(fenced), data, 0)
}

func TestACopySeesAWriterWhoseClockIsBehind(t *testing.T) {
	t.Parallel()
	pool, store := newPool(t, v1alpha1.PoolReplica3, 3)
	record := create(t, store, "v", volume.Block, mib)
	must(t, os.Chtimes(store.Path(record), time.Time{}, time.Now().Add(time.Hour)))
	_, check, err := volume.WatchForWrites(store.Path(record))
	must(t, err)
	must(t, check())
	must(t, writeAt(mount(t, pool).Path(record), random(1000), 0))
	if err := check(); !errors.Is(err, volume.ErrInUse) {
		t.Errorf("after a write, the check gave %v", err)
	}
}
