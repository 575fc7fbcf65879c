package spread

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	// movingFlags are the two mode bits with which Gluster flags a file that is moving.
	movingFlags = unix.S_ISGID | unix.S_ISVTX
	pointerMode = unix.S_IFREG | unix.S_ISVTX
)

// held is one set's entry of some name, held so that a rename cannot swap it.
type held struct {
	fd int
	unix.Stat_t
}

func hold(dir *os.File, name string) (entry held, err error) {
	if entry.fd, err = unix.Openat(int(dir.Fd()), name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return entry, err
	}
	if err = unix.Fstat(entry.fd, &entry.Stat_t); err != nil {
		entry.close()
	}
	return entry, err
}

func (h held) close()        { _ = unix.Close(h.fd) }
func (h held) path() string  { return fmt.Sprintf("/proc/self/fd/%d", h.fd) }
func (h held) flagged() bool { return h.Mode&(unix.S_IFMT|movingFlags) == unix.S_IFREG|movingFlags }
func (h held) unflag() error { return unix.Chmod(h.path(), h.Mode&^(unix.S_IFMT|movingFlags)) }

// abandonMove undoes what a killed move left of a file on a set. Clients would go on
// passing its writes to the half copy, which also takes room.
func (d directory) abandonMove(name string, set int) error {
	file, err := hold(d.copies[set], name)
	if err != nil {
		return err
	}
	defer file.close()
	if !file.flagged() {
		return nil
	}
	if _, err := xattr.At(file.path()).Get(pointerAttribute); xattr.Unset(err) {
		return nil
	} else if err != nil {
		return err
	}
	// A mover that still lives has the file open, and relies on the flags.
	if err := checkClosed(d.at(name)); err != nil {
		return err
	}
	for other, dir := range d.copies {
		if other == set {
			continue
		}
		// Two whole copies stay alike only while the flags are there.
		if whole, err := emptyHalfCopy(dir, name, file.Ino); whole || err != nil {
			return err
		}
	}
	if err := file.unflag(); err != nil {
		return err
	}
	return unix.Removexattr(file.path(), pointerAttribute)
}

// emptyHalfCopy leaves a plain pointer of a copy that is not whole.
func emptyHalfCopy(dir *os.File, name string, inode uint64) (whole bool, err error) {
	entry, err := hold(dir, name)
	if gone(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer entry.close()
	if entry.Ino != inode || entry.Mode != pointerMode {
		return entry.Ino == inode, nil
	}
	return false, unix.Truncate(entry.path(), 0)
}

// unflag follows a move. Gluster takes flags that it found for the file's own, and keeps them.
func (d directory) unflag(name string, set int) error {
	file, err := hold(d.copies[set], name)
	if err != nil {
		return err
	}
	defer file.close()
	if !file.flagged() {
		return nil
	}
	return file.unflag()
}
