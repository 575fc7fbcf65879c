package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// The attributes of Gluster's simple-quota.
const (
	// MarkAttribute makes a directory the top of a quota. Only a mount with QuotaClientFlag may set it.
	MarkAttribute       = "trusted.glusterfs.namespace"
	LimitAttribute      = "trusted.gfs.squota.limit"
	UsedAttribute       = "trusted.gfs.squota.size"
	totalUsageAttribute = "glusterfs.quota.total-usage"
	disableAttribute    = "glusterfs.quota.disable-check"
)

// setIsUp matches where a client shows, without asking any brick, that it reaches a set.
var setIsUp = regexp.MustCompile(`subvolume_status\[\d+\] ?= ?1`)

// HasQuota tells whether Gluster limits and counts the volume's bytes.
func (s Store) HasQuota(record Record) bool {
	return record.Kind == Directory && s.Sets > 0 && !record.Unlimited
}

// ReachEverySet fails while this mount lacks a set. Gluster would make a directory without it,
// and later copy that there with no quota, too late for one to be started.
func (s Store) ReachEverySet() error {
	layout := s.current()
	if layout.Changing {
		return fmt.Errorf("a set is joining or leaving the pool: %w", unix.ENOTCONN)
	}
	sets := layout.Sets - layout.Unmounted
	if sets < 2 {
		return nil
	}
	states, _ := filepath.Glob(filepath.Join(s.Root, volfile.ShapeFile("*"))) // the pattern is valid
	if len(states) != 1 {
		return ErrNotMounted
	}
	state, err := os.ReadFile(states[0])
	if err != nil {
		return err
	}
	reached := len(setIsUp.FindAll(state, -1))
	if reached < sets {
		return fmt.Errorf("only %d of the pool's %d sets answer: %w", reached, sets, unix.ENOTCONN)
	}
	return nil
}

func (s Store) startQuota(record Record, fresh bool) error {
	dir := s.QuotaDir(record)
	// Gluster refuses the mark once the directory has entries, and it has none before the limit is set.
	if err := setAttribute(dir, MarkAttribute, "true"); err != nil && (fresh || !errors.Is(err, unix.EPERM)) {
		return err
	}
	// If a set was lost meanwhile, the next try finds the directory still empty.
	return errors.Join(s.SetLimit(record, record.SizeBytes), s.ReachEverySet())
}

// ExtendQuota starts a volume's quota on a set that was added. The mount must not have seen the volume's files.
func (s Store) ExtendQuota(record Record) error {
	if err := setAttribute(s.QuotaDir(record), MarkAttribute, "true"); err != nil {
		return err
	}
	return s.SetLimit(record, record.SizeBytes)
}

// ExtendMarks is ExtendQuota for the volumes that have no record yet, such as a clone
// that is being copied. The provisioner sets their limits once they have one.
func (s Store) ExtendMarks() error {
	names, err := s.names()
	if err != nil || s.Single {
		return err
	}
	for _, name := range names {
		if _, err := s.read(name); !errors.Is(err, ErrNotFound) {
			continue
		}
		_, err := xattr.At(s.dir(name)).Get(MarkAttribute)
		if err == nil {
			err = setAttribute(s.dir(name), MarkAttribute, "true")
		}
		if err := s.absent(err); err != nil {
			return err
		}
	}
	return nil
}

// SetLimit sets the quota on every brick that is up. No heal carries it to the others.
func (s Store) SetLimit(record Record, limit int64) error {
	return setAttribute(s.QuotaDir(record), LimitAttribute, strconv.FormatInt(limit, 10))
}

// Usage is what the bricks say of a directory volume.
type Usage struct {
	// Limit is rounded up by as much as one block for each fragment.
	Limit int64
	// Used stops just above Limit if the volume is over its size and spread over several sets.
	Used int64
}

// Usage asks the bricks, which also makes them save their count: a restart forgets the rest.
func (s Store) Usage(record Record) (Usage, error) {
	dir := s.QuotaDir(record)
	// A pod's mount asks for its directory by id. A restarted brick leaves that outside the quota until someone asks by name.
	_, _ = os.Lstat(s.Path(record))
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Usage{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	usage := Usage{Limit: int64(stat.Blocks) * stat.Frsize, Used: int64(stat.Blocks-stat.Bfree) * stat.Frsize}
	if stat.Bfree == 0 {
		usage.Used = max(usage.Used, s.share(dir))
	}
	return usage, nil
}

// share is one set's count, which unlike statfs goes on past the limit. It is 0 if unknown.
func (s Store) share(dir string) int64 {
	text, _ := xattr.At(dir).Text(UsedAttribute)
	bytes, _ := strconv.ParseInt(text, 10, 64)
	return bytes * s.Fragments
}

// ShareUsage tells each set what all of them hold, or each would allow the whole
// limit. A brick that was told once stops counting for itself, so a set that was always alone is never told.
func (s Store) ShareUsage(record Record, used int64) error {
	if s.current().Sets < 2 {
		return nil
	}
	return setAttribute(s.QuotaDir(record), totalUsageAttribute, strconv.FormatInt(used/s.Fragments, 10))
}

// EnforceQuotas undoes the switch with which any user of any volume can turn off the whole pool's quotas.
func (s Store) EnforceQuotas() error {
	return setAttribute(filepath.Join(s.Root, volumesDir), disableAttribute, "0")
}
