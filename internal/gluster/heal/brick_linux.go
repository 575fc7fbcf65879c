package heal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// listPatience bounds the search for split brains in a long backlog.
const listPatience = 12 * time.Second

// Brick is the one in whose pod we run.
type Brick struct{ brick.Local }

// List reads the backlog of the brick's set. It takes glfsheal's plain
// output, since one control character in a name empties the XML.
func (b Brick) List(ctx context.Context) (Backlog, error) {
	listing, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	cmd, err := b.Glfsheal(listing)
	if err != nil {
		return Backlog{}, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return Backlog{}, err
	}
	if err := cmd.Start(); err != nil {
		return Backlog{}, err
	}
	backlog, err := ReadBacklog(output)
	if err = errors.Join(err, cmd.Wait()); err != nil && listing.Err() != nil && len(backlog.Files) > 0 {
		backlog.More = true
	} else if err != nil {
		return Backlog{}, fmt.Errorf("glfsheal: %w", err)
	}
	return backlog, nil
}

// Copy describes the brick's own copy of a file, and is nil if it has none.
func (b Brick) Copy(file File) (*v1alpha1.FileCopy, error) {
	path := filepath.Join(b.Root(), filepath.Clean("/"+file.Path))
	if file.Path == "" {
		id, err := uuid.Parse(file.GFID)
		if err != nil {
			return nil, err
		}
		path = brick.HandlePath(b.Root(), id.String())
	} else if !inPool(b.Root(), file.Path) {
		return nil, nil
	}
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	gfid, err := xattr.NoFollow(path).Get(brick.GFIDAttribute)
	if err != nil {
		return nil, err
	}
	id, err := uuid.FromBytes(gfid)
	if err != nil {
		return nil, &fs.PathError{Op: "identify", Path: path, Err: err}
	}
	index, size := b.Stamp.Index, b.Stamp.SetSize
	own := &v1alpha1.FileCopy{
		Brick: int32(index), GFID: id.String(), Directory: stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		Arbiter: b.Stamp.Type == v1alpha1.PoolArbiter && index%size == size-1, SizeBytes: stat.Size,
		Modified: metav1.NewMicroTime(time.Unix(stat.Mtim.Unix()).Truncate(time.Microsecond)),
		Access:   fmt.Sprintf("%04o %d:%d", stat.Mode&^unix.S_IFMT, stat.Uid, stat.Gid),
	}
	for other := index - index%size; other < index-index%size+size; other++ {
		if counts, _ := xattr.NoFollow(path).Get(brick.BlameAttribute(b.Stamp.Pool, other)); brick.Blames(counts) {
			own.Blames = append(own.Blames, int32(other))
		}
	}
	return own, nil
}

// inPool is false for a path that no file of a pool can have. A crafted name can put one into the
// backlog, and it must neither lead out of the brick through a link nor fail the whole listing.
func inPool(root, path string) bool {
	at := root
	for name := range strings.SplitSeq(filepath.Clean("/" + path)[1:], "/") {
		if info, err := os.Lstat(at); at != root && err == nil && !info.IsDir() {
			return false
		}
		if at = filepath.Join(at, name); len(name) > unix.NAME_MAX || len(at) >= unix.PathMax || strings.Contains(name, "\x00") {
			return false
		}
	}
	return !strings.HasPrefix(at, filepath.Join(root, brick.MetaDir))
}

// Keep overwrites the other copies of a file in split brain with this brick's. Gluster
// refuses any other file, and then says why.
func (b Brick) Keep(ctx context.Context, file File) (refusal string, err error) {
	address, err := b.Address()
	if err != nil {
		return "", err
	}
	target := filepath.Clean("/" + file.Path) // never one of glfsheal's options
	if file.Path == "" {
		target = "gfid:" + file.GFID
	}
	cmd, err := b.Glfsheal(ctx, string(SourceBrick), address, target)
	if err != nil {
		return "", err
	}
	output, err := cmd.CombinedOutput()
	// A program that was killed, or cut off from a brick, may have done half, and must run again.
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.Exited() && !strings.Contains(string(output), "not connected") {
		return strings.Join(strings.Fields(string(output)), " "), nil
	}
	return "", err
}
