package heal

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const fileEnd = "</file>"

// glfsheal's XML holds file names as they are, which a strict parser would refuse.
var listedFile = regexp.MustCompile(`<file gfid="([-0-9a-f]{36})">([^<]*)$`)

// Brick is the one in whose pod we run.
type Brick struct{ brick.Local }

// List reads the backlog of the brick's set.
func (b Brick) List(ctx context.Context) (backlog Backlog, err error) {
	seen := map[string]bool{}
	add := func(file File) bool {
		if !seen[file.Name()] {
			if backlog.More = len(backlog.Files) == MaxListed; !backlog.More {
				seen[file.Name()], backlog.Files = true, append(backlog.Files, file)
			}
		}
		return !backlog.More
	}
	if b.Stamp.Type != v1alpha1.PoolDisperse {
		err = b.each(ctx, func(file File) bool { file.Split = true; return add(file) }, "split-brain-info")
	}
	if err == nil && !backlog.More {
		err = b.each(ctx, add)
	}
	return backlog, err
}

func (b Brick) each(ctx context.Context, visit func(File) bool, verb ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd, err := b.Glfsheal(ctx, append(verb, "--xml")...)
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	scanner := bufio.NewScanner(output)
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		if before, _, found := bytes.Cut(data, []byte(fileEnd)); found {
			return len(before) + len(fileEnd), before, nil
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		found := listedFile.FindStringSubmatch(scanner.Text())
		if found == nil {
			continue
		}
		file := File{GFID: found[1]}
		if strings.HasPrefix(found[2], "/") {
			file.Path = html.UnescapeString(found[2])
		}
		if !visit(file) {
			stop()
			_ = cmd.Wait() // it was killed
			return nil
		}
	}
	if scanner.Err() != nil {
		stop()
	}
	if err := errors.Join(scanner.Err(), cmd.Wait()); err != nil {
		return fmt.Errorf("glfsheal: %w", err)
	}
	return nil
}

// Copy describes the brick's own copy of a file, and is nil if it has none.
func (b Brick) Copy(file File) (*v1alpha1.FileCopy, error) {
	path := filepath.Join(b.Root(), filepath.Clean("/"+file.Path))
	if file.Path == "" {
		id, err := uuid.Parse(file.GFID)
		if err != nil {
			return nil, err
		}
		path = filepath.Join(b.Root(), ".glusterfs", id.String()[:2], id.String()[2:4], id.String())
	}
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	var id uuid.UUID
	if _, err := unix.Lgetxattr(path, "trusted.gfid", id[:]); err != nil {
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
		var owed [12]byte
		if _, err := unix.Lgetxattr(path, "trusted.afr."+volfile.ClientName(b.Stamp.Pool, other), owed[:]); err == nil && owed != [12]byte{} {
			own.Blames = append(own.Blames, int32(other))
		}
	}
	return own, nil
}

// Keep overwrites the other copies of a file in split brain with this brick's. Gluster refuses any other file.
func (b Brick) Keep(ctx context.Context, file File) error {
	address, err := b.Address()
	if err != nil {
		return err
	}
	target := file.Path
	if target == "" {
		target = "gfid:" + file.GFID
	}
	cmd, err := b.Glfsheal(ctx, string(SourceBrick), address, target)
	if err != nil {
		return err
	}
	output, err := cmd.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return errors.New(strings.Join(slices.Compact(lines), " "))
	}
	return err
}
