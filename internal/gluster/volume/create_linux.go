package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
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
		args := append(slices.Clone(FileSystems[record.FSType].mkfs), path)
		if output, err := exec.Command("mkfs."+record.FSType, args...).CombinedOutput(); err != nil {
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
