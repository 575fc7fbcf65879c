package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	volumesDir = "volumes"
	// Gluster keeps a directory's user attributes alike on all sets, and no pod can reach this directory.
	recordAttribute = "user.stowage.volume"
	// The root of a pool is in a pod's hands, so its record is out of their reach.
	rootRecordAttribute = "trusted.stowage.volume"
	maxRecord           = 4096
)

// Store is the volumes of one mounted pool. Any method may block for as long as
// the pool does. Callers keep two changes to one volume from overlapping.
type Store struct {
	Root string
	Layout
	// Pool, if set, returns the pool as it is now, for a Store that outlasts changes to its sets.
	Pool func() *v1alpha1.StoragePool
}

func (s Store) current() Layout {
	if s.Pool == nil {
		return s.Layout
	}
	return s.Following(s.Pool())
}

func (s Store) dir(name string) string {
	if s.Single {
		return s.Root
	}
	return filepath.Join(s.Root, volumesDir, name)
}

func (s Store) recordAttribute() string {
	if s.Single {
		return rootRecordAttribute
	}
	return recordAttribute
}

// Path is the directory or the file that pods get.
func (s Store) Path(r Record) string {
	switch r.Kind {
	case WholePool:
		return s.Root
	case Directory:
		if r.Origin != "" {
			return s.QuotaDir(r)
		}
		return filepath.Join(s.dir(r.Name), "data")
	default:
		return filepath.Join(s.Root, ImagePath(r.Name, r.Generation))
	}
}

// QuotaDir is the directory that bears a directory volume's quota.
func (s Store) QuotaDir(r Record) string {
	if r.Origin != "" {
		return filepath.Join(s.Root, r.Origin)
	}
	return s.dir(r.Name)
}

// ImagePath is where an image is, from the root of its pool.
func ImagePath(name string, generation int) string {
	return filepath.Join(volumesDir, name, fmt.Sprintf("image.%d", generation))
}

// Space returns the size of the pool and how much of it is free.
func (s Store) Space() (total, free int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(s.Root, &stat); err != nil {
		return 0, 0, &fs.PathError{Op: "statfs", Path: s.Root, Err: err}
	}
	if stat.Type != unix.FUSE_SUPER_MAGIC {
		return 0, 0, ErrNotMounted
	}
	return int64(stat.Blocks) * stat.Frsize, int64(stat.Bavail) * stat.Frsize, nil
}

// absent turns "it is not there" into nil, but only if the pool is there to say so.
func (s Store) absent(err error) error {
	if !errors.Is(err, fs.ErrNotExist) && !xattr.Unset(err) {
		return err
	}
	_, _, err = s.Space()
	return err
}

// Get reads a volume's record.
func (s Store) Get(name string) (Record, error) {
	record, err := s.read(name)
	if err == nil && record.Name != name {
		return Record{}, fmt.Errorf("%w: %s", ErrNotFound, name)
	}
	return record, err
}

func (s Store) read(name string) (Record, error) {
	text, err := readBounded(s.dir(name), s.recordAttribute())
	if err == nil {
		return parseRecord(name, s.recordAttribute(), text)
	}
	if err := s.absent(err); err != nil {
		return Record{}, fmt.Errorf("the record of volume %s: %w", name, err)
	}
	return Record{}, fmt.Errorf("%w: %s", ErrNotFound, name)
}

// readBounded reads one of our own attributes.
func readBounded(path, name string) ([]byte, error) {
	text, err := xattr.At(path).Get(name)
	if len(text) > maxRecord {
		return nil, fmt.Errorf("the attribute %s of %s is %w of %d bytes", name, path, bounded.ErrTooLarge, maxRecord)
	}
	return text, err
}

// parseRecord checks what becomes a path or an argument. Whoever runs an External pool can write its records.
func parseRecord(name, attribute string, text []byte) (Record, error) {
	var record Record
	err := json.Unmarshal(text, &record)
	_, knownType := FileSystems[record.FSType]
	switch {
	case err != nil:
	case record.Format > format:
		return Record{}, fmt.Errorf("volume %s was written by a later release; upgrade Stowage", name)
	case record.Kind == Image && !knownType:
		err = fmt.Errorf("%.40q is not a file system that an image can have", record.FSType)
	case record.SizeBytes < 0:
		err = errors.New("its size is negative")
	case record.Origin != "":
		err = CheckOrigin(record.Origin)
	}
	if err != nil {
		return Record{}, fmt.Errorf("the record of volume %s, in the attribute %s, is damaged: %w", name, attribute, err)
	}
	return record, nil
}

func (s Store) write(record Record) error {
	if record.Format = plainFormat; record.Origin != "" {
		record.Format = format
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return setAttribute(s.dir(record.Name), s.recordAttribute(), string(text))
}

func setAttribute(path, name, value string) error { return xattr.At(path).Set(name, []byte(value)) }

// List reads every record. One that cannot be read hides no other: it is left out, and named in unreadable.
func (s Store) List() (records []Record, unreadable []error, err error) {
	names := []string{""}
	if !s.Single {
		if names, err = s.names(); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range names {
		switch record, err := s.read(name); {
		case errors.Is(err, ErrNotFound):
		case err != nil:
			unreadable = append(unreadable, err)
		case s.Single || record.Name == name:
			records = append(records, record)
		}
	}
	_, _, err = s.Space()
	return records, unreadable, err
}

func (s Store) names() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.Root, volumesDir))
	if err != nil {
		return nil, s.absent(err)
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && plainName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// Report adds a volume's usage and holder to its record.
func (s Store) Report(record Record) (Report, error) {
	report := Report{Record: record}
	switch {
	case record.Kind.IsFile():
		var stat unix.Stat_t
		if err := unix.Stat(s.Path(record), &stat); err != nil {
			return report, &fs.PathError{Op: "stat", Path: s.Path(record), Err: err}
		}
		holder, err := s.Holder(record)
		report.UsedBytes, report.Node = new(min(stat.Blocks*512, stat.Size)), holder.Node
		return report, err
	case record.Kind == WholePool:
		total, free, err := s.Space()
		report.UsedBytes = new(total - free)
		return report, err
	case s.HasQuota(record):
		usage, err := s.Usage(record)
		report.UsedBytes = &usage.Used
		return report, err
	}
	return report, nil
}

// Fresh asks the bricks about a file, past the kernel's cache, and so brings that cache up to date.
func Fresh(path string) (unix.Statx_t, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &stat); err != nil {
		return stat, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stat, nil
}
