package volume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/test/expect"
)

func TestACloneStopsAtANameThatChangesItsType(t *testing.T) {
	from, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	name := filepath.Join(from, "name")
	must := func(errs ...error) {
		t.Helper()
		expect.NoError(t, errors.Join(errs...))
	}
	source, err := os.OpenRoot(from)
	must(err)
	defer source.Close()
	clone := treeCopy{source, t.TempDir(), map[uint64]string{}}

	must(os.WriteFile(outside, []byte("kept"), 0o600), os.Symlink(outside, name), clone.entry("name"))
	must(os.Remove(name), os.WriteFile(name, []byte("other"), 0o600))
	err = clone.entry("name")
	if text, _ := os.ReadFile(outside); !errors.Is(err, fs.ErrExist) || string(text) != "kept" {
		t.Errorf("a name listed as a link and then as a file gave %v, and the link's target has %q", err, text)
	}

	asFile, err := os.Lstat(name)
	must(err, os.Remove(name), unix.Mkfifo(name, 0o600))
	if err := clone.content("name", filepath.Join(clone.to, "second"), asFile); !errors.Is(err, ErrInUse) {
		t.Errorf("a file that became a pipe gave %v", err)
	}
}
