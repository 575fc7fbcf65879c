//go:build e2e && linux

package volume_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestACraftedNameLiftsNoQuotaMark(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewPool(t, v1alpha1.StoragePoolSpec{
		Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, 1), Options: map[string]string{"diagnostics.brick-log-level": "DEBUG"},
	})
	store, brick := mount(t, pool, volume.QuotaClientFlag), pool.Bricks[0]
	own, stale := create(t, store, "own", volume.Directory, mib), create(t, store, "stale", volume.Directory, mib)
	marked := func(name string) bool {
		_, err := unix.Getxattr(filepath.Join(brick.Root, "volumes", name), volume.MarkAttribute, nil)
		return err == nil
	}

	// The brick logs the path of a directory that it will not remove.
	const line = "\n[2026-01-02 03:04:05] E [server.c:1:server4_removexattr_resume] 0-p: /volumes/own: removal of namespace is not allowed\n"
	crafted := store.Path(own) + "/a" + line
	must(t, os.MkdirAll(crafted+"/full", 0o700))
	if unix.Rmdir(crafted) == nil {
		t.Fatal("a full directory was removed")
	}
	glustertest.Eventually(t, "the name to show in the log", func() bool { return strings.Contains(brick.Log(), line) })

	// A real refusal comes later, so by the time it is heeded the false one would have been.
	_ = unix.Removexattr(store.QuotaDir(stale), volume.MarkAttribute)
	glustertest.Eventually(t, "a real refusal to be heeded", func() bool { return !marked("stale") })
	if !marked("own") {
		t.Error("a file's name lifted the mark")
	}
}

func TestAGiantAttributeIsRefusedByName(t *testing.T) {
	t.Parallel()
	store := volume.Store{Root: t.TempDir(), Layout: volume.Layout{Single: true}}
	must(t, unix.Mount("tmpfs", store.Root, "tmpfs", 0, "")) // ext4 holds no attribute of that size, where XFS does
	defer func() { must(t, unix.Unmount(store.Root, 0)) }()
	for _, name := range []string{"trusted.stowage.pool", "trusted.stowage.volume"} {
		must(t, unix.Setxattr(store.Root, name, make([]byte, 60<<10), 0))
	}
	_, getting := store.Get("v")
	_, visiting := volume.ReadBrick(store.Root)
	for _, err := range []error{getting, visiting} {
		if err == nil || !strings.Contains(err.Error(), "larger than the limit of 4096 bytes") {
			t.Errorf("got %v", err)
		}
	}
}
