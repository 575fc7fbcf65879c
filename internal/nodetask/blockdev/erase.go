//go:build linux

package blockdev

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/hardware/signature"
)

const (
	mib = 1 << 20
	// headSize covers LVM's metadata and, after it, the 16 MiB of a LUKS2 header with its keys.
	headSize = 20 * mib
	// windowSize takes in a label, and the same label of a logical volume that starts 1 MiB into the device.
	windowSize = 2 * mib
)

// Erase erases a device that is not in use.
func Erase(name string) error {
	device, err := Open(name)
	if err != nil {
		return err
	}
	return errors.Join(device.Erase(), device.Close())
}

// Erase zeroes every label of the device and its partitions, and reads the device back.
func (d *Device) Erase() error {
	starts, err := filepath.Glob(filepath.Join("/sys/class/block", d.name, "*", "start"))
	if err != nil {
		return err
	}
	// A partition's labels would come back with any new table that has the same layout.
	for _, file := range starts {
		partition := filepath.Base(filepath.Dir(file))
		start, startErr := bytesOf(partition, "start")
		size, sizeErr := bytesOf(partition, "size")
		if err := errors.Join(startErr, sizeErr); err != nil {
			return err
		}
		if err := zeroLabels(d.file, start, size); err != nil {
			return fmt.Errorf("erase %s: %w", Path(partition), err)
		}
	}
	size, err := bytesOf(d.name, "size")
	if err != nil {
		return err
	}
	if err := zeroLabels(d.file, 0, size); err != nil {
		return fmt.Errorf("erase %s: %w", Path(d.name), err)
	}
	if len(starts) > 0 {
		if err := unix.IoctlSetInt(int(d.file.Fd()), unix.BLKRRPART, 0); err != nil {
			return fmt.Errorf("make the kernel forget the partitions of %s: %w", Path(d.name), err)
		}
	}
	return d.readBack()
}

// readBack is there because a failing disk can take a write and lose it.
func (d *Device) readBack() error {
	found, err := Probe(d.name)
	if err != nil {
		return fmt.Errorf("read %s back: %w", Path(d.name), err)
	}
	if len(found.Signatures) > 0 {
		left := found.Signatures[0]
		return fmt.Errorf("%s took the writes, but still has a %s label at byte %d; do not trust the disk", Path(d.name), left.Type, left.Offset)
	}
	return nil
}

type medium interface {
	io.ReaderAt
	io.WriterAt
	Sync() error
}

// zeroLabels begins with the first block. Whenever it is cut off, the extent
// then shows some of its old signatures and no new one, and a second run accepts it.
func zeroLabels(device medium, start, size int64) error {
	found, err := signature.Probe(io.NewSectionReader(device, start, size), size)
	if err != nil {
		return err
	}
	zeros := make([]byte, headSize)
	zero := func(offset, length int64) error {
		if length = min(length, size-offset); length <= 0 {
			return nil
		}
		if _, err := device.WriteAt(zeros[:length], start+offset); err != nil {
			return err
		}
		return device.Sync()
	}
	if err := zero(0, headSize); err != nil {
		return err
	}
	offsets := append([]int64{max(0, size-mib)}, signature.BlueStoreOffsets...)
	for _, s := range found.Signatures {
		offsets = append(offsets, s.Offset)
	}
	for _, offset := range offsets {
		if offset &^= mib - 1; offset+windowSize > headSize {
			if err := zero(offset, windowSize); err != nil {
				return err
			}
		}
	}
	return nil
}
