package hardware

import (
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
)

// contents is what reading a disk found, by kernel name of the disk or partition.
type contents map[string]signature.Found

// extent is a disk or one of its partitions.
type extent struct {
	name        string
	start, size int64
	mounted     bool
}

// extents lets partitions be read through the disk, as they may have no device file.
func (d blockDevice) extents() []extent {
	extents := []extent{{d.disk.Name, 0, d.disk.SizeBytes, len(d.disk.Mounts) > 0}}
	for _, p := range d.disk.Partitions {
		if start := d.starts[p.Name]; start > 0 && start < d.disk.SizeBytes {
			extents = append(extents, extent{p.Name, start, min(p.SizeBytes, d.disk.SizeBytes-start), len(p.Mounts) > 0})
		}
	}
	return extents
}

// visit opens the disk and hands each extent to use.
func (h Host) visit(device blockDevice, use func(extent, *io.SectionReader) error) error {
	if device.state != "" {
		return fmt.Errorf("the kernel has marked it %s", device.state)
	}
	file, err := h.Open(device.disk.Path(), device.number)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, e := range device.extents() {
		if err := use(e, io.NewSectionReader(file, e.start, e.size)); err != nil {
			return err
		}
	}
	return nil
}

func (h Host) read(device blockDevice) (contents, error) {
	found := contents{}
	err := h.visit(device, func(e extent, r *io.SectionReader) (err error) {
		found[e.name], err = signature.Probe(r, e.size)
		return err
	})
	return found, err
}

// peek sums the start of each unmounted extent: one read each, which shows nearly every format, wipe and change to LVM.
func (h Host) peek(device blockDevice) (sum uint32, err error) {
	err = h.visit(device, func(e extent, r *io.SectionReader) error {
		if e.mounted || e.size == 0 {
			return nil
		}
		head := make([]byte, min(e.size, signature.HeadSize))
		_, err := io.ReadFull(r, head)
		sum = crc32.Update(sum, crc32.IEEETable, head)
		return err
	})
	return sum, err
}

// fill returns the disk with its signatures and OSDs.
func (c contents) fill(described *v1alpha1.Disk) v1alpha1.Disk {
	const maxOSDs = 256
	disk := *described.DeepCopy()
	disk.Signatures = c[disk.Name].Signatures
	disk.OSDs = append(disk.OSDs, c[disk.Name].OSDs...)
	for i := range disk.Partitions {
		partition := &disk.Partitions[i]
		partition.Signatures = c[partition.Name].Signatures
		for _, osd := range c[partition.Name].OSDs {
			osd.Partition = partition.Name
			disk.OSDs = append(disk.OSDs, osd)
		}
	}
	disk.OSDs = disk.OSDs[:min(len(disk.OSDs), maxOSDs)]
	return disk
}

// recalled undoes fill for the one earlier disk of the same identity, whose kernel name may have been another.
func recalled(earlier []v1alpha1.Disk, disk *v1alpha1.Disk) contents {
	same := slices.DeleteFunc(slices.Clone(earlier), func(d v1alpha1.Disk) bool { return d.ID == "" || d.ID != disk.ID })
	if len(same) != 1 {
		return nil
	}
	was := same[0].DeepCopy()
	renamed := func(partition string) string { return disk.Name + strings.TrimPrefix(partition, was.Name) }
	found := contents{disk.Name: {Signatures: was.Signatures}}
	for _, partition := range was.Partitions {
		found[renamed(partition.Name)] = signature.Found{Signatures: partition.Signatures}
	}
	for _, osd := range was.OSDs {
		name := renamed(osd.Partition)
		found[name] = signature.Found{Signatures: found[name].Signatures, OSDs: append(found[name].OSDs, osd)}
	}
	return found
}
