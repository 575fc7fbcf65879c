package brick

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/internal/gluster/durable"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	stampFile = MetaDir + "/stowage.json"
	stampTemp = stampFile + durable.DraftSuffix
)

// maxRecord bounds each file that we keep on a brick.
const maxRecord = 64 << 10

// readRecord decodes one of those files. Storage with a damaged one is refused.
func readRecord(root, what, name string, record any) error {
	text, err := bounded.ReadFile(filepath.Join(root, name), maxRecord)
	if err == nil {
		err = json.Unmarshal(text, record)
	} else if !errors.Is(err, bounded.ErrTooLarge) {
		return err
	}
	if err != nil {
		return refusef("its %s, %s, is damaged (%w); check the file system", what, name, err)
	}
	return nil
}

// inspectRoot returns the stamp if root is the wanted brick, and else errBlank, a refusal or a failure to read.
func inspectRoot(root string, want Stamp) (found Stamp, err error) {
	err = readRecord(root, "stamp", stampFile, &found)
	if errors.Is(err, fs.ErrNotExist) {
		return found, inspectUnstamped(root, want)
	} else if err != nil {
		return found, err
	}
	if err := want.admit(found); err != nil {
		return found, err
	}
	id, err := uuidAttribute(root, volumeIDAttribute)
	if err == nil && id != want.VolumeID {
		return found, refusef("it has the stamp but not the attribute %s, as after a copy that dropped extended attributes; restore it with them", volumeIDAttribute)
	}
	return found, err
}

// inspectUnstamped counts as blank what an interrupted stampRoot leaves.
func inspectUnstamped(root string, want Stamp) error {
	if _, err := os.Lstat(root); errors.Is(err, fs.ErrNotExist) {
		return errBlank
	}
	id, idErr := uuidAttribute(root, volumeIDAttribute)
	gfid, gfidErr := uuidAttribute(root, GFIDAttribute)
	if err := errors.Join(idErr, gfidErr); err != nil {
		return err
	}
	switch {
	case id != "" && id != want.VolumeID:
		return refusef("it is a brick of the Gluster volume %s, which Stowage did not make; use other storage", id)
	case gfid != "":
		return remains{refusef("it has been a brick, but its stamp is gone, and so may its files be; put the brick's own storage back, or run `stowage pool replace-brick`")}
	}
	for dir, leftover := range map[string]string{".": MetaDir, MetaDir: stampTemp} {
		names, err := firstNames(filepath.Join(root, dir), 2)
		if err != nil {
			return err
		}
		for _, name := range names {
			if name = filepath.Join(dir, name); name != leftover {
				return refusef("its brick directory already holds %q; use other storage, or empty that directory", name)
			}
		}
	}
	return errBlank
}

// firstNames returns up to n of a directory's names, and none if it is absent.
func firstNames(dir string, n int) ([]string, error) {
	file, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(n)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// uuidAttribute returns "" for an attribute that is not set.
func uuidAttribute(path, name string) (string, error) {
	value, err := xattr.At(path).Get(name)
	switch {
	case xattr.Unset(err):
		return "", nil
	case errors.Is(err, unix.ENOTSUP):
		return "", refusef("its file system has no extended attributes; use XFS or ext4")
	case err != nil:
		return "", err
	}
	id, err := uuid.FromBytes(value)
	if err != nil {
		return "", refusef("the attribute %s of %s is damaged (%w); check the file system", name, path, err)
	}
	return id.String(), nil
}

// stampRoot makes a blank root a brick. The stamp's rename is the one step that counts.
func stampRoot(root string, stamp Stamp) error {
	id, err := uuid.Parse(stamp.VolumeID)
	if err != nil {
		return fmt.Errorf("volume id %q: %w", stamp.VolumeID, err)
	}
	if err := os.MkdirAll(root, 0o755); err != nil { //nolint:gosec // this is the mode that mounts show for the pool's root
		return err
	}
	if err := os.MkdirAll(filepath.Join(root, MetaDir), 0o700); err != nil {
		return err
	}
	if err := xattr.At(root).Set(volumeIDAttribute, id[:]); err != nil {
		return err
	}
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(stamp); err != nil {
		return err
	}
	temp := filepath.Join(root, stampTemp)
	if err := os.WriteFile(temp, text.Bytes(), 0o600); err != nil {
		return err
	}
	if err := syncFileSystem(root); err != nil {
		return err
	}
	if err := os.Rename(temp, filepath.Join(root, stampFile)); err != nil {
		return err
	}
	return syncFileSystem(root)
}

func syncFileSystem(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}

// restamp brings an admitted stamp up to date.
func restamp(root string, stamp Stamp) error {
	text, err := json.Marshal(stamp)
	if err != nil {
		return err
	}
	return durable.Replace(filepath.Join(root, stampFile), text)
}

// setAside renames a root that nothing serves, so that a new one can take its place.
func setAside(root string) error {
	lock, err := lockRoot(root)
	if err != nil {
		return err
	}
	defer lock.release()
	return os.Rename(root, root+".replaced-"+time.Now().UTC().Format("20060102-150405"))
}

// rootLock keeps a second process off the brick, as after a pod's forced deletion.
type rootLock []*os.File

// lockRoot locks the root, since the stamp may be replaced, and the stamp, which is all that older releases lock.
func lockRoot(root string) (lock rootLock, err error) {
	for _, path := range []string{root, filepath.Join(root, stampFile)} {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) && path != root {
			continue
		} else if err != nil {
			lock.release()
			return nil, err
		}
		lock = append(lock, file)
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			lock.release()
			return nil, fmt.Errorf("another process still serves this brick: %w", err)
		}
	}
	return lock, nil
}

func (l rootLock) release() {
	for _, file := range l {
		_ = file.Close() // it was only read
	}
}

func room(root string) (capacity, free int64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(root, &stat); err != nil {
		return 0, 0, fmt.Errorf("measure %s: %w", root, err)
	}
	return int64(stat.Blocks) * stat.Frsize, int64(stat.Bavail) * stat.Frsize, nil
}
