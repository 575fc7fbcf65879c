//go:build guest && linux

package guest

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/hardware/smart"
)

// plugSATADisk loads its driver, which the other tests run without.
func plugSATADisk(t *testing.T) v1alpha1.Disk {
	t.Helper()
	sh(t, `for module; do insmod "/guest/$module.ko.xz"; done`, sataModules...)
	scanner := hardware.NewScanner(hardware.Local(nil), time.Minute)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		disks, err := scanner.Scan(t.Context(), false)
		must(t, err)
		for _, disk := range disks {
			if disk.Transport == "sata" && disk.SizeBytes > 0 {
				t.Cleanup(func() { must(t, os.WriteFile(deleteFile(disk.Path()), []byte("1"), 0)) })
				return disk
			}
		}
	}
	t.Fatal("the SATA disk did not appear:\n" + sh(t, `ls -l /sys/class/block/`))
	return v1alpha1.Disk{}
}

// askHealth also checks that the disk was not opened for writing, upon which udev would reread its partitions.
func askHealth(t *testing.T, disk v1alpha1.Disk) (v1alpha1.DiskHealth, error) {
	t.Helper()
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(events)
	_, err = unix.InotifyAddWatch(events, disk.Path(), unix.IN_CLOSE_WRITE)
	must(t, err)
	health, err := smart.Read(t.Context(), &disk)
	if _, err := unix.Read(events, make([]byte, 4096)); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("%s was opened for writing (%v)", disk.Path(), err)
	}
	return health, err
}

func TestDisksTellTheirHealth(t *testing.T) {
	drives := plugNUMADrives(t)
	for _, c := range []struct {
		disk v1alpha1.Disk
		want v1alpha1.DiskHealth
	}{
		{drives["numa0"], v1alpha1.DiskHealth{State: v1alpha1.DiskGood, WearPercent: new(int32(0))}},
		{drives["both"], v1alpha1.DiskHealth{State: v1alpha1.DiskGood, WearPercent: new(int32(0))}},
		{drives["numa1"], v1alpha1.DiskHealth{State: v1alpha1.DiskFail, WearPercent: new(int32(0)), Reasons: []string{"its reliability is degraded"}}},
		{plugSATADisk(t), v1alpha1.DiskHealth{State: v1alpha1.DiskGood}},
	} {
		got, err := askHealth(t, c.disk)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil || !smart.Speaks(&c.disk) {
			t.Errorf("%s on %s: %v (-want +got)\n%s", c.disk.Path(), c.disk.Transport, err, diff)
		}
	}
	if got, err := askHealth(t, newDisk(t).look(t)); err == nil || !strings.Contains(err.Error(), "has no SMART") {
		t.Errorf("a SCSI disk without SMART is %+v: %v", got, err)
	}
}
