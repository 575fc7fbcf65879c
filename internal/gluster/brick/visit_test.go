//go:build e2e && linux

package brick_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
)

func TestALookCountsVolumesAndTellsTheRootsBlamesApart(t *testing.T) {
	const gfid = "aabb0000-0000-4000-8000-000000000000"
	dir := t.TempDir()
	root := brick.Config{Dir: dir}.Root()
	for _, name := range []string{
		"stat.db", "info/subvol/aa/bb/pvc-1.json", "subvol/aa/bb/pvc-1/one", "subvol/aa/bb/pvc-1/two",
		".glusterfs/aa/bb/" + gfid, ".glusterfs/indices/xattrop/" + gfid, ".glusterfs-anonymous-inode-1/x",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	}
	pending := append(make([]byte, 11), 1)
	must(t, unix.Setxattr(root, "trusted.glusterfs.volume-id", []byte("0123456789abcdef"), 0))
	must(t, unix.Setxattr(root, "trusted.afr.p-client-1", make([]byte, 12), 0))
	must(t, unix.Setxattr(root, "trusted.afr.p-client-2", pending, 0))
	must(t, unix.Setxattr(filepath.Join(root, ".glusterfs/aa/bb", gfid), "trusted.afr.p-client-1", pending, 0))
	found, err := brick.Host{Root: "/"}.Look(brick.Look{Place: brick.Place{Path: dir}})
	must(t, err)
	if found.Names != 5 || !slices.Equal(found.RootBlames, []string{"p-client-2"}) || !slices.Equal(found.Blames, []string{"p-client-1"}) {
		t.Errorf("found %+v", found)
	}
}
