//go:build e2e && linux

package brick_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// tree writes files at three depths, since only the root of a new brick is marked.
func (l ledger) tree(t *testing.T, dir string, files int) {
	t.Helper()
	must(t, os.MkdirAll(dir+"/a/b", 0o755))
	for i := range files {
		must(t, l.try(dir, fmt.Sprintf("%sfile-%d", []string{"", "a/", "a/b/"}[i%3], len(l))))
	}
}

func TestEachTypeRefillsANewBrick(t *testing.T) {
	for name, c := range map[string]struct {
		spec v1alpha1.StoragePoolSpec
		// The other brick is stopped afterwards, so that reads depend on the new one.
		replaced, other int
	}{
		"Replica2":   {spec(v1alpha1.PoolReplica2, 2), 0, 1},
		"tiebreaker": {withTiebreaker(2), 1, 0},
		"Arbiter":    {spec(v1alpha1.PoolArbiter, 3), 1, 0},
		"an arbiter": {spec(v1alpha1.PoolArbiter, 3), 2, 0},
		"Disperse":   {spec(v1alpha1.PoolDisperse, 3), 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool, files := glustertest.NewPool(t, c.spec), ledger{}
			files.tree(t, pool.Mount(t), 12)
			fresh := pool.Renew(t, c.replaced, false)
			pool.Refill(t, fresh)
			pool.AwaitHealed(t)
			for name := range files {
				if _, err := os.Stat(filepath.Join(fresh.Root, name)); err != nil {
					t.Fatal("nothing is left to heal, but", err)
				}
			}
			dir := pool.Mount(t)
			pool.Bricks[c.other].Stop()
			files.check(t, dir)
		})
	}
}

// In this sequence an unmarked brick stays empty with nothing pending and, given a full heal of entries, erases the second one.
func TestANewBrickThatBlamesAGoodOneErasesNothing(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica3, 3)), ledger{}
	dir := pool.Mount(t)
	files.tree(t, dir, 81)
	fresh := pool.Renew(t, 0, false)
	// The new brick's heal daemon is to come first, so the others' are frozen.
	for _, b := range pool.Bricks[1:] {
		must(t, unix.Kill(b.Child("glusterfs"), unix.SIGSTOP))
	}
	pool.Refill(t, fresh)
	pool.Bricks[1].Stop()
	glustertest.Eventually(t, "a write without the second brick", func() bool { return files.try(dir, "meanwhile") == nil })
	pool.Bricks[1].Start()
	must(t, fresh.Order(brick.OrderHeal))
	glustertest.Eventually(t, "the second brick to be healed", func() bool {
		text, _ := os.ReadFile(pool.Bricks[1].Root + "/meanwhile")
		return bytes.Equal(text, files["meanwhile"])
	})
	files.check(t, pool.Bricks[1].Root)
	must(t, unix.Kill(pool.Bricks[2].Child("glusterfs"), unix.SIGCONT))
	pool.AwaitHealed(t)
	for _, b := range pool.Bricks {
		files.check(t, b.Root)
	}
}

func TestABrickVouchesOnlyForThoseThatMissedNothing(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolArbiter, 3)), ledger{}
	dir := pool.Mount(t)
	files.write(t, dir, 1)
	pool.Bricks[1].Stop()
	files.write(t, dir, 1)
	must(t, pool.Bricks[2].Order(brick.OrderVouch.For(0)))
	if err := pool.Bricks[2].Order(brick.OrderVouch.For(0, 1)); err == nil || !strings.Contains(err.Error(), "brick 1 lacks writes") {
		t.Errorf("vouching for a brick that is behind gave %v", err)
	}
}

func TestAnEmptiedBrickIsRefusedAndRefilledInPlaceWithItsQuotas(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica3, 3)), ledger{}
	dir := pool.Mount(t, volume.QuotaClientFlag)
	must(t, os.Mkdir(dir+"/a", 0o755))
	must(t, unix.Setxattr(dir+"/a", volume.MarkAttribute, []byte("true"), 0))
	must(t, unix.Setxattr(dir+"/a", volume.LimitAttribute, []byte("10000000"), 0))
	files.tree(t, dir, 12)
	var before, after unix.Statfs_t
	must(t, unix.Statfs(dir+"/a", &before))

	b := pool.Bricks[0]
	names, _ := filepath.Glob(b.Root + "/[^.]*")
	must(t, exec.Command("rm", append([]string{"-rf"}, names...)...).Run())
	refused(t, b, "deleted behind Gluster's back")
	b.Stop()
	b.Start()
	refused(t, b, "deleted behind Gluster's back")

	pool.Refill(t, pool.Renew(t, 0, true))
	pool.AwaitHealed(t)
	files.check(t, b.Root)
	if aside, _ := filepath.Glob(b.Root + ".replaced-*/.glusterfs"); len(aside) != 1 {
		t.Errorf("the old directory was not kept: %v", aside)
	}
	must(t, b.Order(brick.OrderQuotas.For(1)))
	pool.AwaitHealed(t)
	// A mount shows the fullest brick, so the new one's figures are read where it saves them.
	must(t, unix.Statfs(pool.Mount(t)+"/a", &after))
	if after.Blocks != before.Blocks || after.Bfree != before.Bfree || before.Bfree == before.Blocks {
		t.Errorf("%d of %d blocks are free, and it was %d of %d", after.Bfree, after.Blocks, before.Bfree, before.Blocks)
	}
	for _, name := range []string{volume.LimitAttribute, "trusted.gfs.squota.size"} {
		var values [2][32]byte
		for i := range values {
			_, err := unix.Getxattr(pool.Bricks[i].Root+"/a", name, values[i][:])
			must(t, err)
		}
		if values[0] != values[1] {
			t.Errorf("%s is %q on the new brick and %q on another", name, values[0], values[1])
		}
	}
}

func TestABrickThatWentBackInTimeIsRefused(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica3, 3)), ledger{}
	dir, b := pool.Mount(t), pool.Bricks[0]
	remembered := func() brick.Moment { return pool.Bricks[1].Report().Ledger.Heard[0] }
	files.write(t, dir, 3)
	b.Stop()
	snapshot := b.Root + ".snapshot"
	must(t, exec.Command("cp", "-a", b.Root, snapshot).Run())
	then := b.Config
	b.Start()
	glustertest.Eventually(t, "the brick's count to pass the snapshot's", func() bool {
		text, _ := os.ReadFile(snapshot + "/.glusterfs/stowage-peers.json")
		count := remembered().Count
		return count > 0 && count == b.Report().Ledger.Told[1] && !strings.Contains(string(text), fmt.Sprintf(`"1":%d`, count))
	})
	files.write(t, dir, 3)
	b.Stop()
	must(t, exec.Command("cp", "-a", snapshot, snapshot+"2").Run())
	must(t, unix.Renameat2(unix.AT_FDCWD, b.Root, unix.AT_FDCWD, snapshot, unix.RENAME_EXCHANGE))
	b.Start()
	refused(t, b, "rollback of a snapshot")

	t.Log("after its replacement, old storage is refused by its stamp, and by the peers if the pool has forgotten")
	old := b.Root
	pool.Refill(t, pool.Renew(t, 0, false))
	glustertest.Eventually(t, "the peers to hear of the new brick", func() bool {
		return remembered().Generation == 1 && pool.Bricks[2].Report().Ledger.Heard[0].Generation == 1
	})
	b.Stop()
	must(t, unix.Renameat2(unix.AT_FDCWD, old, unix.AT_FDCWD, snapshot+"2", unix.RENAME_EXCHANGE))
	b.Config.Dir, b.Config.Joining = then.Dir, false
	pool.Publish(t)
	b.Start()
	refused(t, b, "may never serve again")
	b.Stop()
	b.Config = then
	pool.Publish(t)
	b.Start()
	refused(t, b, "it has been replaced, as brick")
	files.check(t, dir)
}

func TestOneCopyBecomesThree(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 1)), ledger{}
	files.tree(t, pool.Mount(t), 12)
	for _, kind := range []v1alpha1.PoolType{v1alpha1.PoolReplica2, v1alpha1.PoolReplica3} {
		added := pool.AddCopy(t, kind)
		files.tree(t, pool.Mount(t), 3)
		pool.Refill(t, added)
		pool.AwaitHealed(t)
		files.check(t, added.Root)
	}
}
