//go:build e2e && linux

package brick_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func refused(t *testing.T, b *glustertest.Brick, phrase string) {
	t.Helper()
	if report := b.Await(v1alpha1.BrickRefused); !strings.Contains(report.Message, phrase) {
		t.Errorf("refused with %q, want %q in it", report.Message, phrase)
	}
	if b.Order(brick.OrderStamp) == nil {
		t.Error("an order to stamp refused storage succeeded")
	}
	if b.Child("glusterfsd") != 0 {
		t.Error("refused storage is being served")
	}
}

// An empty brick that joined its set in this sequence would erase the files of the second.
func TestAnEmptiedBrickStaysOut(t *testing.T) {
	t.Parallel()
	pool, files := glustertest.NewPool(t, spec(v1alpha1.PoolReplica3, 3)), ledger{}
	dir := pool.Mount(t)
	files.write(t, dir, 20)
	wiped := pool.Bricks[0]
	wiped.Stop()
	must(t, os.Rename(wiped.Root, wiped.Root+".unmounted"))
	wiped.Start()
	pool.Bricks[1].Stop()
	if files.try(dir, "without-quorum") == nil {
		t.Error("one good brick and an empty one took a write")
	}
	pool.Bricks[1].Start()
	if report := wiped.Report(); report.State != v1alpha1.BrickBlank || wiped.Child("glusterfsd") != 0 {
		t.Errorf("the empty brick reports %+v", report)
	}
	if _, err := os.Stat(wiped.Root); err == nil {
		t.Error("the empty brick wrote to its storage")
	}
	must(t, os.Rename(wiped.Root+".unmounted", wiped.Root))
	pool.AwaitHealed(t)
	for _, b := range pool.Bricks {
		files.check(t, b.Root)
	}
}

func TestStorageThatIsSomethingElseIsRefused(t *testing.T) {
	t.Parallel()
	pool, other := glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 2)), glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 1))
	b := pool.Bricks[0]
	pool.Bricks[1].Stop()
	other.Bricks[0].Stop()
	// The swaps happen under the running role.
	swap := func(with, phrase string) {
		t.Helper()
		must(t, unix.Renameat2(unix.AT_FDCWD, b.Root, unix.AT_FDCWD, with, unix.RENAME_EXCHANGE))
		refused(t, b, phrase)
		must(t, unix.Renameat2(unix.AT_FDCWD, b.Root, unix.AT_FDCWD, with, unix.RENAME_EXCHANGE))
		b.Await(v1alpha1.BrickUp)
	}
	swap(pool.Bricks[1].Root, "holds brick 1 of this pool, not brick 0")
	swap(other.Bricks[0].Root, other.Object.Status.VolumeID)

	someones := t.TempDir()
	must(t, os.WriteFile(filepath.Join(someones, "thesis"), nil, 0o600))
	swap(someones, `already holds "thesis"`)

	copied := t.TempDir()
	must(t, exec.Command("cp", "-r", b.Root+"/.", copied).Run())
	swap(copied, "dropped extended attributes")

	must(t, os.RemoveAll(filepath.Join(b.Root, ".glusterfs")))
	refused(t, b, "its stamp is gone")
}

func TestAnOrderNeedsTheKeyAndTheLatestReport(t *testing.T) {
	t.Parallel()
	b := glustertest.NewBlankPool(t, spec(v1alpha1.PoolReplica1, 1)).Bricks[0]
	b.Start()
	old := b.Report().Nonce
	if (brick.Control{}).Order(t.Context(), b.Address(), brick.OrderStamp, "another key", old) == nil {
		t.Error("an order under another key was obeyed")
	}
	b.Stop()
	b.Start()
	if (brick.Control{}).Order(t.Context(), b.Address(), brick.OrderStamp, b.Config.OrderKey, old) == nil {
		t.Error("an order for an earlier process was obeyed")
	}
	if _, err := os.Stat(b.Root); err == nil {
		t.Error("the storage was touched")
	}
}

func TestAnInterruptedStampIsFinished(t *testing.T) {
	t.Parallel()
	b := glustertest.NewBlankPool(t, spec(v1alpha1.PoolReplica1, 1)).Bricks[0]
	must(t, os.MkdirAll(b.Root+"/.glusterfs", 0o700))
	must(t, os.WriteFile(b.Root+"/.glusterfs/stowage.json.new", []byte(`{"po`), 0o600))
	b.Start()
	b.Await(v1alpha1.BrickBlank)
	must(t, b.Order(brick.OrderStamp))
	b.Await(v1alpha1.BrickUp)
}

// loopDisk attaches a sparse file, and returns the device and a spec with it as the one brick.
func loopDisk(t *testing.T) (string, v1alpha1.StoragePoolSpec) {
	t.Helper()
	t.Setenv(settings.AllowDevicesVariable, "loop")
	file := filepath.Join(t.TempDir(), "disk")
	must(t, os.WriteFile(file, nil, 0o600))
	must(t, os.Truncate(file, 6<<30))
	out, err := exec.Command("losetup", "--find", "--show", file).Output()
	must(t, err)
	device := strings.TrimSpace(string(out))
	t.Cleanup(func() { must(t, exec.Command("losetup", "--detach", device).Run()) })
	s := spec(v1alpha1.PoolReplica1, 1)
	s.Bricks[0].Device = "loop:" + file
	return device, s
}

func TestADiskIsFormattedOnceAndKeepsItsFiles(t *testing.T) {
	_, s := loopDisk(t)
	pool, files := glustertest.NewPool(t, s), ledger{}
	files.write(t, pool.Mount(t), 5)
	b := pool.Bricks[0]
	b.Stop()
	b.Start()
	must(t, b.Order(brick.OrderStamp))
	if report := b.Await(v1alpha1.BrickUp); report.CapacityBytes < 5<<30 || report.CapacityBytes > 6<<30 {
		t.Errorf("a disk of 6 GiB reports %d bytes", report.CapacityBytes)
	}
	files.check(t, pool.Mount(t))
}

func TestADiskThatGainsAFileSystemBeforeTheOrderIsLeftAlone(t *testing.T) {
	device, s := loopDisk(t)
	b := glustertest.NewBlankPool(t, s).Bricks[0]
	b.Start()
	b.Await(v1alpha1.BrickBlank)
	must(t, exec.Command("mkfs.xfs", "-q", "-L", "theirs", device).Run())
	if b.Order(brick.OrderStamp) == nil {
		t.Error("the order succeeded")
	}
	refused(t, b, "has a signature: xfs")
	if label, err := exec.Command("blkid", "-p", "-s", "LABEL", "-o", "value", device).Output(); err != nil || string(label) != "theirs\n" {
		t.Errorf("the disk's label is now %q (%v)", label, err)
	}
}
