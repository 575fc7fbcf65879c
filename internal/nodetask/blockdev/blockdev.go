//go:build linux

// Package blockdev reads and erases the labels of one block device: a disk, a
// partition or a mapping. Devices go by their kernel names.
package blockdev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
)

// Path is the device file of a kernel name.
func Path(name string) string { return "/dev/" + strings.ReplaceAll(name, "!", "/") }

func attribute(name, file string) (string, error) {
	text, err := os.ReadFile(filepath.Join("/sys/class/block", name, file))
	return strings.TrimSpace(string(text)), err
}

// bytesOf reads an attribute that counts sectors of 512 bytes.
func bytesOf(name, file string) (int64, error) {
	text, err := attribute(name, file)
	if err != nil {
		return 0, err
	}
	sectors, err := strconv.ParseInt(text, 10, 64)
	return sectors * 512, err
}

// Probe reads a device's labels, past every cache.
func Probe(name string) (signature.Found, error) {
	number, numberErr := attribute(name, "dev")
	size, sizeErr := bytesOf(name, "size")
	if err := errors.Join(numberErr, sizeErr); err != nil {
		return signature.Found{}, err
	}
	device, err := hardware.Local(nil).Open(Path(name), number)
	if err != nil {
		return signature.Found{}, err
	}
	defer device.Close()
	return signature.Probe(device, size)
}

// A Device is open exclusively. Until it is closed, nothing can mount it, stack on it or run an OSD on it.
type Device struct {
	name string
	file *os.File
}

// Open fails if the device is in use.
func Open(name string) (*Device, error) { return open(name, os.O_RDWR) }

// CheckIdle fails if the device is in use. It opens for reading, so udev sees no change.
func CheckIdle(name string) error {
	device, err := open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	return device.Close()
}

func open(name string, access int) (*Device, error) {
	number, err := attribute(name, "dev")
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(Path(name), access|unix.O_EXCL, 0)
	if errors.Is(err, unix.EBUSY) {
		return nil, fmt.Errorf("%s is in use; stop what has it open or mounted, such as an OSD that still runs", Path(name))
	}
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(file.Fd()), &stat)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFBLK || fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)) != number {
		return nil, errors.Join(fmt.Errorf("%s is not block device %s", Path(name), number), err, file.Close())
	}
	return &Device{name, file}, nil
}

// Close gives the device up.
func (d *Device) Close() error { return d.file.Close() }

// LockNode waits until no other task is changing this node's disks. It locks the
// folder /dev, which every task has from the host; a killed task lets go by itself.
func LockNode(ctx context.Context) (unlock func() error, err error) {
	dev, err := os.Open("/dev")
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(dev.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return dev.Close, nil
		}
		if errors.Is(err, unix.EWOULDBLOCK) {
			select {
			case <-time.After(200 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, errors.Join(fmt.Errorf("wait for another task on this node: %w", err), dev.Close())
	}
}
