package hardware

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const maxPartitions, maxHolders = 256, 256

// blockDevice is what the kernel says of a disk.
type blockDevice struct {
	disk v1alpha1.Disk
	// number is major:minor.
	number string
	// sequence changes with the medium, even when the name and number stay.
	sequence string
	// starts are the partitions' offsets in bytes.
	starts map[string]int64
	// state is the driver's word for a disk that takes no commands.
	state string

	readOnly, removable, multipath, zoned bool
}

// describe reads sysfs. It reports false for what is no disk: an empty slot of
// a virtual driver, an optical drive, or a device stacked on others.
func (h Host) describe(name string, around *surroundings) (blockDevice, bool) {
	block := dir{h.FS, "sys/block"}.follow(name)
	driver := driverOf(name)
	size := block.sectors("size")
	if slices.Contains([]string{"dm-", "md", "bcache", "drbd", "sr", "fd", "ram"}, driver) ||
		size == 0 && strings.Contains(block.path, "/virtual/block/") {
		return blockDevice{}, false
	}
	device := blockDevice{
		disk:      nameplate(block, name),
		number:    block.text("dev"),
		sequence:  block.text("diskseq"),
		starts:    map[string]int64{},
		readOnly:  block.flag("ro"),
		removable: block.flag("removable"),
		zoned:     block.text("queue/zoned") == "host-managed",
	}
	if state := block.text("device/state"); slices.Contains([]string{"offline", "transport-offline", "dead"}, state) {
		device.state = state
	}
	port := attachments(block)[0]
	device.disk.Links, device.disk.Contents = around.links[name], usage(block, name, around)
	device.disk.SizeBytes, device.disk.Rotational = size, block.flag("queue/rotational")
	device.disk.Transport = transport(driver, block, port)
	if nodes := diskNodes(block); len(nodes) == 1 {
		device.disk.NUMANode = &nodes[0]
	}
	device.disk.Slot = slot(driver, block, port, around.slots)
	device.multipath = slices.ContainsFunc(device.disk.Holders, func(holder string) bool {
		return strings.HasPrefix(dir{h.FS, "sys/block"}.text(holder+"/dm/uuid"), "mpath-")
	})
	device.addPartitions(block, around)
	return device, true
}

// nameplate is a disk's identity, and what that is made from.
func nameplate(block dir, name string) v1alpha1.Disk {
	disk := v1alpha1.Disk{Name: name, Vendor: block.text("device/vendor"), Model: block.text("device/model"), Serial: serial(block)}
	disk.ID = identity(block, &disk)
	return disk
}

// driverOf is a kernel name up to its first digit.
func driverOf(name string) string {
	if at := strings.IndexAny(name, "0123456789"); at >= 0 {
		return name[:at]
	}
	return name
}

func (d *blockDevice) addPartitions(block dir, around *surroundings) {
	names := slices.DeleteFunc(block.names(), func(name string) bool {
		return !strings.HasPrefix(name, d.disk.Name) || block.text(name+"/partition") == ""
	})
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), maxPartitions)] {
		partition := block.sub(name)
		d.starts[name] = partition.sectors("start")
		d.disk.Partitions = append(d.disk.Partitions, v1alpha1.Partition{
			Name:      name,
			SizeBytes: partition.sectors("size"),
			Contents:  usage(partition, name, around),
		})
	}
}

func usage(block dir, name string, around *surroundings) v1alpha1.Contents {
	contents := v1alpha1.Contents{Mounts: around.mountPoints(name, block.text("dev"))}
	if holders := block.sub("holders").names(); len(holders) > 0 {
		contents.Holders = holders[:min(len(holders), maxHolders)]
	}
	return contents
}
