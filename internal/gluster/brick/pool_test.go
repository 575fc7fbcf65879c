//go:build e2e && linux

package brick_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestMain(m *testing.M) { glustertest.Main(m) }

var spec = glustertest.Spec

func withTiebreaker(bricks int) v1alpha1.StoragePoolSpec {
	s := spec(v1alpha1.PoolReplica2, bricks)
	s.Tiebreaker = &v1alpha1.Tiebreaker{}
	return s
}

var must = expect.NoError

// ledger remembers every write that was acknowledged.
type ledger map[string][]byte

func (l ledger) try(dir, name string) error {
	data := make([]byte, 20_000)
	rand.Read(data)
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	l[name] = data
	return nil
}

func (l ledger) write(t *testing.T, dir string, files int) {
	t.Helper()
	for range files {
		must(t, l.try(dir, fmt.Sprintf("file-%d", len(l))))
	}
}

func (l ledger) check(t *testing.T, dir string) {
	t.Helper()
	for name, want := range l {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s reads back wrong (%d bytes, error %v)", name, len(got), err)
		}
	}
}

func TestEachTypeOutlivesABrickAndHealsIt(t *testing.T) {
	for name, c := range map[string]struct {
		spec v1alpha1.StoragePoolSpec
		// After the first has been healed, the second is stopped, so that reads depend on the heal.
		first, second int
	}{
		"Replica3":             {spec(v1alpha1.PoolReplica3, 3), 0, 1},
		"Replica3, two sets":   {spec(v1alpha1.PoolReplica3, 6), 4, 3},
		"Arbiter":              {spec(v1alpha1.PoolArbiter, 3), 0, 1},
		"Disperse":             {spec(v1alpha1.PoolDisperse, 3), 0, 1},
		"Disperse, two sets":   {spec(v1alpha1.PoolDisperse, 6), 5, 3},
		"tiebreaker":           {withTiebreaker(2), 0, 1},
		"tiebreaker, two sets": {withTiebreaker(4), 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool, files := glustertest.NewPool(t, c.spec), ledger{}
			dir := pool.Mount(t)
			files.write(t, dir, 10)
			pool.Bricks[c.first].Stop()
			files.write(t, dir, 20)
			glustertest.Eventually(t, "pending heals to be reported", func() bool { return pool.Bricks[c.second].Report().PendingHeals > 0 })
			pool.Bricks[c.first].Start()
			pool.AwaitHealed(t)
			fresh := pool.Mount(t)
			pool.Bricks[c.second].Stop()
			files.check(t, fresh)
			files.write(t, fresh, 5)
		})
	}
}

func TestReplica1SpreadsFilesOverItsBricks(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 2)), ledger{}
	files.write(t, pool.Mount(t), 30)
	files.check(t, pool.Mount(t))
	for _, b := range pool.Bricks {
		if names, _ := filepath.Glob(b.Root + "/file-*"); len(names) == 0 || len(names) == len(files) {
			t.Errorf("a brick has %d of %d files", len(names), len(files))
		}
	}
}

func TestAnArbiterHoldsNoData(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewPool(t, spec(v1alpha1.PoolArbiter, 3))
	ledger{}.write(t, pool.Mount(t), 1)
	if info, err := os.Stat(pool.Bricks[2].Root + "/file-0"); err != nil || info.Size() != 0 {
		t.Errorf("the arbiter has %v, error %v; want an empty file", info, err)
	}
}

func TestReplica2NeverTakesWritesOnEachBrickAlone(t *testing.T) {
	for name, s := range map[string]v1alpha1.StoragePoolSpec{"quorum": spec(v1alpha1.PoolReplica2, 2), "tiebreaker": withTiebreaker(2)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool, files := glustertest.NewPool(t, s), ledger{}
			dir := pool.Mount(t)
			must(t, files.try(dir, "shared"))
			pool.Bricks[1].Stop()
			must(t, files.try(dir, "shared"))
			pool.Bricks[0].Stop()
			pool.Bricks[1].Start()
			if stale, err := glustertest.TryMount(t, pool.SecretDir, pool.Object.Name); err == nil && (ledger{}).try(stale, "shared") == nil {
				t.Fatal("the stale brick took a write by itself")
			}
			pool.Bricks[0].Start()
			pool.AwaitHealed(t)
			files.check(t, pool.Mount(t))
			files.check(t, pool.Bricks[1].Root)
		})
	}
}

func TestAWriterOutlastsAFrozenBrick(t *testing.T) {
	t.Parallel()
	s := spec(v1alpha1.PoolReplica3, 3)
	s.Options = map[string]string{"network.ping-timeout": "5"}
	pool, files := glustertest.NewPool(t, s), ledger{}
	dir := pool.Mount(t)
	files.write(t, dir, 3)
	pool.Bricks[0].Freeze()
	files.write(t, dir, 10)
	pool.Bricks[0].Await(v1alpha1.BrickDown)
	pool.Bricks[0].Thaw()
	pool.AwaitHealed(t)
	files.check(t, pool.Bricks[0].Root)
}

func TestACrashedServerIsStartedAgain(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 1)), ledger{}
	files.write(t, pool.Mount(t), 3)
	b := pool.Bricks[0]
	crashed := b.Child("glusterfsd")
	b.Signal(syscall.SIGKILL)
	glustertest.Eventually(t, "a new server", func() bool {
		pid := b.Child("glusterfsd")
		return pid != 0 && pid != crashed && b.Report().State == v1alpha1.BrickUp
	})
	files.check(t, pool.Mount(t))
}

func TestASplitBrainIsReported(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica3, 3)), ledger{}
	dir := pool.Mount(t)
	must(t, files.try(dir, "split"))
	pool.Bricks[2].Stop()
	must(t, files.try(dir, "split"))
	// Quorum keeps this from happening, so the first two are blamed by hand. Gluster overlooks a blame that lacks a majority.
	for _, pair := range [][2]int{{0, 1}, {1, 0}, {2, 0}, {2, 1}} {
		blame := "trusted.afr." + volfile.ClientName(pool.Object.Name, pair[1])
		must(t, syscall.Setxattr(pool.Bricks[pair[0]].Root+"/split", blame, []byte{3: 1, 11: 0}, 0))
	}
	pool.Bricks[2].Start()
	glustertest.Eventually(t, "one split brain to be reported", func() bool { return pool.Bricks[0].Report().SplitBrains == 1 })
}
