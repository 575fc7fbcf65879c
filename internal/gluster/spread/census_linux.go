package spread

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	layoutAttribute  = "trusted.glusterfs.dht"
	pointerAttribute = "trusted.glusterfs.dht.linkto"
)

// Count takes the census of a brick's own directory, from one shard on, until the time is up.
// It goes by the handles that Gluster keeps of all files, since a rename could hide one from a walk by name.
func Count(root string, from int, until time.Time) (Census, error) {
	handles := filepath.Join(root, brick.MetaDir)
	// A directory that is no brick, or no longer mounted, must not pass for an empty one.
	if _, err := os.Lstat(brick.HandlePath(root, brick.RootGFID)); err != nil {
		return Census{}, fmt.Errorf("%s is not a brick: %w", root, err)
	}
	census := Census{Next: from}
	for census.Next < Shards {
		shard := filepath.Join(handles, fmt.Sprintf("%02x", census.Next))
		if err := eachPath(shard, func(dir string) error { return eachPath(dir, census.add) }); err != nil {
			return Census{}, err
		}
		if census.Next++; census.Next < Shards && time.Now().After(until) {
			return census, nil
		}
	}
	err := eachPath(filepath.Join(handles, "unlink"), func(string) error { census.Unlinked++; return nil })
	return census, err
}

func eachPath(dir string, visit func(path string) error) error {
	file, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return eachEntry(file, func(entry fs.DirEntry) error { return visit(filepath.Join(dir, entry.Name())) })
}

func (c *Census) add(handle string) error {
	var stat unix.Stat_t
	switch err := unix.Lstat(handle, &stat); {
	case errors.Is(err, unix.ENOENT):
	case err != nil:
		return &fs.PathError{Op: "stat", Path: handle, Err: err}
	case stat.Nlink == 1:
		// A file's handle is one more hard link, so this is a directory's, or has lost its file.
		if stat.Mode&unix.S_IFMT == unix.S_IFLNK && places(handle) {
			c.Placing++
		}
	case !isPointer(handle, &stat):
		c.Files++
		c.Bytes += stat.Blocks * 512
	}
	return nil
}

// places tells whether a directory has a range of names on this brick. One that
// cannot be read does no harm: a client mends a layout in which a range is missing.
func places(handle string) bool {
	layout, _ := xattr.At(handle).Get(layoutAttribute)
	return len(layout) == 16 && binary.BigEndian.Uint32(layout[8:]) != binary.BigEndian.Uint32(layout[12:])
}

func isPointer(handle string, stat *unix.Stat_t) bool {
	if stat.Mode != pointerMode {
		return false
	}
	_, err := xattr.NoFollow(handle).Get(pointerAttribute)
	return err == nil
}
