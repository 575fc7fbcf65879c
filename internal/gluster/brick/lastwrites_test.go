//go:build e2e && linux

package brick_test

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/test/glustertest"
)

var thisHost = brick.Host{Root: "/"}

func lastWritesOf(t *testing.T, b *glustertest.Brick, files []string) brick.LastWrites {
	t.Helper()
	writes, err := thisHost.ReadLastWrites(brick.ReadLastWrites{Place: brick.Place{Path: b.Config.Dir}, Of: files})
	if must(t, err); !writes.Stamped {
		t.Fatalf("the brick shows %+v", writes)
	}
	return writes
}

// stopUnderAWriter stops a brick while a file is being overwritten, and returns the last text that was acknowledged.
func stopUnderAWriter(t *testing.T, b *glustertest.Brick, path string) (last string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_SYNC, 0)
	must(t, err)
	defer file.Close()
	var writer sync.WaitGroup
	begun := make(chan struct{})
	writer.Go(func() {
		begin := sync.OnceFunc(func() { close(begun) })
		defer begin()
		for n := 1; ; n++ {
			text := fmt.Sprintf("%08d", n)
			if _, err := file.WriteAt([]byte(text), 0); err != nil {
				return
			}
			last = text
			begin()
			time.Sleep(10 * time.Millisecond)
		}
	})
	<-begun
	b.Stop()
	writer.Wait()
	return last
}

func twoBricksWithAFile(t *testing.T) (pool *glustertest.Pool, path string) {
	pool = glustertest.NewPool(t, glustertest.Spec(v1alpha1.PoolReplica2, 2))
	path = pool.Mount(t) + "/late"
	must(t, os.WriteFile(path, []byte("00000000"), 0o600))
	pool.AwaitHealed(t)
	return pool, path
}

func TestAStoppedBrickHasNoWriteOfItsOwnIfTheOtherWasThere(t *testing.T) {
	t.Parallel()
	pool, path := twoBricksWithAFile(t)
	stopUnderAWriter(t, pool.Bricks[0], path)
	own := lastWritesOf(t, pool.Bricks[0], nil)
	if lacked := own.LackedBy(lastWritesOf(t, pool.Bricks[1], own.Files())); own.Blames || len(lacked) > 0 {
		t.Errorf("the brick shows %+v, of which the other lacks %v", own, lacked)
	}
}

// A replacement relies on this to tell whether the first brick of two may be retired.
func TestAStoppedBrickShowsTheWritesThatItTookAlone(t *testing.T) {
	t.Parallel()
	pool, path := twoBricksWithAFile(t)
	first, second := pool.Bricks[0], pool.Bricks[1]
	second.Stop()
	last := stopUnderAWriter(t, first, path)

	// Only a writer that was starved for a second leaves a blame.
	own := lastWritesOf(t, first, nil)
	lacked := own.LackedBy(lastWritesOf(t, second, own.Files()))
	if t.Logf("the brick shows %+v", own); len(lacked) == 0 && !own.Blames {
		t.Fatal("nothing shows that the other brick is behind")
	}
	blame := brick.BlameLastWrites{Place: brick.Place{Path: first.Config.Dir}, VolumeID: "another", Behind: 1, Files: lacked}
	if thisHost.BlameLastWrites(blame) == nil {
		t.Error("a brick of another volume was changed")
	}
	blame.VolumeID = first.Config.Stamp.VolumeID
	if must(t, thisHost.BlameLastWrites(blame)); !lastWritesOf(t, first, nil).Blames {
		t.Error("the brick still blames nobody")
	}

	for _, b := range pool.Bricks {
		b.Start()
		b.Await(v1alpha1.BrickUp)
	}
	pool.AwaitHealed(t)
	if healed, err := os.ReadFile(second.Root + "/late"); err != nil || string(healed) < last {
		t.Errorf("after the heal the other brick has %q (%v), and %q was acknowledged", healed, err, last)
	}
}
