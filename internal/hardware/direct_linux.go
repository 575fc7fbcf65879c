package hardware

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// directAlignment is a multiple of every logical block size.
const directAlignment = 4096

// direct reads past the page cache, which can be stale after a write through
// another path to the disk, and which hides a disk that has died.
type direct struct{ *os.File }

// openDirect opens for reading only, so udev sees no change, and never exclusively, so no one else is refused.
func openDirect(path, number string) (Device, error) {
	// O_NONBLOCK keeps a drive from waiting for its medium.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(int(file.Fd()), &stat); err == nil {
		if stat.Mode&unix.S_IFMT != unix.S_IFBLK || fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)) != number {
			err = fmt.Errorf("%s is not block device %s", path, number)
		}
	}
	if err == nil {
		err = unix.SetNonblock(int(file.Fd()), false)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return direct{file}, nil
}

func (d direct) ReadAt(p []byte, offset int64) (int, error) {
	skip := int(offset % directAlignment)
	// A mapping is aligned, and goes back to the system at once.
	buffer, err := unix.Mmap(-1, 0, (skip+len(p)+directAlignment-1)&^(directAlignment-1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return 0, err
	}
	defer unix.Munmap(buffer) //nolint:errcheck // fails only for a range that was never mapped
	n, err := d.File.ReadAt(buffer, offset-int64(skip))
	if n >= skip+len(p) {
		// Rounding up may have reached past the end of the disk.
		return copy(p, buffer[skip:]), nil
	}
	if err == nil {
		err = io.ErrUnexpectedEOF
	}
	return 0, err
}
