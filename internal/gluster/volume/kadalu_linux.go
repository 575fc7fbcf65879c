package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// kadaluInfoDir has a file for each of Kadalu's volumes, at the volume's own path.
const kadaluInfoDir = "info"

// kadaluInfo is the content of such a file.
type kadaluInfo struct {
	Size   int64  `json:"size"`
	Prefix string `json:"path_prefix"`
}

func (s Store) infoPath(origin string) string {
	return filepath.Join(s.Root, kadaluInfoDir, origin+".json")
}

// Adopt gives records to the volumes that Kadalu made: to the claimed ones as given, and to
// the archived and retained ones as Kadalu's own files describe them. It may be run again.
func (s Store) Adopt(claimed []Record) error {
	if _, _, err := s.Space(); err != nil {
		return err
	}
	if err := s.ReachEverySet(); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, record := range claimed {
		record.State, known[record.Origin] = Live, true
		if err := s.adopt(record); err != nil {
			return fmt.Errorf("volume %s: %w", record.Name, err)
		}
	}
	if s.Single {
		return nil
	}
	infos, err := fs.Glob(os.DirFS(filepath.Join(s.Root, kadaluInfoDir)), "*/??/??/*.json")
	if err != nil {
		return err
	}
	for _, info := range infos {
		if origin := strings.TrimSuffix(info, ".json"); !known[origin] {
			// Kadalu can leave its file behind a volume that it has erased.
			if err := s.absent(s.adoptUnclaimed(origin)); err != nil {
				return fmt.Errorf("volume %s: %w", origin, err)
			}
		}
	}
	return nil
}

func (s Store) adoptUnclaimed(origin string) error {
	top, _, _ := strings.Cut(origin, "/")
	record := Record{Name: NameFor(path.Base(origin)), State: Retained, Origin: origin, DeletedAt: time.Now().UTC().Truncate(time.Second)}
	if record.Kind, record.FSType = KadaluKind(top); record.Kind == "" {
		return nil
	}
	if strings.HasPrefix(path.Base(origin), "archived-") {
		record.State = Archived
	}
	text, err := bounded.ReadFile(s.infoPath(origin), maxRecord)
	if err != nil {
		return err
	}
	var info kadaluInfo
	if json.Unmarshal(text, &info) != nil || info.Size <= 0 {
		record.Unlimited = true // Kadalu does not write the file atomically
	}
	record.SizeBytes, record.CreatedAt = max(info.Size, 0), record.DeletedAt
	return s.adopt(record)
}

func (s Store) adopt(record Record) error {
	existing, err := s.read(record.Name)
	switch {
	case err == nil && (existing.Name != record.Name || existing.Origin != record.Origin):
		return fmt.Errorf("its name is %w by another volume of the pool", ErrInUse)
	case err == nil && existing.Kind.IsFile():
		return s.moveImageIn(existing)
	case !errors.Is(err, ErrNotFound):
		return err
	case record.Kind == WholePool:
		return s.write(record)
	}
	if err := CheckOrigin(record.Origin); err != nil {
		return err
	}
	if record.Kind.IsFile() {
		return s.adoptImage(record)
	}
	if err := s.adoptDirectory(&record); err != nil {
		return err
	}
	return s.write(record)
}

// adoptDirectory leaves the directory where it is, because Gluster renames nothing into or out of a quota.
func (s Store) adoptDirectory(record *Record) error {
	dir := s.Path(*record)
	if info, err := os.Lstat(dir); err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is not a directory", record.Origin)
	}
	// A quota cannot be started on a directory that has files.
	if _, err := xattr.At(dir).Get(MarkAttribute); xattr.Unset(err) {
		record.Unlimited = true
	} else if err != nil {
		return err
	}
	_, err := s.makeDir(record.Name)
	return err
}

// adoptImage writes the record before it moves the image, because HandBack goes by records.
func (s Store) adoptImage(record Record) error {
	stat, err := Fresh(filepath.Join(s.Root, record.Origin))
	if errors.Is(err, fs.ErrNotExist) {
		stat, err = Fresh(s.Path(record)) // moved, and left without a record
	}
	if err != nil {
		return err
	}
	record.SizeBytes = max(record.SizeBytes, int64(stat.Size))
	if _, err := s.makeDir(record.Name); err != nil {
		return err
	}
	if err := s.write(record); err != nil {
		return err
	}
	return s.moveImageIn(record)
}

func (s Store) moveImageIn(record Record) error {
	from := filepath.Join(s.Root, record.Origin)
	if _, err := os.Lstat(from); err != nil {
		return s.absent(err)
	}
	return move(from, s.Path(record))
}

// move renames a file unless that has been done. It replaces nothing.
func move(from, to string) error {
	if _, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(from, to)
	} else if err != nil {
		return err
	}
	_, err := os.Lstat(from)
	if err == nil {
		return fmt.Errorf("both %s and %s exist; remove the one that is not the volume", from, to)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// HandBack undoes Adopt, and tells Kadalu of the sizes that have changed since. It may be run again.
func (s Store) HandBack() error {
	if err := s.ReachEverySet(); err != nil {
		return err
	}
	records, unreadable, err := s.List()
	if err := errors.Join(append(unreadable, err)...); err != nil {
		return err
	}
	for _, record := range records {
		if err := s.handBack(record); err != nil {
			return fmt.Errorf("volume %s: %w", record.Name, err)
		}
	}
	return nil
}

func (s Store) handBack(record Record) error {
	switch {
	case record.Kind == WholePool:
		return unix.Removexattr(s.Root, rootRecordAttribute)
	case record.Origin == "":
		return nil
	case record.Kind.IsFile():
		if err := s.checkNotHeld(record); err != nil {
			return err
		}
		if err := move(s.Path(record), filepath.Join(s.Root, record.Origin)); err != nil {
			return err
		}
	}
	if err := s.updateInfo(record); err != nil {
		return err
	}
	return os.RemoveAll(s.dir(record.Name))
}

func (s Store) updateInfo(record Record) error {
	text, err := bounded.ReadFile(s.infoPath(record.Origin), maxRecord)
	if err != nil {
		return s.absent(err) // a volume made by hand has no file
	}
	var have kadaluInfo
	if json.Unmarshal(text, &have) == nil && have.Size == record.SizeBytes {
		return nil
	}
	if text, err = json.Marshal(kadaluInfo{record.SizeBytes, path.Dir(record.Origin)}); err != nil {
		return err
	}
	return os.WriteFile(s.infoPath(record.Origin), text, 0o600)
}

// eraseOrigin removes exactly what Kadalu kept of a volume. The directories above it are shared.
func (s Store) eraseOrigin(record Record) error {
	if record.Origin == "" {
		return nil
	}
	if record.Kind == Directory {
		if err := os.RemoveAll(s.Path(record)); err != nil {
			return err
		}
	}
	return s.absent(os.Remove(s.infoPath(record.Origin)))
}
