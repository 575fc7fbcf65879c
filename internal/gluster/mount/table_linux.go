package mount

import (
	"errors"
	"io/fs"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Table maps each mount point to the device of its uppermost mount. A stat would block on a silent pool.
type Table map[string]uint64

// ReadTable reads the mounts of this process.
func ReadTable() (Table, error) {
	mounts, err := mountinfo.GetMounts(nil)
	table := make(Table, len(mounts))
	for _, mount := range mounts {
		table[mount.Mountpoint] = unix.Mkdev(uint32(mount.Major), uint32(mount.Minor))
	}
	return table, err
}

// Has tells whether something is mounted at a path.
func (t Table) Has(path string) bool {
	_, mounted := t[path]
	return mounted
}

// Detach removes every mount at a path, without waiting for its users or its pool.
func Detach(path string) error { return unmountAll(path, unix.MNT_DETACH) }

// Unmount removes every mount at a path, and returns once a file system has been written out.
func Unmount(path string) error { return unmountAll(path, 0) }

func unmountAll(path string, flags int) error {
	for {
		switch err := unix.Unmount(path, flags|unix.UMOUNT_NOFOLLOW); {
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT):
			return nil
		case err != nil:
			return &fs.PathError{Op: "unmount", Path: path, Err: err}
		}
	}
}
