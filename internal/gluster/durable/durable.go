// Package durable writes the small files that must outlast a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// DraftSuffix ends the name of the file that a crash in Replace may leave.
const DraftSuffix = ".new"

// Replace leaves the old or the new text after a crash, and the new once it returns. A path has one writer at a time.
func Replace(path string, text []byte) error {
	draft, err := os.OpenFile(path+DraftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
