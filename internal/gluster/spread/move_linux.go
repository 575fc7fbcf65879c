package spread

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	migrateAttribute = "trusted.distribute.migrate-data"
	whereAttribute   = "trusted.glusterfs.node-uuid"
	openAttribute    = "glusterfs.open-fd-count"
	// homeAttribute, with a name after it, asks a directory on which set that name belongs.
	homeAttribute = "dht.file.hashed-subvol."
)

// Why a file stays.
var (
	errOpen   = errors.New("is open")
	errLocked = errors.New("is locked")
	errLinked = errors.New("has other hard links")
	errFailed = errors.New("was written to while it moved, or has no room on the other set")
)

func (m *Mover) move(dir directory, name string) {
	bytes, moved, err := m.tryMove(dir, name)
	if moved {
		m.note(func(r *Report) { r.MovedFiles, r.MovedBytes = r.MovedFiles+1, r.MovedBytes+bytes })
	}
	switch errno, raw := errors.AsType[unix.Errno](err); {
	case err == nil, gone(err), errno == unix.EEXIST && m.Work == Rebalance:
	case raw:
		m.left.add(filepath.Join(dir.path, name), "cannot be moved: "+errno.Error())
	default:
		m.left.add(filepath.Join(dir.path, name), err.Error())
	}
}

func (m *Mover) tryMove(dir directory, name string) (bytes int64, moved bool, err error) {
	path := dir.at(name)
	before, err := m.setOf(path)
	if err == nil {
		err = dir.abandonMove(name, before)
	}
	if err != nil || !m.misplaced(dir, name, before) {
		return 0, false, err
	}
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, false, err
	}
	// A client that knows a symbolic link cannot follow its move, and fails to read it until it switches
	// graphs. Special files take no room, so only a drain moves them, just before the clients switch.
	if stat.Mode&unix.S_IFMT != unix.S_IFREG && !m.lastly {
		m.putOff = m.Work == Drain
		return 0, false, nil
	}
	if stat.Nlink > 1 && m.Work != Drain {
		return 0, false, errLinked // Gluster moves those only off a closed set
	}
	// Gluster can move a file under a writer, but has corrupted files that way.
	if err := checkClosed(path); err != nil {
		return 0, false, err
	}
	bytes = min(stat.Blocks*512, stat.Size)
	err = migrate(path)
	if errors.Is(err, errFailed) && m.Work == Drain && dir.loan.raise(bytes) {
		err = migrate(path)
	}
	if err != nil {
		return 0, false, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Nlink == 1 {
		return 0, true, nil
	}
	// Gluster reports success for each link of a file, and moves the file with the last.
	after, err := m.setOf(path)
	if err != nil {
		return 0, false, err
	} else if before == after {
		return 0, false, errLinked
	}
	return bytes, true, dir.unflag(name, after)
}

func checkClosed(path string) error {
	count, err := xattr.NoFollow(path).Text(openAttribute)
	if err == nil && count != "0" {
		return errOpen
	}
	return err
}

func (m *Mover) misplaced(dir directory, name string, set int) bool {
	if m.Work == Drain {
		return set == m.From
	}
	// A name may be too long to ask about. Gluster then refuses a needless move.
	home, _ := xattr.NoFollow(dir.at(".")).Text(homeAttribute + name)
	return !strings.HasSuffix(home, "-"+strconv.Itoa(set))
}

func migrate(path string) error {
	// Gluster's own causes do not get through: it has one error for a refusal and one for a failure.
	switch err := xattr.NoFollow(path).Set(migrateAttribute, []byte("force")); {
	case errors.Is(err, unix.EPERM):
		return errLocked
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
		return errFailed
	default:
		return err
	}
}

func (m *Mover) setOf(path string) (int, error) {
	brick, err := xattr.NoFollow(path).Text(whereAttribute)
	set, known := m.SetOf[brick]
	if err == nil && !known {
		err = fmt.Errorf("is on the unknown brick %s", brick)
	}
	return set, err
}

// retry moves those of the named files that have been closed, so that a pod which was stopped for
// one need not wait for the next walk. It tells whether there is still reason to rest.
func (m *Mover) retry() bool {
	left := m.Report().Left
	m.left = Left{Count: left.Count - int64(len(left.First))}
	for _, stuck := range left.First {
		if stuck.Why != errOpen.Error() || m.moveByPath(stuck.Path) != nil {
			m.left.add(stuck.Path, stuck.Why)
		}
	}
	m.note(func(r *Report) { r.Left = m.left })
	// Once the named files have gone, a walk names the next, or finds that none is left.
	return m.Report().Failure != "" || len(m.left.First) > 0
}

func (m *Mover) moveByPath(path string) error {
	dir, err := openRoot(m.Root, m.Sets)
	if err != nil {
		return err
	}
	defer dir.close()
	names := strings.Split(path, "/")
	for _, name := range names[:len(names)-1] {
		if dir, err = dir.open(name); err != nil {
			return err
		}
		defer dir.close()
		defer m.lend(&dir)()
	}
	m.move(dir, names[len(names)-1])
	return nil
}
