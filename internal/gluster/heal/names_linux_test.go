package heal_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/test/capped"
)

func TestAPathThatANameMadeUpHasNoCopy(t *testing.T) {
	var own heal.Brick
	own.Dir = t.TempDir()
	root, outside := own.Root(), filepath.Join(own.Dir, "outside")
	if err := errors.Join(os.MkdirAll(root+"/.glusterfs", 0o700), os.WriteFile(outside, nil, 0o600), os.Symlink(own.Dir, root+"/link"), os.Symlink("loop", root+"/loop")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/link/outside", "/../../outside", "/loop/a", "/.glusterfs", "/" + strings.Repeat("n", 256), strings.Repeat("/d", 4000), "/a\x00"} {
		if found, err := own.Copy(heal.File{Path: path}); found != nil || err != nil {
			t.Errorf("%.40q has the copy %+v: %.200v", path, found, err)
		}
	}
}

func TestAGiantEntryIsPassedOver(t *testing.T) {
	capped.Run(t, func() {
		zeros, err := os.Open("/dev/zero")
		if err != nil {
			t.Fatal(err)
		}
		defer zeros.Close()
		backlog, err := heal.ReadBacklog(io.MultiReader(strings.NewReader("/"), io.LimitReader(zeros, 2<<30), strings.NewReader(" \n/next \n")))
		if err != nil || len(backlog.Files) != 1 || backlog.Files[0].Path != "/next" {
			t.Errorf("%d files: %v", len(backlog.Files), err)
		}
	})
}
