package hardware

import (
	"path"
	"slices"
	"strings"
)

// attachments are the folders, at least one, from which the way up leads through
// the disk's controllers. Under NVMe's native multipath the disk hangs from a
// virtual subsystem, which links to them.
func attachments(block dir) []dir {
	parent := block.sub("..")
	var ports []dir
	if strings.HasPrefix(path.Base(parent.path), "nvme-subsys") {
		for _, name := range parent.names() {
			if strings.TrimRight(name, "0123456789") == "nvme" {
				ports = append(ports, parent.follow(name))
			}
		}
	}
	if len(ports) == 0 {
		return []dir{parent}
	}
	return ports
}

// buses tell the transport from a folder above the disk. The first that matches wins.
var buses = []struct{ folder, transport string }{
	{"usb", "usb"},
	{"session", "iscsi"},
	{"rport-", "fc"},
	{"end_device-", "sas"},
	{"ata", "sata"},
	{"virtio", "virtio"},
	{"mmc", "mmc"},
	{"host", "scsi"},
}

func transport(driver string, block, port dir) string {
	switch driver {
	case "loop", "rbd", "nbd", "zram", "pmem":
		return driver
	case "nvme":
		if fabric := port.text("transport"); fabric != "" && fabric != "pcie" {
			return "nvmeof"
		}
		return "nvme"
	}
	folders := strings.Split(path.Dir(block.path), "/")
	for _, bus := range buses {
		if slices.ContainsFunc(folders, func(folder string) bool { return driverOf(folder) == bus.folder }) {
			return bus.transport
		}
	}
	return ""
}

// numaNode is that of the nearest device that has one. The kernel says -1 where it does not know.
func numaNode(port dir) *int32 {
	for folder := range port.upward {
		if node, ok := folder.number("numa_node"); ok && node >= 0 {
			return new(int32(node))
		}
	}
	return nil
}

// slot is the enclosure's bay, or an NVMe drive's PCIe slot. For other disks a PCIe slot would be the controller's.
func slot(driver string, block, port dir, slots map[string]string) string {
	device := block.follow("device")
	for _, name := range device.names() {
		if bay, ok := strings.CutPrefix(name, "enclosure_device:"); ok {
			enclosure := device.follow(name).sub("..")
			id := enclosure.text("id")
			if id == "" {
				id = path.Base(enclosure.path)
			}
			return printable("enclosure "+id+" "+bay, maxText)
		}
	}
	if driver != "nvme" {
		return ""
	}
	for folder := range port.upward {
		if address, _, ok := strings.Cut(path.Base(folder.path), "."); ok && slots[address] != "" {
			return "PCIe " + slots[address]
		}
	}
	return ""
}
