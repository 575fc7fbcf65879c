//go:build e2e && linux

package spread_test

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// keepLooking has a pod list and stat a tree, again and again, until stop.
func keepLooking(t *testing.T, path string) (stop func()) {
	top, err := os.OpenRoot(path)
	must(t, err)
	done := make(chan struct{})
	var looker sync.WaitGroup
	looker.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(200 * time.Millisecond):
			}
			_ = fs.WalkDir(top.FS(), ".", func(name string, _ fs.DirEntry, _ error) error {
				_, _ = top.Lstat(name) // what it does to the bricks matters, and not what it finds
				return nil
			})
		}
	})
	stop = sync.OnceFunc(func() { close(done); looker.Wait(); _ = top.Close() })
	t.Cleanup(stop)
	return stop
}

func TestDirectoriesKeepTheirOwnersAndModesUnderAPodThatLooks(t *testing.T) {
	t.Parallel()
	for kind, bricks := range map[v1alpha1.PoolType]int{v1alpha1.PoolReplica1: 1, v1alpha1.PoolDisperse: 3} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kind, bricks)
			_, dir := w.create("v", volume.Directory, 50*mib)
			must(t, errors.Join(os.MkdirAll(dir+"/old/inner", 0o750), os.Chown(dir+"/old", 1000, 2000)))
			// As Kadalu leaves a directory, or the removal of the set that was its source.
			for _, b := range w.Bricks {
				must(t, unix.Removexattr(b.Root+dir[len(w.node):]+"/old", volfile.SourceAttribute))
			}
			stop, set := keepLooking(t, dir), w.AddSet(t)
			w.put(set, v1alpha1.SetStandby)
			w.finish(w.mover(spread.Quotas, 0))
			must(t, errors.Join(os.MkdirAll(dir+"/late/inner", 0o750), os.Chown(dir+"/late", 1000, 2000)))
			before := snapshot(t, dir)
			for _, state := range []v1alpha1.SetState{v1alpha1.SetClosed, v1alpha1.SetOpen} {
				w.put(set, state)
				time.Sleep(3 * time.Second) // outlasts the kernel's caches
				w.expectSame(before, dir)
			}
			w.finish(w.mover(spread.Layouts, 0))
			must(t, unix.Setxattr(dir+"/late", "user.other", []byte("x"), 0))
			stop()
			w.expectSame(before, dir)
		})
	}
}
