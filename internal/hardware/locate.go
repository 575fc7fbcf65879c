package hardware

import (
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Locate describes the one disk with this identity from sysfs alone, so it also
// finds a disk that cannot be read. The result says nothing of what the disk holds.
func (h Host) Locate(id string) (v1alpha1.Disk, error) {
	device, err := h.locate(id)
	return device.disk, err
}

func (h Host) locate(id string) (blockDevice, error) {
	around, err := h.survey()
	if err != nil {
		return blockDevice{}, err
	}
	var matches []blockDevice
	for _, name := range around.names {
		if device, ok := h.describe(name, around); ok && id != "" && device.disk.ID == id {
			matches = append(matches, device)
		}
	}
	switch len(matches) {
	case 0:
		return blockDevice{}, fmt.Errorf("disk %q: %w", id, ErrNoDisk)
	case 1:
		return matches[0], nil
	default:
		return blockDevice{}, fmt.Errorf("%s and %s both have the identity %q, so it names neither", matches[0].disk.Path(), matches[1].disk.Path(), id)
	}
}
