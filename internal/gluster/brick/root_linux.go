package brick

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/durable"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	stampFile = MetaDir + "/stowage.json"
	stampTemp = stampFile + durable.DraftSuffix
)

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

// stampOn returns nil for a root without a stamp.
func stampOn(root string) (*Stamp, error) {
	var stamp Stamp
	if err := readRecord(root, "stamp", stampFile, &stamp); err != nil {
		return nil, ignoreAbsent(err)
	}
	return &stamp, nil
}
