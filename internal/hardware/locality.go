package hardware

import (
	"path"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// NUMANodes returns the NUMA nodes of the disks under the block device with this
// major:minor number, in rising order. It is nil unless every disk's node is known.
// It reads only sysfs, and no disk.
func (h Host) NUMANodes(number string, overrides v1alpha1.HardwareOverrides) []int32 {
	var nodes []int32
	for _, block := range h.disksUnder(number) {
		found := diskNodes(block)
		if len(overrides.Disks) > 0 {
			disk := nameplate(block, path.Base(block.path))
			if node := overrides.NUMANodeOf(disk.ID); node != nil {
				found = []int32{*node}
			}
		}
		if len(found) == 0 {
			return nil
		}
		nodes = append(nodes, found...)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// DisksUnder returns the kernel names of the whole disks that hold the block device with this major:minor number, sorted.
func (h Host) DisksUnder(number string) []string {
	var names []string
	for _, block := range h.disksUnder(number) {
		names = append(names, path.Base(block.path))
	}
	slices.Sort(names)
	return names
}

// disksUnder goes from partitions to their disks, and from dm and md devices to what they are made of.
func (h Host) disksUnder(number string) []dir {
	var disks []dir
	seen := map[string]bool{}
	for queue := []dir{dir{h.FS, "sys/dev/block"}.follow(number)}; len(queue) > 0; queue = queue[1:] {
		block := queue[0]
		if block.text("partition") != "" {
			block = block.sub("..")
		}
		if seen[block.path] || block.text("dev") == "" {
			continue
		}
		seen[block.path] = true
		slaves := block.sub("slaves")
		names := slaves.names()
		if len(names) == 0 {
			disks = append(disks, block)
		}
		for _, name := range names {
			queue = append(queue, slaves.follow(name))
		}
	}
	return disks
}

// diskNodes are the NUMA nodes of a disk's controllers, or nil unless all are known.
func diskNodes(block dir) []int32 {
	// Linux 6.15 lists the paths to one namespace, which may be fewer than its subsystem's controllers.
	var ports []dir
	paths := block.sub("multipath")
	for _, name := range paths.names() {
		ports = append(ports, paths.follow(name).sub(".."))
	}
	if len(ports) == 0 {
		ports = attachments(block)
	}
	var nodes []int32
	for _, port := range ports {
		node := numaNode(port)
		if node == nil {
			return nil
		}
		nodes = append(nodes, *node)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
