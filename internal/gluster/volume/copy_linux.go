package volume

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const chunkSize = 128 << 10

// copyImage copies a file that nobody is writing, and makes the copy at least size bytes long.
func copyImage(from, to string, size int64) error {
	length, checkUnwritten, err := watchForWrites(from)
	if err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	// The kernel may still have pages from an earlier copy.
	if err := unix.Fadvise(int(source.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return err
	}
	if err := copyFile(source, to, os.O_TRUNC, max(size, length)); err != nil {
		return err
	}
	return checkUnwritten()
}

// watchForWrites returns an image's length, and a check that nobody has written to it since.
func watchForWrites(path string) (length int64, check func() error, err error) {
	// A write sets the time by its own node's clock, and only ever forward. From here, any clock moves it.
	if err := os.Chtimes(path, time.Time{}, time.Unix(1, 0)); err != nil {
		return 0, nil, err
	}
	before, err := Fresh(path)
	return int64(before.Size), func() error {
		after, err := Fresh(path)
		if err == nil && (after.Mtime != before.Mtime || after.Size != before.Size) {
			return fmt.Errorf("the image is %w: it was written while being copied; stop the pod that uses it", ErrInUse)
		}
		return err
	}, err
}

// copyFile leaves holes where the source has holes or zeros. ifExists is os.O_TRUNC or os.O_EXCL.
func copyFile(source *os.File, to string, ifExists int, size int64) error {
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|ifExists, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	chunk := make([]byte, min(chunkSize, size))
	for offset := int64(0); offset < size; {
		n, err := source.ReadAt(chunk, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 {
			break
		}
		if bytes.Count(chunk[:n], []byte{0}) == n {
			offset = nextData(source, offset+int64(n), size)
			continue
		}
		if _, err := target.WriteAt(chunk[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
	}
	return errors.Join(target.Truncate(size), target.Sync())
}

// nextData skips a hole. Where the pool cannot tell, it skips nothing.
func nextData(file *os.File, offset, size int64) int64 {
	next, err := file.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return size
	case err != nil:
		return offset
	}
	return max(offset, next-next%chunkSize)
}

// treeCopy reads through an os.Root, because a pod may swap a directory for a link while we walk.
type treeCopy struct {
	source *os.Root
	to     string
	// linked maps the inode of a file with several names to its copy.
	linked map[uint64]string
}

// copyTree copies a directory with its owners, modes, times, links and users' attributes.
func copyTree(from, to string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return treeCopy{source, to, map[uint64]string{}}.entry(".")
}

func (c treeCopy) entry(name string) error {
	info, err := c.source.Lstat(name)
	if err != nil {
		return err
	}
	stat, target := info.Sys().(*syscall.Stat_t), filepath.Join(c.to, name)
	if !info.IsDir() && stat.Nlink > 1 {
		if first, seen := c.linked[stat.Ino]; seen {
			return os.Link(first, target)
		}
		c.linked[stat.Ino] = target
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := c.source.Readlink(name)
		if err != nil {
			return err
		}
		return errors.Join(os.Symlink(link, target), os.Lchown(target, int(stat.Uid), int(stat.Gid)))
	case info.IsDir(), info.Mode().IsRegular():
		err = c.content(name, target, info)
	default:
		err = unix.Mknod(target, stat.Mode, int(stat.Rdev))
	}
	if err != nil {
		return err
	}
	// In this order, since a change of owner clears the set-user-ID bit.
	return errors.Join(
		os.Lchown(target, int(stat.Uid), int(stat.Gid)),
		os.Chmod(target, info.Mode()),
		os.Chtimes(target, time.Time{}, info.ModTime()),
	)
}

func (c treeCopy) content(name, target string, info fs.FileInfo) error {
	source, err := c.source.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	opened, err := source.Stat()
	switch {
	case err != nil:
	case opened.Mode().Type() != info.Mode().Type(): // a device would be one of this node's
		err = fmt.Errorf("the source is %w: %q was replaced while being copied; stop the pods that use it", ErrInUse, name)
	case info.IsDir():
		err = c.children(source, name, target)
	default:
		// A changing directory can list a name twice, and the first may have been a link to anywhere.
		err = copyFile(source, target, os.O_EXCL, info.Size())
	}
	if err != nil {
		return err
	}
	return copyAttributes(xattr.Of(source), xattr.At(target))
}

func (c treeCopy) children(dir *os.File, name, target string) error {
	children, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	if err := os.Mkdir(target, 0o700); err != nil {
		return err
	}
	for _, child := range children {
		if err := c.entry(filepath.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

func copyAttributes(from, to xattr.File) error {
	names, err := from.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "system.posix_acl_") {
			continue
		}
		value, err := from.Get(name)
		if err != nil {
			return err
		}
		if err := to.Set(name, value); err != nil {
			return err
		}
	}
	return nil
}
