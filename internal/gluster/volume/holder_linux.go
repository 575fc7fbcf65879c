package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/internal/size"
)

// Holder is a node that has an image in use. The UID tells it from a later Node of the same name.
type Holder struct{ Node, UID string }

func (s Store) holderPath(name string, generation int) string {
	return filepath.Join(s.dir(name), fmt.Sprintf("holder.%d", generation))
}

// Holder returns who has the image, or the zero Holder.
func (s Store) Holder(record Record) (Holder, error) {
	text, err := os.ReadFile(s.holderPath(record.Name, record.Generation))
	if err != nil {
		return Holder{}, s.absent(err)
	}
	node, uid, _ := strings.Cut(string(text), "@")
	return Holder{node, uid}, nil
}

func (s Store) checkNotHeld(record Record) error {
	if !record.Kind.IsFile() {
		return nil
	}
	holder, err := s.Holder(record)
	if err != nil || holder == (Holder{}) {
		return err
	}
	return heldBy(record, holder)
}

func heldBy(record Record, holder Holder) error {
	return fmt.Errorf("volume %s is %w on node %s; stop its pods there, or if that node is lost, "+
		"give it the taint node.kubernetes.io/out-of-service or delete it", record.Name, ErrInUse, holder.Node)
}

// Hold takes this generation of an image for a node, until Release or Fence. It never expires.
func (s Store) Hold(record Record, me Holder) error {
	moving := fmt.Errorf("volume %s is %w: it is being copied out of a lost node's reach", record.Name, ErrInUse)
	if record.Fencing {
		return moving
	}
	err := createWhole(me.Node+"@"+me.UID, s.holderPath(record.Name, record.Generation))
	if errors.Is(err, fs.ErrExist) {
		var holder Holder
		if holder, err = s.Holder(record); err == nil && holder != me {
			return heldBy(record, holder)
		}
	}
	if err != nil {
		return err
	}
	// We write the holder and then read the record; Fence does the reverse. So one sees the other.
	now, err := s.Get(record.Name)
	if err == nil && (now.Fencing || now.Generation != record.Generation) {
		return moving
	}
	return err
}

// createWhole makes a file that appears with its content, unless it exists. A symbolic link would
// be simpler, but racing clients can leave one with a different gfid on each brick, and unreadable.
func createWhole(content, path string) error {
	// Gluster puts a name of the form .NAME.suffix on the same set as NAME.
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Link(draft.Name(), path)
}

// Release gives up a node's hold on one generation of an image, if it has it.
func (s Store) Release(name string, generation int, me Holder) error {
	holder, err := s.Holder(Record{Name: name, Generation: generation})
	if err != nil || holder != me {
		return err
	}
	return s.absent(os.Remove(s.holderPath(name, generation)))
}

// Fence takes an image from a lost node. Gluster cannot shut a client out, and
// reopens its files when it returns. So the image is copied to a new file and
// the old one removed: whatever that node still writes reaches nothing.
func (s Store) Fence(name string, lost func(Holder) (bool, error)) (Record, error) {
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
		return next, errors.Join(s.removeGeneration(name, record.Generation+1), s.write(next))
	}
	next.Generation++
	if err := s.checkRoomToCopy(record, next); err != nil {
		return Record{}, err
	}
	err = copyImage(s.Path(record), s.Path(next), record.SizeBytes)
	if overtaken := s.checkNotOvertaken(record); overtaken != nil {
		return Record{}, errors.Join(err, overtaken)
	}
	if err != nil {
		// Half a copy would keep a full pool full.
		return Record{}, errors.Join(err, s.removeGeneration(name, next.Generation))
	}
	if err := s.write(next); err != nil {
		return Record{}, err
	}
	return next, s.removeGeneration(name, record.Generation)
}

// checkRoomToCopy keeps a copy that cannot fit from filling the pool under the other volumes, at each try.
func (s Store) checkRoomToCopy(from, to Record) error {
	_, free, err := s.Space()
	if err != nil {
		return err
	}
	needed, err := allocated(s.Path(from))
	if err != nil {
		return err
	}
	// What an interrupted copy left will be overwritten.
	reused, err := allocated(s.Path(to))
	if err = s.absent(err); err != nil {
		return err
	}
	if needed > free+reused {
		return fmt.Errorf("a copy of volume %s needs %s, and its pool has %s free; delete files or volumes there",
			from.Name, size.Format(needed), size.Format(free+reused))
	}
	return nil
}

func allocated(path string) (int64, error) {
	stat, err := Fresh(path)
	return int64(min(stat.Blocks*512, stat.Size)), err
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
