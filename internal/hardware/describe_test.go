package hardware_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/fakehost"
	"github.com/stowage-dev/stowage/test/shared"
)

type attrs = map[string]string

func scanWith(t *testing.T, scanner *hardware.Scanner, fresh bool) map[string]v1alpha1.Disk {
	t.Helper()
	list, err := scanner.Scan(t.Context(), fresh)
	if err != nil {
		t.Fatal(err)
	}
	disks := map[string]v1alpha1.Disk{}
	for _, disk := range list {
		disks[disk.Name] = disk
	}
	return disks
}

func scan(t *testing.T, m *fakehost.Machine) map[string]v1alpha1.Disk {
	t.Helper()
	return scanWith(t, hardware.NewScanner(m.Host, time.Minute), false)
}

// wantReason checks one reason against a disk, or for "" that there is none.
func wantReason(t *testing.T, disk v1alpha1.Disk, want string) {
	t.Helper()
	if got := strings.Join(disk.Unavailable, "; "); disk.Name == "" || !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("disk %q: reasons %q, want %q", disk.Name, got, want)
	}
}

func TestIdentityAndTransport(t *testing.T) {
	const pci = "pci0000:00/0000:00:01.0/"
	tests := []struct {
		folder        string
		attributes    attrs
		id, transport string
	}{
		{pci + "ata1/host0/t/block/sda", attrs{"device/wwid": "naa.5000C500A1B2C3D4"}, "naa.5000c500a1b2c3d4", "sata"},
		{pci + "host1/port-1:0/end_device-1:0/t/block/sdb", attrs{
			"device/wwid": "t10.ATA x", "device/vendor": "ATA     ", "device/model": "Big  Disk", "device/vpd_pg80": "\x00\x80\x00\x06  Z1X9junk",
		}, "serial:ATA_Big_Disk_Z1X9", "sas"},
		{pci + "usb1/1-1/host2/t/block/sdc", attrs{"device/wwid": "naa.5000000000000000", "device/vpd_pg80": "\x00\x80\xff\xff0000"}, "", "usb"},
		{"platform/host3/session1/t/block/sdd", attrs{"device/wwid": "naa.6001"}, "naa.6001", "iscsi"},
		{pci + "host4/rport-4:0-1/t/block/sde", attrs{"device/wwid": "naa.6002"}, "naa.6002", "fc"},
		{pci + "nvme/nvme0/nvme0n1", attrs{"wwid": "eui.0025385b71b07e2f"}, "eui.0025385b71b07e2f", "nvme"},
		{pci + "nvme/nvme1/nvme1n2", attrs{"wwid": "nvme.1b36-6162", "nsid": "2", "device/model": "M", "device/serial": "ab "}, "serial:M_ab_2", "nvme"},
		{"virtual/nvme-fabrics/ctl/nvme2/nvme2n1", attrs{"wwid": "uuid.12-34", "../transport": "tcp"}, "uuid.12-34", "nvmeof"},
		{pci + "virtio1/block/vda", attrs{"device/vendor": "0x1af4", "serial": "a\x1b\xffb"}, "serial:0x1af4_a\uFFFDb", "virtio"},
		{pci + "virtio2/block/vdb", attrs{"device/vendor": "0x1af4"}, "", "virtio"},
		{"virtual/block/loop0", attrs{"loop/backing_file": "/a b.img", "loop/offset": "0"}, "loop:/a b.img", "loop"},
		{"virtual/block/loop1", attrs{"loop/backing_file": "/a b.img", "loop/offset": "512"}, "loop:/a b.img@512", "loop"},
	}
	m := fakehost.New(t)
	for _, test := range tests {
		m.Attach(test.folder, test.attributes)
	}
	disks := scan(t, m)
	for _, test := range tests {
		if disk := disks[path.Base(test.folder)]; disk.ID != test.id || disk.Transport != test.transport {
			t.Errorf("%s: %q over %q, want %q over %q", test.folder, disk.ID, disk.Transport, test.id, test.transport)
		}
	}
}

func TestLinksAndLocation(t *testing.T) {
	m := fakehost.New(t)
	const controller = "pci0000:80/0000:80:01.0/0000:81:00.0"
	m.Attach("virtual/nvme-subsystem/nvme-subsys0/nvme0n1", attrs{"wwid": "eui.1"})
	m.Link("sys/devices/virtual/nvme-subsystem/nvme-subsys0/nvme0", "../../../"+controller+"/nvme/nvme0")
	m.File("sys/devices/"+controller+"/numa_node", "1\n")
	m.File("sys/bus/pci/slots/12/address", "0000:81:00\n")
	for _, link := range []string{"by-path/pci-81", "by-id/nvme-Model_1", "by-id/lvm-pv-uuid-x", "by-id/nvme-eui.1"} {
		m.Link("dev/disk/"+link, "../../nvme0n1")
	}
	m.Attach("pci0000:00/host0/0:0:1:0/block/sda", nil)
	m.Link("sys/block/sda/device", "../../../0:0:1:0")
	m.Link("sys/devices/pci0000:00/host0/0:0:1:0/enclosure_device:Slot 04", "../0:0:9:0/enclosure/0:0:9:0/Slot 04")
	m.File("sys/devices/pci0000:00/host0/0:0:9:0/enclosure/0:0:9:0/id", "0x5003\n")

	disks := scan(t, m)
	want := v1alpha1.Disk{
		Name: "nvme0n1", ID: "eui.1", SizeBytes: fakehost.DiskSize, Transport: "nvme", NUMANode: new(int32(1)), Slot: "PCIe 12",
		Links: []string{"/dev/disk/by-id/nvme-eui.1", "/dev/disk/by-id/nvme-Model_1", "/dev/disk/by-path/pci-81"},
	}
	if diff := cmp.Diff(want, disks["nvme0n1"]); diff != "" {
		t.Error(diff)
	}
	if slot := disks["sda"].Slot; slot != "enclosure 0x5003 Slot 04" {
		t.Errorf("sda is in %q", slot)
	}
}

func TestWhyUnavailable(t *testing.T) {
	sys := func(name, text string) func(*fakehost.Machine) {
		return func(m *fakehost.Machine) { m.File("sys/block/sda/"+name, text) }
	}
	mounts := func(table string) func(*fakehost.Machine) {
		return func(m *fakehost.Machine) { m.File("proc/1/mountinfo", table) }
	}
	for want, spoil := range map[string]func(*fakehost.Machine){
		"":                      func(*fakehost.Machine) {},
		"is read-only":          sys("ro", "1"),
		"is removable":          sys("removable", "1"),
		"smaller than 5.0 GiB":  sys("size", "10485759"),
		"zoned":                 sys("queue/zoned", "host-managed"),
		"marked it offline":     sys("device/state", "offline"),
		"no WWN or serial":      sys("device/wwid", ""),
		"is held by md0":        sys("holders/md0", ""),
		"is mounted at /my srv": mounts("2 1 8:16 /pod /bind rw - ext4 /dev/root rw\n1 0 8:16 / /my\\040srv rw shared:1 - ext4 /dev/root rw\n"),
		"is mounted at /home":   mounts("1 0 0:33 /@home /home rw - btrfs /dev/sda rw\n"),
		"is mounted at [SWAP]":  func(m *fakehost.Machine) { m.File("proc/swaps", "Filename Type\n/dev/sda partition 1 0 -2\n") },
		"has a signature: xfs":  func(m *fakehost.Machine) { m.Write("sda", 0, "XFSB") },
		"unrecognised data":     func(m *fakehost.Machine) { m.Write("sda", 0, "mine") },
		"label at 10.0 GiB":     func(m *fakehost.Machine) { m.Write("sda", 10<<30, "bluestore block device") },
		"cannot be read: EIO":   func(m *fakehost.Machine) { m.Fault("sda", func() error { return errors.New("EIO") }) },
		"same identity as sdb":  func(m *fakehost.Machine) { m.Attach("x/block/sdb", attrs{"device/wwid": "naa.5000sda"}) },
		"multipath": func(m *fakehost.Machine) {
			m.Attach("virtual/block/dm-0", attrs{"dm/uuid": "mpath-35000"})
			m.File("sys/block/sda/holders/dm-0", "")
		},
	} {
		m := fakehost.New(t)
		m.AttachSATA("sda")
		spoil(m)
		wantReason(t, scan(t, m)["sda"], want)
	}
}

func TestPartitionsAreReadThroughTheDisk(t *testing.T) {
	m := fakehost.New(t)
	m.Attach("x/block/sda", attrs{"sda1/partition": "1", "sda1/start": "2048", "sda1/size": "4096", "sda1/dev": "8:1"})
	m.Write("sda", 1<<20, "bluestore block device\n"+strings.Repeat("u", 36)+"\nvvllll"+strings.Repeat("\x11", 32)+"\x0a\x00\x00\x00bluefs wal")
	disk := scan(t, m)["sda"]
	wantReason(t, disk, "has partitions")
	want := []v1alpha1.OSDVolume{{UUID: "11111111-1111-1111-1111-111111111111", Role: v1alpha1.RoleWAL, Partition: "sda1"}}
	if diff := cmp.Diff(want, disk.OSDs); diff != "" {
		t.Error(diff)
	}
}

func TestOptInsAndWhatIsNoDisk(t *testing.T) {
	m := fakehost.New(t)
	m.Attach("virtual/block/rbd0", nil)
	m.File("sys/bus/rbd/devices/0/image_id", "abc\n")
	m.Attach("virtual/block/nbd0", attrs{"backend": "vol"})
	m.Attach("virtual/block/loop0", attrs{"loop/backing_file": "/a"})
	m.Attach("virtual/block/zram0", nil)
	m.Attach("virtual/block/loop1", attrs{"size": "0"})
	m.Attach("virtual/block/dm-0", nil)
	m.AttachSATA("sda")
	m.Remove("dev/sda")
	disks := scan(t, m)
	if len(disks) != 4 {
		t.Errorf("found %v", disks)
	}
	for name, disk := range disks {
		wantReason(t, disk, "--allow-devices "+strings.TrimSuffix(name, "0"))
		if m.Opens(name) > 0 {
			t.Errorf("%s was opened", name)
		}
	}
	m.Allow = hardware.OptIns
	for _, disk := range scan(t, m) {
		wantReason(t, disk, "")
	}
}

func TestFindReadsOneDiskByIdentity(t *testing.T) {
	m := fakehost.New(t)
	m.AttachSATA("sda")
	m.AttachSATA("sdb")
	m.Attach("x/block/vda", nil)
	m.WriteUnseen("sdb", 0, "XFSB")
	disk, err := m.Find("naa.5000sdb")
	if wantReason(t, disk, "xfs"); err != nil || m.Opens("sda") > 0 {
		t.Errorf("failed, or opened another disk: %v", err)
	}
	for _, id := range []string{"", "sda", "naa.5000sdz"} {
		if _, err := m.Find(id); !errors.Is(err, hardware.ErrNoDisk) {
			t.Errorf("%q: %v", id, err)
		}
	}
	m.Fault("sda", func() error { return os.ErrPermission })
	if _, err := m.Find("naa.5000sda"); !errors.Is(err, os.ErrPermission) {
		t.Errorf("an unreadable disk: %v", err)
	}
	m.File("sys/block/sda/device/wwid", "naa.5000sdb")
	if _, err := m.Find("naa.5000sdb"); err == nil {
		t.Error("a duplicated identity found a disk")
	}
}

func TestARealServersSysfs(t *testing.T) {
	text, err := os.ReadFile(shared.Path(t, "topologies/xeon-2s-disks.sysfs.json"))
	var sysfs struct{ Files, Links map[string]string }
	if err := errors.Join(err, json.Unmarshal(text, &sysfs)); err != nil {
		t.Fatal(err)
	}
	m := fakehost.New(t)
	for name, text := range sysfs.Files {
		m.File(name, text)
	}
	// The recording lacks /dev, and has most disks only under class/block.
	for name, target := range sysfs.Links {
		if path.Dir(name) == "sys/class/block" && path.Base(path.Dir(target)) == "block" {
			m.Link("sys/block/"+path.Base(name), strings.TrimPrefix(target, "../"))
			m.File("dev/"+path.Base(name), "")
		}
	}
	disks := scan(t, m)
	for name, want := range map[string]string{
		"sda":      "250059350016 bytes, rotational true, NUMA 0, 5 partitions",
		"nvme0n1":  "400088457216 bytes, rotational false, NUMA -1, 1 partitions",
		"pmem1.1s": "64360574976 bytes, rotational false, NUMA 1, 0 partitions",
	} {
		disk, numa := disks[name], int32(-1)
		if disk.NUMANode != nil {
			numa = *disk.NUMANode
		}
		if got := fmt.Sprintf("%d bytes, rotational %t, NUMA %d, %d partitions", disk.SizeBytes, disk.Rotational, numa, len(disk.Partitions)); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}
