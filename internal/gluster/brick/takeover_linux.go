package brick

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// TakeOver moves a brick between Kadalu and Stowage. It may be cut short, and run again in either direction.
func (h Host) TakeOver(request TakeOver) (err error) {
	at, err := h.reach(request.Place, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, at.close()) }()
	id, idErr := uuidAttribute(at.root, volumeIDAttribute)
	stamp, stampErr := stampOn(at.root)
	switch err := errors.Join(idErr, stampErr); {
	case err != nil:
		return err
	case id != request.KadaluID && id != request.Stamp.VolumeID:
		return fmt.Errorf("its volume id is %q, and Kadalu's pool has %s", id, request.KadaluID)
	case stamp != nil && (stamp.VolumeID != request.Stamp.VolumeID || stamp.Index != request.Stamp.Index):
		return fmt.Errorf("it bears the stamp of %s of pool %s", Name(stamp.Index), stamp.Pool)
	case request.Undo && stamp == nil && id == request.KadaluID:
		return nil
	}
	if err := checkNotServed(at.root); err != nil {
		return err
	}
	if request.Undo {
		err = unstampRoot(at.root, request.KadaluID)
	} else {
		err = stampRoot(at.root, request.Stamp)
	}
	// A server that starts from now on finds the other's id, and exits. This finds one that slipped in before.
	return errors.Join(err, checkNotServed(at.root))
}

// unstampRoot shuts our server out before it lets Kadalu's in.
func unstampRoot(root, kadaluID string) error {
	id, err := uuid.Parse(kadaluID)
	if err != nil {
		return fmt.Errorf("volume id %q: %w", kadaluID, err)
	}
	for _, name := range []string{stampFile, ledgerFile} {
		if err := ignoreAbsent(os.Remove(filepath.Join(root, name))); err != nil {
			return err
		}
	}
	if err := xattr.At(root).Set(volumeIDAttribute, id[:]); err != nil {
		return err
	}
	return syncFileSystem(root)
}
