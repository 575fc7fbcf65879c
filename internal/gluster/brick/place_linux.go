package brick

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Host is a node, as a task with its process namespace sees it.
type Host struct {
	// Root is the node's own root directory.
	Root string
	// FindDisk reads a disk afresh, by its identity.
	FindDisk func(id string) (v1alpha1.Disk, error)
}

// site is a brick's root, within reach until it is closed.
type site struct {
	root, fileSystemUUID string
	close                func() error
}

// reach returns errBlank for a blank disk, and for a directory that is not there.
func (h Host) reach(place Place, write bool) (site, error) {
	switch {
	case place.DiskID != "":
		return h.mountDisk(place.DiskID, write)
	case place.Path == "":
		return site{root: Config{Dir: StorageDir}.Root(), close: func() error { return nil }}, nil
	}
	dir, err := h.open(place.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return site{}, errBlank
	} else if err != nil {
		return site{}, err
	}
	return site{root: Config{Dir: fmt.Sprintf("/proc/self/fd/%d", dir.Fd())}.Root(), close: dir.Close}, nil
}

// open follows symbolic links as the host would. A hostPath volume would make a missing directory, or wait for it.
func (h Host) open(path string) (dir *os.File, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the thread ends with its changed root
		if err = unix.Unshare(unix.CLONE_FS); err != nil {
			return
		}
		if err = unix.Chroot(h.Root); err == nil {
			dir, err = os.Open(path)
		}
	}()
	<-done
	return dir, err
}

func (h Host) mountDisk(id string, write bool) (site, error) {
	disk, err := h.FindDisk(id)
	switch {
	case err != nil:
		return site{}, fmt.Errorf("find disk %s: %w", id, err)
	case disk.Available():
		return site{}, errBlank
	case len(disk.Signatures) != 1 || disk.Signatures[0].Type != "xfs":
		return site{}, fmt.Errorf("disk %s does not hold XFS alone (%s); if it has a brick, mount it on its host at DIR/data and give DIR as the path",
			disk.Path(), strings.Join(disk.Unavailable, ", "))
	}
	dir, err := os.MkdirTemp("", "brick")
	if err != nil {
		return site{}, err
	}
	if !write {
		err = unix.Mount(disk.Path(), dir, "xfs", diskMountFlags|unix.MS_RDONLY, "")
	}
	// A file system that a server has mounted is shared with it, and so cannot be read-only.
	if write || errors.Is(err, unix.EBUSY) {
		err = unix.Mount(disk.Path(), dir, "xfs", diskMountFlags, "")
	}
	if err != nil {
		return site{}, fmt.Errorf("mount %s: %w; see the node's kernel log", disk.Path(), err)
	}
	return site{Config{Dir: dir, DiskID: id}.Root(), disk.Signatures[0].UUID, func() error { return unix.Unmount(dir, 0) }}, nil
}
