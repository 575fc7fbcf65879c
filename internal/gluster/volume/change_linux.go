package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Source is a volume to clone, which may be in another pool.
type Source struct {
	Store  Store
	Record Record
}

// Create makes a volume, empty or as a copy of source. It finishes a creation
// that was cut short, and leaves a volume that already has a record as it is.
func (s Store) Create(record Record, source *Source) (Record, error) {
	record.State, record.CreatedAt = Live, time.Now().UTC().Truncate(time.Second)
	fresh := false
	if !s.Single {
		err := s.ReachEverySet()
		if err != nil {
			return Record{}, err
		}
		if fresh, err = s.makeDir(record.Name); err != nil {
			return Record{}, err
		}
	}
	if !fresh {
		existing, err := s.read(record.Name)
		if err == nil && existing.Name != record.Name {
			return Record{}, fmt.Errorf("the pool is %w by its one volume, %s", ErrInUse, existing.Name)
		}
		if !errors.Is(err, ErrNotFound) {
			return existing, err
		}
	}
	var err error
	switch {
	case record.Kind == Directory:
		err = s.fillDirectory(record, source, fresh)
	case record.Kind.IsFile():
		err = s.fillImage(record, source)
	}
	if err != nil {
		return Record{}, err
	}
	return record, s.write(record)
}

func (s Store) makeDir(name string) (fresh bool, err error) {
	err = os.Mkdir(s.dir(name), 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.absent(err); err != nil {
			return false, err
		}
		if err := os.MkdirAll(filepath.Join(s.Root, volumesDir), 0o700); err != nil {
			return false, err
		}
		err = os.Mkdir(s.dir(name), 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

func (s Store) fillDirectory(record Record, source *Source, fresh bool) error {
	if s.HasQuota(record) {
		if err := s.startQuota(record, fresh); err != nil {
			return err
		}
	}
	data := s.Path(record)
	if source != nil {
		if err := os.RemoveAll(data); err != nil {
			return err
		}
		return copyTree(source.Store.Path(source.Record), data)
	}
	// A pod may run as anyone. The directory above keeps other users of the node out.
	if err := os.Mkdir(data, fs.ModePerm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(data); err != nil || info.Mode().Perm() == fs.ModePerm {
		return err
	}
	return os.Chmod(data, fs.ModePerm)
}

// fillImage is the only place that makes a file system, and it runs before the volume has a record.
// So no node ever has to judge whether an image is blank.
func (s Store) fillImage(record Record, source *Source) error {
	path := s.Path(record)
	if source != nil {
		return copyImage(source.Store.Path(source.Record), path, record.SizeBytes)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Truncate(record.SizeBytes); err != nil {
		return err
	}
	if record.Kind == Image {
		mkfs := FileSystems[record.FSType].mkfs
		if output, err := exec.Command("mkfs."+record.FSType, append(mkfs[:len(mkfs):len(mkfs)], path)...).CombinedOutput(); err != nil {
			return fmt.Errorf("mkfs.%s: %w: %s", record.FSType, err, output)
		}
	}
	return file.Sync()
}

// FileSystem is one that an Image can hold.
type FileSystem struct {
	// MinBytes is the least that mkfs accepts.
	MinBytes int64
	mkfs     []string
}

// FileSystems are made without the features that older kernels cannot mount.
var FileSystems = map[string]FileSystem{
	"xfs":  {MinBytes: 300 << 20, mkfs: []string{"-q", "-K", "-i", "nrext64=0"}},
	"ext4": {MinBytes: 16 << 20, mkfs: []string{"-q", "-F", "-m", "0", "-b", "4096", "-E", "nodiscard"}},
}

// Expand raises a volume's size. It never lowers it.
func (s Store) Expand(name string, size int64) (Record, error) {
	record, err := s.Get(name)
	if err != nil || size <= record.SizeBytes {
		return record, err
	}
	record.SizeBytes = size
	switch {
	case record.Kind.IsFile():
		err = growFile(s.Path(record), size)
	case s.HasQuota(record):
		err = s.SetLimit(record, size)
	}
	if err != nil {
		return Record{}, err
	}
	return record, s.write(record)
}

// growFile goes by the file and not by the record, which an expansion that was cut short leaves behind.
func growFile(path string, size int64) error {
	stat, err := Fresh(path)
	if err != nil || int64(stat.Size) >= size {
		return err
	}
	return os.Truncate(path, size)
}

// Fresh asks the bricks about a file, past the kernel's cache, and so brings that cache up to date.
func Fresh(path string) (unix.Statx_t, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &stat); err != nil {
		return stat, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stat, nil
}

// Delete reclaims a volume, and returns its record if the data was kept. The
// files of a whole pool are always kept: they may be older than the volume.
func (s Store) Delete(name string, policy v1alpha1.ReclaimPolicy) (kept *Record, err error) {
	record, err := s.Get(name)
	switch {
	case errors.Is(err, ErrNotFound) && (s.Single || policy != v1alpha1.ReclaimDelete):
		return nil, nil
	case errors.Is(err, ErrNotFound):
		return nil, s.erase(Record{Name: name})
	case err != nil:
		return nil, err
	case s.Single:
		return nil, unix.Removexattr(s.Root, rootRecordAttribute)
	case record.State != Live:
		return &record, nil
	}
	if err := s.checkNotHeld(record); err != nil {
		return nil, err
	}
	switch policy {
	case v1alpha1.ReclaimDelete:
		return nil, s.erase(record)
	case v1alpha1.ReclaimArchive:
		record.State = Archived
	default:
		record.State = Retained
	}
	record.DeletedAt = time.Now().UTC().Truncate(time.Second)
	return &record, s.write(record)
}

// Purge erases an archived volume, and refuses any other.
func (s Store) Purge(name string) error {
	record, err := s.Get(name)
	if err != nil {
		return err
	}
	if record.State != Archived {
		return fmt.Errorf("volume %s is not archived, and was left alone", name)
	}
	if err := s.checkNotHeld(record); err != nil {
		return err
	}
	return s.erase(record)
}

func (s Store) erase(record Record) error {
	// A set that missed this would bring the directory back.
	if err := s.ReachEverySet(); err != nil {
		return err
	}
	if err := s.eraseOrigin(record); err != nil {
		return err
	}
	if err := os.RemoveAll(s.dir(record.Name)); err != nil {
		return err
	}
	_, _, err := s.Space()
	return err
}
