package volume

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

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
