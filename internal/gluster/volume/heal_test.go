//go:build e2e && linux

package volume_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// Stock Gluster never heals a change to the directory at the top of a quota. After
// one during an outage of each brick, no copy is good and the volume is lost to its pods.
func TestAVolumeHealsAfterAChangeDuringEachBricksOutage(t *testing.T) {
	for _, kind := range []v1alpha1.PoolType{v1alpha1.PoolReplica3, v1alpha1.PoolArbiter, v1alpha1.PoolDisperse} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			pool, store := newPool(t, kind, 3)
			record, data := create(t, store, "v", volume.Directory, 10*mib), random(1000)
			must(t, writeAt(store.Path(record)+"/file", data, 0))
			for i, brick := range pool.Bricks {
				brick.Stop()
				store = mount(t, pool, volume.QuotaClientFlag)
				mode := os.FileMode(0o701 + i)
				must(t, os.Chmod(filepath.Dir(store.Path(record)), mode))
				_, err := store.Expand("v", int64(20+i)*mib)
				must(t, err)
				glustertest.Eventually(t, "a heal to be owed", func() bool { return pool.Bricks[(i+1)%3].Report().PendingHeals > 0 })
				brick.Start()
				pool.AwaitHealed(t)

				onBrick := filepath.Join(brick.Root, "volumes", "v")
				if info, err := os.Stat(onBrick); err != nil || info.Mode().Perm() != mode {
					t.Errorf("brick %d has %v (error %v) after the heal, want mode %v", i, info, err, mode)
				}
				if _, err := unix.Getxattr(onBrick, volume.MarkAttribute, nil); err != nil {
					t.Errorf("brick %d has lost the quota's mark: %v", i, err)
				}
			}
			fresh := mount(t, pool)
			expectAt(t, fresh.Path(record)+"/file", data, 0)
			if got, err := fresh.Get("v"); err != nil || got.SizeBytes != 22*mib {
				t.Errorf("the record is %+v (error %v), want the last size", got, err)
			}
		})
	}
}
