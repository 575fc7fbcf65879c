//go:build e2e && linux

package brick

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestALiftedMarkIsRestoredAfterARestart(t *testing.T) {
	root := t.TempDir()
	dir, link := filepath.Join(root, "volumes", "v"), filepath.Join(root, "link")
	if err := errors.Join(os.MkdirAll(dir, 0o700), unix.Setxattr(dir, volume.MarkAttribute, []byte("true"), 0), os.Symlink(dir, link)); err != nil {
		t.Fatal(err)
	}
	wantMark := func(when string, want bool) {
		t.Helper()
		if _, err := unix.Getxattr(dir, volume.MarkAttribute, nil); (err == nil) != want {
			t.Errorf("%s, reading the mark gave %v", when, err)
		}
	}
	newMarkLifter(root).lift(link)
	if err := os.Remove(link); err != nil {
		t.Fatal(err)
	}
	newMarkLifter(root).restore(time.Now())
	wantMark("while the heal may still come", false)
	newMarkLifter(root).restore(time.Now().Add(restoreDelay))
	wantMark("later", true)
}
