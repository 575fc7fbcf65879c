package spread

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// glustersOwn matches the attributes in which the sets rightly differ.
var glustersOwn = regexp.MustCompile(`^(glusterfs\.|trusted\.(glusterfs|gfid|pgfid|gfs|afr|ec|distribute|io-stats))`)

// directory is held open, so that a user who swaps it for a symbolic link leads the walk nowhere.
type directory struct {
	*os.File
	// copies are the same directory on each set, by its number.
	copies map[int]*os.File
	// path starts at the root of the pool.
	path string
	// loan is that of the volume which the directory is in, if that has a quota.
	loan *loan
}

func openRoot(root string, sets map[int]string) (dir directory, err error) {
	dir.copies = map[int]*os.File{}
	if dir.File, err = os.Open(root); err != nil {
		return dir, err
	}
	for set, point := range sets {
		if dir.copies[set], err = os.Open(point); err != nil {
			dir.close()
			return dir, err
		}
	}
	return dir, nil
}

// open makes Gluster copy a subdirectory to the sets that lack it, and fails unless it did.
func (d directory) open(name string) (dir directory, err error) {
	dir = directory{copies: map[int]*os.File{}, path: filepath.Join(d.path, name), loan: d.loan}
	if dir.File, err = openIn(d.File, name, "/"+dir.path); err != nil {
		return dir, err
	}
	for set, parent := range d.copies {
		if dir.copies[set], err = openIn(parent, name, "/"+dir.path); err != nil {
			dir.close()
			return dir, fmt.Errorf("on set %d: %w", set, err)
		}
	}
	return dir, nil
}

// openIn opens a subdirectory, which errors call shown.
func openIn(parent *os.File, name, shown string) (*os.File, error) {
	fd, err := unix.Openat(int(parent.Fd()), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: shown, Err: err}
	}
	return os.NewFile(uintptr(fd), shown), nil
}

// close ignores errors, since nothing was written.
func (d directory) close() {
	_ = d.Close()
	for _, file := range d.copies {
		_ = file.Close()
	}
}

// at is a path to an entry that does not depend on the names above it, nor grow with them.
func (d directory) at(name string) string { return fmt.Sprintf("/proc/self/fd/%d/%s", d.Fd(), name) }

// shareAttributes gives each set the extended attributes that another has. Gluster leaves them
// behind if the directory was made in a pool of one set, and a volume's record is among them.
func (d directory) shareAttributes() error {
	names := map[*os.File][]string{}
	for _, file := range d.copies {
		all, err := xattr.Of(file).Names()
		if err != nil {
			return err
		}
		names[file] = slices.DeleteFunc(all, glustersOwn.MatchString)
	}
	for from, has := range names {
		for _, name := range has {
			for to := range names {
				if slices.Contains(names[to], name) {
					continue
				}
				if err := copyAttribute(from, to, name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// copyAttribute only creates, so a value that is written meanwhile wins.
func copyAttribute(from, to *os.File, name string) error {
	value, err := xattr.Of(from).Get(name)
	if err == nil {
		err = xattr.Of(to).Create(name, value)
	}
	if xattr.Unset(err) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// dropStalePointers looks up each pointer on the sets that stay, which has Gluster remove
// those to deleted files. A pool of one set would show them to its users, as empty files.
func (d directory) dropStalePointers(leaving int) error {
	for set, file := range d.copies {
		if set == leaving {
			continue
		}
		if err := eachEntry(file, func(entry fs.DirEntry) error {
			var stat unix.Stat_t
			if unix.Fstatat(int(file.Fd()), entry.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode == pointerMode {
				_ = unix.Lstat(d.at(entry.Name()), &stat) // it fails for the ones that it removes
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
