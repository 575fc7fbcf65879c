package volume

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/internal/bounded"
)

// Holder is a node that has an image in use. The UID tells it from a later Node of the same name.
type Holder struct{ Node, UID string }

func (s Store) holderPath(name string, generation int) string {
	return filepath.Join(s.dir(name), fmt.Sprintf("holder.%d", generation))
}

// Holder returns who has the image, or the zero Holder.
func (s Store) Holder(record Record) (Holder, error) {
	text, err := bounded.ReadFile(s.holderPath(record.Name, record.Generation), maxRecord)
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
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	// A node's mount has write-behind, under which only such a write is sure to learn that it failed.
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	_, err = draft.WriteString(content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Link(name, path)
}

// Release gives up a node's hold on one generation of an image, if it has it.
func (s Store) Release(name string, generation int, me Holder) error {
	holder, err := s.Holder(Record{Name: name, Generation: generation})
	if err != nil || holder != me {
		return err
	}
	return s.absent(os.Remove(s.holderPath(name, generation)))
}
