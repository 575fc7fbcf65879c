//go:build guest && linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// switchNUMADrives binds or unbinds their controllers. Other tests run without them, since ceph-volume reads every disk.
func switchNUMADrives(verb string) (err error) {
	for _, bus := range []string{"41", "42", "81", "82"} {
		err = errors.Join(err, os.WriteFile("/sys/bus/pci/drivers/nvme/"+verb, []byte("0000:"+bus+":00.0"), 0))
	}
	return err
}

// plugNUMADrives returns them by serial number.
func plugNUMADrives(t *testing.T) map[string]v1alpha1.Disk {
	t.Helper()
	must(t, switchNUMADrives("bind"))
	t.Cleanup(func() { must(t, switchNUMADrives("unbind")) })
	scanner := hardware.NewScanner(hardware.Local(nil), time.Minute)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		// The driver takes up the disks, and each path, in the background.
		paths, _ := filepath.Glob("/sys/class/block/nvme*c*n*")
		disks, err := scanner.Scan(t.Context(), false)
		must(t, err)
		drives := map[string]v1alpha1.Disk{}
		for _, disk := range disks {
			if numaDrives()[disk.Serial] != "" {
				drives[disk.Serial] = disk
			}
		}
		if len(drives) == len(numaDrives()) && len(paths) >= 2 {
			return drives
		}
	}
	t.Fatal("the drives did not appear:\n" + sh(t, `ls -l /sys/class/block/ /sys/class/nvme/`))
	return nil
}

func numberOf(t *testing.T, device string) string {
	t.Helper()
	var stat unix.Stat_t
	must(t, unix.Stat(device, &stat))
	return fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev))
}

func TestNVMeUnderLVMAndCryptResolvesToItsNUMANode(t *testing.T) {
	host, drives := hardware.Local(nil), plugNUMADrives(t)
	topology, err := host.Topology(v1alpha1.HardwareOverrides{})
	must(t, err)
	if nodes := hardware.NUMANodesOf(topology, hardware.CPUs(topology.Cores...)); !slices.Equal(nodes, []int32{0, 1}) || topology.Cores[1].Socket != 1 {
		t.Fatalf("topology: %+v", topology)
	}
	first, second, both := drives["numa0"], drives["numa1"], drives["both"]
	if first.NUMANode == nil || *first.NUMANode != 0 || second.NUMANode == nil || *second.NUMANode != 1 || both.NUMANode != nil {
		t.Errorf("the agent would publish %+v", drives)
	}
	partition := second.Path() + "p1"
	t.Cleanup(func() {
		sh(t, `for name in numa-crypt numa-on0 numa-on1 numa-across; do dmsetup remove --retry "$name" || true; done`)
	})
	sh(t, `sgdisk -n 1:0:+1G "$2"; vgcreate -qq numa "$1" "$3"
		lvcreate -qq -y -L 32M -n on0 numa "$1"; lvcreate -qq -y -L 32M -n on1 numa "$3"; lvcreate -qq -y -L 32M -i 2 -n across numa`,
		first.Path(), second.Path(), partition)
	onSecond := encrypt(t, "/dev/numa/on1", "numa-crypt")
	for device, want := range map[string][]int32{
		first.Path(): {0}, "/dev/numa/on0": {0},
		partition: {1}, "/dev/numa/on1": {1}, onSecond: {1},
		"/dev/numa/across": {0, 1}, both.Path(): {0, 1},
	} {
		if got := host.NUMANodes(numberOf(t, device), v1alpha1.HardwareOverrides{}); !slices.Equal(got, want) {
			t.Errorf("%s is on NUMA nodes %v, want %v", device, got, want)
		}
	}
	if got := strings.Join(host.DisksUnder(numberOf(t, onSecond)), ","); got != second.Name {
		t.Errorf("%s lies on %s, want %s", onSecond, got, second.Name)
	}
	moved := v1alpha1.HardwareOverrides{Disks: []v1alpha1.DiskOverride{{DiskID: second.ID, NUMANode: 0}}}
	if got := host.NUMANodes(numberOf(t, onSecond), moved); !slices.Equal(got, []int32{0}) {
		t.Errorf("with an override %s is on %v", onSecond, got)
	}
}
