//go:build e2e && linux

package volume_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
	if _, err := store.Fence("v", lost); err == nil || !strings.Contains(err.Error(), "a copy of volume v needs") {
		t.Fatalf("a fence without room gave %v", err)
	}

	must(t, os.Remove(filler))
	glustertest.Eventually(t, "the room to come back", func() bool {
		_, free, err := store.Space()
		return err == nil && free > 30*mib
	})
	fenced, err := store.Fence("v", lost)
	must(t, err)
	expectAt(t, store.Path(fenced), data, 0)
}
