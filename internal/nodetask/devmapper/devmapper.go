//go:build linux

// Package devmapper lists and removes the kernel's mappings. It asks the kernel
// itself, because cryptsetup and LVM first read the disk, which may be dead.
package devmapper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Mapping is one device of the device mapper.
type Mapping struct {
	// Kernel is the kernel's name for it, such as dm-3, which is used again after a removal.
	Kernel     string
	Name, UUID string
	// Below are the kernel names of the devices that it lies on, and Above of those that lie on it.
	Below, Above []string
}

// Get describes the mapping with a kernel name. For any other device the error is fs.ErrNotExist.
func Get(kernel string) (Mapping, error) {
	dir := filepath.Join("/sys/class/block", kernel)
	name, nameErr := os.ReadFile(dir + "/dm/name")
	uuid, uuidErr := os.ReadFile(dir + "/dm/uuid")
	below, belowErr := names(dir + "/slaves")
	above, aboveErr := names(dir + "/holders")
	return Mapping{
		Kernel: kernel, Name: strings.TrimSpace(string(name)), UUID: strings.TrimSpace(string(uuid)), Below: below, Above: above,
	}, errors.Join(nameErr, uuidErr, belowErr, aboveErr)
}

// List describes every mapping.
func List() ([]Mapping, error) {
	devices, err := names("/sys/block")
	if err != nil {
		return nil, err
	}
	var mappings []Mapping
	for _, device := range devices {
		switch m, err := Get(device); {
		case err == nil:
			mappings = append(mappings, m)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return mappings, nil
}

func names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// IsCrypt tells whether cryptsetup made the mapping.
func (m Mapping) IsCrypt() bool { return strings.HasPrefix(m.UUID, "CRYPT-") }

// IsLogicalVolume tells whether LVM made the mapping.
func (m Mapping) IsLogicalVolume() bool { return strings.HasPrefix(m.UUID, "LVM-") }

// Activates tells whether this is the mapping of the logical volume with a UUID, as LVM prints it.
func (m Mapping) Activates(volumeUUID string) bool {
	const idLength = 32
	id := strings.ReplaceAll(volumeUUID, "-", "")
	return m.IsLogicalVolume() && len(id) == idLength && strings.HasSuffix(m.UUID, id)
}

// openers counts who has the mapping open, mappings above it included.
func (m Mapping) openers() (int, error) {
	reply, err := m.control(unix.DM_DEV_STATUS)
	return int(reply.Open_count), err
}

// Remove takes the mapping away, unless it is in use, and checks that it has gone.
func (m Mapping) Remove(ctx context.Context) error {
	err := whileBusy(ctx, func() error {
		_, err := m.control(unix.DM_DEV_REMOVE)
		return err
	})
	if err != nil && !errors.Is(err, unix.ENXIO) {
		return fmt.Errorf("close %s: %w", m.Name, err)
	}
	if _, err := m.openers(); !errors.Is(err, unix.ENXIO) {
		return errors.Join(fmt.Errorf("%s is still there after it was closed", m.Name), err)
	}
	return m.removeDeviceFiles()
}

// removeDeviceFiles removes what LVM and cryptsetup make when they work without udev, and which udev therefore leaves.
func (m Mapping) removeDeviceFiles() error {
	node := filepath.Join("/dev/mapper", m.Name)
	files := []string{node}
	if m.IsLogicalVolume() {
		// The name is group-volume, with their own dashes doubled.
		group, volume, _ := strings.Cut(strings.ReplaceAll(m.Name, "--", "\x00"), "-")
		link := strings.ReplaceAll(filepath.Join("/dev", group, volume), "\x00", "-")
		if target, _ := os.Readlink(link); target == node {
			files = append(files, link)
			defer unix.Rmdir(filepath.Dir(link)) //nolint:errcheck // it stays while the group has other volumes
		}
	}
	for _, file := range files {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// control names the mapping by its UUID, which no other takes over.
func (m Mapping) control(command uintptr) (unix.DmIoctl, error) {
	control, err := os.OpenFile("/dev/mapper/control", os.O_RDWR, 0)
	if err != nil {
		return unix.DmIoctl{}, err
	}
	defer control.Close()
	message := unix.DmIoctl{Version: [3]uint32{unix.DM_VERSION_MAJOR}, Data_size: unix.SizeofDmIoctl, Data_start: unix.SizeofDmIoctl}
	copy(message.Uuid[:], m.UUID)
	//nolint:gosec // x/sys has the structure, but no wrapper for the call
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, control.Fd(), command, uintptr(unsafe.Pointer(&message))); errno != 0 {
		return message, errno
	}
	return message, nil
}

// whileBusy outlasts udev and the like, which open any device for a moment.
func whileBusy(ctx context.Context, try func() error) error {
	const attempts, pause = 20, 250 * time.Millisecond
	for attempt := 1; ; attempt++ {
		if err := try(); !errors.Is(err, unix.EBUSY) || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
