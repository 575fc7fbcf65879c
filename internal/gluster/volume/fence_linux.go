package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stowage-dev/stowage/internal/size"
)

// Fence takes an image from a lost node. Gluster cannot shut a client out, and
// reopens its files when it returns. So the image is copied to a new file and
// the old one removed: whatever that node still writes reaches nothing.
// The copy may land on any set, so setRoom is what the fullest one has free.
func (s Store) Fence(name string, setRoom int64, lost func(Holder) (bool, error)) (Record, error) {
	record, err := s.Get(name)
	if err != nil {
		return Record{}, err
	}
	if !record.Fencing {
		if gone, err := s.holderIs(record, lost); err != nil || !gone {
			return record, errors.Join(err, s.removeGeneration(name, record.Generation-1))
		}
		record.Fencing = true
		if err := s.write(record); err != nil {
			return Record{}, err
		}
	}
	// The image may have changed hands before the record said to keep off, or since an earlier try.
	gone, err := s.holderIs(record, lost)
	if err != nil {
		return Record{}, err
	}
	next := record
	next.Fencing = false
	if !gone {
		return next, errors.Join(s.removeGeneration(name, record.Generation+1), s.discardDrafts(record), s.write(next))
	}
	next.Generation++
	if err := s.discardDrafts(record); err != nil {
		return Record{}, err
	}
	if err := s.checkRoomToCopy(record, setRoom); err != nil {
		return Record{}, err
	}
	draft, err := s.draftCopy(record)
	if err != nil {
		return Record{}, errors.Join(err, s.checkNotOvertaken(record))
	}
	if err := s.promote(draft, record, next); err != nil {
		return Record{}, err
	}
	return next, s.removeGeneration(name, record.Generation)
}

// draftPattern names the unfinished copies of an image. Gluster puts .NAME.suffix on the same set as NAME.
func (s Store) draftPattern(record Record) (dir, pattern string) {
	dir, next := filepath.Split(filepath.Join(s.Root, ImagePath(record.Name, record.Generation+1)))
	return dir, "." + next + ".*"
}

// draftCopy copies an image to a name of its own. So a provisioner that was paused
// in mid-copy, and wakes after its successor has finished, writes into no live image.
func (s Store) draftCopy(record Record) (string, error) {
	draft, err := os.CreateTemp(s.draftPattern(record))
	if err != nil {
		return "", err
	}
	if err := errors.Join(draft.Close(), copyImage(s.Path(record), draft.Name(), record.SizeBytes)); err != nil {
		// Half a copy would keep a full pool full.
		return "", errors.Join(err, s.absent(os.Remove(draft.Name())))
	}
	return draft.Name(), nil
}

// promote makes a draft the image. That fails if a successor has begun, since it removes our draft.
func (s Store) promote(draft string, record, next Record) error {
	if err := s.checkNotOvertaken(record); err != nil {
		return errors.Join(err, s.absent(os.Remove(draft)))
	}
	if err := os.Rename(draft, s.Path(next)); err != nil {
		return err
	}
	return s.write(next)
}

// discardDrafts removes what earlier tries have left.
func (s Store) discardDrafts(record Record) error {
	dir, pattern := s.draftPattern(record)
	drafts, err := fs.Glob(os.DirFS(dir), pattern)
	for _, draft := range drafts {
		err = errors.Join(err, s.absent(os.Remove(filepath.Join(dir, draft))))
	}
	return err
}

// checkRoomToCopy keeps a copy that cannot fit from filling a set under the other volumes, at each try.
func (s Store) checkRoomToCopy(record Record, setRoom int64) error {
	_, free, err := s.Space()
	if err != nil {
		return err
	}
	stat, err := Fresh(s.Path(record))
	if err != nil {
		return err
	}
	if needed, room := int64(min(stat.Blocks*512, stat.Size)), min(free, setRoom); needed > room {
		return fmt.Errorf("a copy of volume %s needs %s, and its pool has room for a file of %s; delete files or volumes there",
			record.Name, size.Format(needed), size.Format(room))
	}
	return nil
}

func (s Store) holderIs(record Record, lost func(Holder) (bool, error)) (bool, error) {
	holder, err := s.Holder(record)
	gone := false
	if err == nil && holder != (Holder{}) {
		gone, err = lost(holder)
	}
	if err != nil {
		return false, err
	}
	return gone, s.checkNotOvertaken(record)
}

// checkNotOvertaken follows each slow step of a Fence. A provisioner that was paused may wake
// after its successor has finished, and what it takes for half a copy is then the only image.
func (s Store) checkNotOvertaken(record Record) error {
	now, err := s.Get(record.Name)
	if err == nil && (now.Generation != record.Generation || now.Fencing != record.Fencing) {
		return fmt.Errorf("volume %s is %w: another provisioner has worked on it meanwhile", record.Name, ErrInUse)
	}
	return err
}

func (s Store) removeGeneration(name string, generation int) error {
	if generation < 0 {
		return nil
	}
	return errors.Join(
		s.absent(os.Remove(filepath.Join(s.Root, ImagePath(name, generation)))),
		s.absent(os.Remove(s.holderPath(name, generation))),
	)
}

// HasOldImage tells whether a Fence was cut short before it removed the file that the lost node has open.
func (s Store) HasOldImage(record Record) bool {
	if record.Generation == 0 {
		return false
	}
	_, err := os.Lstat(s.holderPath(record.Name, record.Generation-1))
	return err == nil
}
