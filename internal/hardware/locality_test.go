package hardware_test

import (
	"fmt"
	"path"
	"path/filepath"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/fakehost"
)

func TestNUMANodesThroughEveryKindOfStack(t *testing.T) {
	m := fakehost.New(t)
	folders := map[string]string{}
	link := func(from, to string) {
		target, _ := filepath.Rel(from, to)
		m.Link(path.Join(from, path.Base(to)), target)
	}
	// add gives a device its name as its number.
	add := func(folder string, slaves ...string) {
		name := path.Base(folder)
		folders[name] = "sys/devices/" + folder
		m.File(folders[name]+"/dev", name)
		m.File(folders[name]+"/wwid", "eui."+name)
		m.Link("sys/dev/block/"+name, "../../devices/"+folder)
		for _, slave := range slaves {
			link(folders[name]+"/slaves", folders[slave])
		}
	}
	for controller, node := range map[string]string{"near": "0", "far": "1", "vague": "-1"} {
		m.File("sys/devices/"+controller+"/numa_node", node)
	}
	add("near/host0/block/sda")
	add("far/host1/port/expander/end_device/block/sdb")
	add("far/host1/port/expander/end_device/block/sdb/sdb1")
	m.File(folders["sdb1"]+"/partition", "1")
	add("vague/virtio0/block/vda")
	add("virtual/block/loop0")
	add("virtual/block/dm-0", "sdb1")
	add("virtual/block/dm-1", "dm-0", "sdb1")
	add("virtual/block/md0", "sda", "dm-1")
	add("virtual/block/md0/md0p1")
	m.File(folders["md0p1"]+"/partition", "1")
	add("virtual/block/md1", "sda", "vda")
	const subsystem = "virtual/nvme-subsystem/nvme-subsys0"
	link("sys/devices/"+subsystem, "sys/devices/near/nvme/nvme3")
	link("sys/devices/"+subsystem, "sys/devices/far/nvme/nvme4")
	add(subsystem + "/nvme0n1")
	add(subsystem + "/nvme0n2")
	link(folders["nvme0n2"]+"/multipath", "sys/devices/far/nvme/nvme4/nvme0c4n2")

	overrides := v1alpha1.HardwareOverrides{Disks: []v1alpha1.DiskOverride{{DiskID: "eui.vda", NUMANode: 0}, {DiskID: "eui.sdb", NUMANode: 3}}}
	for name, want := range map[string]string{
		"sda":     "[sda] [0], overridden [0]",
		"sdb1":    "[sdb] [1], overridden [3]",
		"dm-1":    "[sdb] [1], overridden [3]",
		"md0p1":   "[sda sdb] [0 1], overridden [0 3]",
		"md1":     "[sda vda] [], overridden [0]",
		"loop0":   "[loop0] [], overridden []",
		"nvme0n1": "[nvme0n1] [0 1], overridden [0 1]",
		"nvme0n2": "[nvme0n2] [1], overridden [1]",
		"0:42":    "[] [], overridden []",
	} {
		got := fmt.Sprintf("%v %v, overridden %v", m.DisksUnder(name), m.NUMANodes(name, v1alpha1.HardwareOverrides{}), m.NUMANodes(name, overrides))
		if got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}
