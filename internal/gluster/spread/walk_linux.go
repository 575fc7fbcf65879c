package spread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	fixAttribute = "distribute.fix.layout"
	batch        = 256
	// A drain that waits for a file walks the pool for at most a quarter of the time.
	restFactor = 3
	leastRest  = 2 * time.Second
	mostRest   = 10 * time.Minute
)

// MountFlags are for a Mover's client. It looks up each name, which is what
// copies a directory to a new set, and remembers few of them.
func MountFlags() []string {
	return []string{volume.QuotaClientFlag, volume.NoDevicesFlag, volume.ACLFlag, volume.PlainListingFlag, "--lru-limit=2048"}
}

// Mover carries out a Task.
type Mover struct {
	Task
	// Root is a mount of volfile.Volume.Mover, with MountFlags, that nothing else has used.
	Root string
	// Sets has a mount of each set by itself, by its number.
	Sets map[int]string

	// quotas has the volumes with a quota, by the directory that bears it.
	quotas map[string]volume.Record
	left   Left
	// putOff is set once a walk has passed over a special file, and lastly once only such files remain.
	putOff, lastly bool

	mu     sync.Mutex
	report Report
}

// Report may be called while the Mover runs.
func (m *Mover) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.report
}

func (m *Mover) note(change func(*Report)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.report)
}

func (m *Mover) store() volume.Store { return volume.Store{Root: m.Root, Layout: m.Layout} }

// MatchRoots gives the added sets' roots the owner and mode of the others. It comes before Root
// is mounted: a client that finds the roots unlike "heals" them all to no permissions.
func (m *Mover) MatchRoots() error {
	var model unix.Stat_t
	for set, root := range m.Sets {
		if !slices.Contains(m.Added, set) {
			if err := unix.Stat(root, &model); err != nil {
				return fmt.Errorf("read the root of set %d: %w", set, err)
			}
		}
	}
	for _, set := range m.Added {
		if err := errors.Join(unix.Chown(m.Sets[set], int(model.Uid), int(model.Gid)), unix.Chmod(m.Sets[set], model.Mode&^unix.S_IFMT)); err != nil {
			return fmt.Errorf("change the root of set %d: %w", set, err)
		}
	}
	return nil
}

// Run walks the pool until the task is done or ctx ends. It never stops in the middle of a file.
func (m *Mover) Run(ctx context.Context) {
	for {
		started := time.Now()
		if m.Pass(ctx); m.Report().Done {
			return
		}
		for until := time.Now().Add(min(restFactor*time.Since(started), mostRest)); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(leastRest):
			}
			if !m.retry() || time.Now().After(until) {
				break
			}
		}
	}
}

// Pass walks the pool once.
func (m *Mover) Pass(ctx context.Context) {
	m.left, m.putOff = Left{}, false
	m.note(func(r *Report) { r.Directories = 0 })
	// Without a set, Gluster lists the others and reports no error.
	err := m.store().ReachEverySet()
	if err == nil {
		err = m.pass(ctx)
	}
	if err == nil {
		err = m.store().ReachEverySet()
	}
	m.note(func(r *Report) {
		if err != nil {
			r.Failure = err.Error()
			return
		}
		r.Passes++
		r.Failure, r.Left, r.Done = "", m.left, m.Work != Drain || m.left.Count == 0 && !m.putOff
		m.lastly = m.lastly || m.putOff && m.left.Count == 0
	})
}

func (m *Mover) pass(ctx context.Context) error {
	if m.Work == Quotas {
		if err := m.nameSources(ctx); err != nil {
			return err
		}
	}
	store := m.store()
	records, unreadable, err := store.List()
	if err := errors.Join(append(unreadable, err)...); err != nil {
		return err
	}
	m.quotas = map[string]volume.Record{}
	for _, record := range records {
		if !store.HasQuota(record) {
			continue
		}
		m.quotas[store.QuotaDir(record)] = record
		if m.Work != Quotas {
			continue
		}
		if err := store.ExtendQuota(record); err != nil && !gone(err) {
			return err
		}
		m.note(func(r *Report) { r.Directories++ })
	}
	if m.Work == Quotas {
		return store.ExtendMarks()
	}
	root, err := openRoot(m.Root, m.Sets)
	if err != nil {
		return err
	}
	defer root.close()
	return m.walk(ctx, root)
}

// walk sees to the subdirectories first. Gluster lists one only from the set where its name
// belongs, so a new layout would hide from every user those that are not on that set yet.
func (m *Mover) walk(ctx context.Context, dir directory) error {
	above := dir.loan
	defer m.lend(&dir)()
	if dir.loan != above {
		dir.loan.raiseIfFull()
	}
	err := eachEntry(dir.File, func(entry fs.DirEntry) error {
		if !entry.IsDir() {
			return ctx.Err()
		}
		return m.descend(ctx, dir, entry.Name())
	})
	if err != nil {
		return err
	}
	if dir.path != "" {
		if err := nameSource(slices.Collect(maps.Values(dir.copies))); err != nil {
			return err
		}
	}
	if err := dir.shareAttributes(); err != nil {
		return err
	}
	if err := xattr.Of(dir.File).Set(fixAttribute, []byte("yes")); err != nil {
		return err
	}
	if m.note(func(r *Report) { r.Directories++ }); m.Work == Layouts {
		return ctx.Err()
	}
	if m.Work == Drain && len(m.Sets) == 2 {
		if err := dir.dropStalePointers(m.From); err != nil {
			return err
		}
	}
	if _, err := dir.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return eachEntry(dir.File, func(entry fs.DirEntry) error {
		if !entry.IsDir() {
			m.move(dir, entry.Name())
		}
		return ctx.Err()
	})
}

func (m *Mover) descend(ctx context.Context, parent directory, name string) error {
	dir, err := parent.open(name)
	if err == nil {
		defer dir.close()
		err = m.walk(ctx, dir)
	}
	// Gluster has many errors for a directory that was removed under us.
	if err != nil {
		if _, again := volume.Fresh(parent.at(name)); gone(again) {
			return ctx.Err()
		}
	}
	return err
}

// gone tells whether a user has removed or replaced an entry since it was listed.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESTALE) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func eachEntry(dir *os.File, visit func(fs.DirEntry) error) error {
	for {
		entries, err := dir.ReadDir(batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
}
