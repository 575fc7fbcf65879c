//go:build e2e && linux

package volume_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestAPlainDirectoryIsNeverTakenForAnEmptyPool(t *testing.T) {
	store := volume.Store{Root: t.TempDir()}
	_, created := store.Create(volume.Record{Name: "v", Kind: volume.Directory, SizeBytes: mib}, nil)
	_, got := store.Get("v")
	_, _, listed := store.List()
	_, deleted := store.Delete("v", v1alpha1.ReclaimDelete)
	for what, err := range map[string]error{"Create": created, "Get": got, "List": listed, "Delete": deleted, "Release": store.Release("v", 0, volume.Holder{Node: "a"})} {
		if !errors.Is(err, volume.ErrNotMounted) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	if entries, _ := os.ReadDir(store.Root); len(entries) > 0 {
		t.Errorf("the mount point has got %v", entries)
	}
}

func TestACreationCutShortAtAnyStepIsFinishedOrErased(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica3, 3)
	create(t, store, "first", volume.Directory, mib)
	steps := []func(dir string) error{
		func(dir string) error { return os.Mkdir(dir, 0o700) },
		func(dir string) error { return unix.Setxattr(dir, volume.MarkAttribute, []byte("true"), 0) },
		func(dir string) error { return unix.Setxattr(dir, volume.LimitAttribute, []byte("1048576"), 0) },
		func(dir string) error { return os.Mkdir(dir+"/data", 0o755) },
	}
	for done := range steps {
		finished, erased := fmt.Sprint("finished", done), fmt.Sprint("erased", done)
		for _, step := range steps[:done+1] {
			must(t, errors.Join(step(filepath.Join(store.Root, "volumes", finished)), step(filepath.Join(store.Root, "volumes", erased))))
		}
		if _, err := store.Get(finished); !errors.Is(err, volume.ErrNotFound) {
			t.Errorf("after step %d the volume counts as made: %v", done, err)
		}
		record := create(t, store, finished, volume.Directory, mib)
		if err := writeAt(store.Path(record)+"/big", random(2*mib), 0); !errors.Is(err, syscall.EDQUOT) {
			t.Errorf("after step %d a write past the size gave %v", done, err)
		}
		_, err := store.Delete(erased, v1alpha1.ReclaimDelete)
		must(t, err)
	}
	if entries, _ := os.ReadDir(store.Root + "/volumes"); len(entries) != 1+len(steps) {
		t.Errorf("the pool has %v", entries)
	}
}

func TestOnlyAnArchivedVolumeCanBePurged(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica1, 2)
	data := random(100)
	for name, policy := range map[string]v1alpha1.ReclaimPolicy{"archived": v1alpha1.ReclaimArchive, "retained": v1alpha1.ReclaimRetain, "live": ""} {
		file := store.Path(create(t, store, name, volume.Directory, mib)) + "/file"
		must(t, writeAt(file, data, 0))
		if policy != "" {
			_, err := store.Delete(name, policy)
			must(t, err)
			// A repeated call must not erase what the first one kept.
			_, err = store.Delete(name, v1alpha1.ReclaimDelete)
			must(t, err)
		}
		expectAt(t, file, data, 0)
		err := store.Purge(name)
		if _, statErr := os.Stat(file); (err == nil) != (name == "archived") || errors.Is(statErr, fs.ErrNotExist) != (name == "archived") {
			t.Errorf("purging the %s volume gave %v, and its file %v", name, err, statErr)
		}
	}
}

func TestAWholePoolHasOneOwnerAndKeepsItsFiles(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica1, 1)
	store.Single = true
	data := random(100)
	must(t, writeAt(store.Path(create(t, store, "a", volume.WholePool, mib))+"/file", data, 0))
	if _, err := store.Create(volume.Record{Name: "b", Kind: volume.WholePool}, nil); !errors.Is(err, volume.ErrInUse) {
		t.Errorf("a second volume gave %v", err)
	}
	_, err := store.Delete("b", v1alpha1.ReclaimDelete)
	must(t, err)
	_, err = store.Get("a")
	must(t, err)
	_, err = store.Delete("a", v1alpha1.ReclaimDelete)
	must(t, err)
	expectAt(t, store.Path(create(t, store, "b", volume.WholePool, mib))+"/file", data, 0)
}

func TestACloneOfADirectoryKeepsWhatUsersCanSee(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica3, 3)
	source, data := create(t, store, "source", volume.Directory, 10*mib), random(300_000)
	from := store.Path(source)
	must(t, errors.Join(
		os.MkdirAll(from+"/a/b", 0o750), writeAt(from+"/a/b/file", data, 0), writeAt(from+"/empty", nil, 0), writeAt(from+"/sparse", data, 100*mib),
		os.Chown(from+"/a/b/file", 1000, 2000), os.Chmod(from+"/a/b/file", 0o640|fs.ModeSetuid), os.Link(from+"/a/b/file", from+"/twin"),
		os.Symlink("/etc/passwd", from+"/link"), unix.Mkfifo(from+"/pipe", 0o600), unix.Setxattr(from+"/a", "user.note", []byte("kept"), 0),
	))
	clone, err := store.Create(volume.Record{Name: "clone", Kind: volume.Directory, SizeBytes: 10 * mib}, &volume.Source{Store: store, Record: source})
	must(t, err)
	to := store.Path(clone)
	describe := func(path string) string {
		info, err := os.Lstat(path)
		must(t, err)
		stat, note := info.Sys().(*syscall.Stat_t), make([]byte, 4)
		link, _ := os.Readlink(path)
		_, _ = unix.Lgetxattr(path, "user.note", note)
		if !info.Mode().IsRegular() {
			return fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, link, string(note))
		}
		return fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, stat.Nlink, info.Size(), info.ModTime())
	}
	for _, name := range []string{"", "/a", "/a/b/file", "/twin", "/empty", "/sparse", "/link", "/pipe"} {
		if want, got := describe(from+name), describe(to+name); got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
	expectAt(t, to+"/twin", data, 0)
	expectAt(t, to+"/sparse", data, 100*mib)
}

// An adopted volume, or one of an External pool, may have been written through a mount with --acl.
func TestACloneKeepsAccessControlLists(t *testing.T) {
	t.Parallel()
	const attribute = "system.posix_acl_access"
	// user::rw-, user:1000:rw-, group::---, mask::rw-, other::---
	list, err := hex.DecodeString("02000000" + "01000600ffffffff" + "02000600e8030000" + "04000000ffffffff" + "10000600ffffffff" + "20000000ffffffff")
	must(t, err)
	pool, store := newPool(t, v1alpha1.PoolReplica1, 1)
	source, theirs := create(t, store, "source", volume.Directory, mib), mount(t, pool, "--acl")
	must(t, errors.Join(writeAt(theirs.Path(source)+"/file", random(10), 0), unix.Setxattr(theirs.Path(source)+"/file", attribute, list, 0)))
	clone, err := store.Create(volume.Record{Name: "clone", Kind: volume.Directory, SizeBytes: mib}, &volume.Source{Store: store, Record: source})
	must(t, err)
	got := make([]byte, len(list))
	if _, err := unix.Getxattr(theirs.Path(clone)+"/file", attribute, got); err != nil || !bytes.Equal(got, list) {
		t.Errorf("the clone's list is %x (error %v)", got, err)
	}
}

func TestADeviceFileInAVolumeCannotBeOpened(t *testing.T) {
	t.Parallel()
	_, store := newPool(t, v1alpha1.PoolReplica1, 1)
	null := filepath.Join(store.Path(create(t, store, "v", volume.Directory, mib)), "null")
	must(t, unix.Mknod(null, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))))
	if _, err := os.ReadFile(null); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("reading a device file gave %v", err)
	}
}

func TestOfManyNodesThatRaceForAnImageOneGetsIt(t *testing.T) {
	t.Parallel()
	pool, store := newPool(t, v1alpha1.PoolReplica3, 6)
	record := create(t, store, "v", volume.Block, mib)
	nodes := []volume.Store{mount(t, pool), mount(t, pool), mount(t, pool)}
	for round := range 20 {
		outcomes := make([]error, len(nodes))
		var race sync.WaitGroup
		for i, node := range nodes {
			race.Go(func() { outcomes[i] = node.Hold(record, volume.Holder{Node: fmt.Sprint("n", i), UID: "u"}) })
		}
		race.Wait()
		winners := 0
		for _, err := range outcomes {
			if err == nil {
				winners++
			}
		}
		if winners != 1 {
			t.Fatalf("round %d had %d winners: %v", round, winners, outcomes)
		}
		if _, err := store.Delete("v", v1alpha1.ReclaimDelete); !errors.Is(err, volume.ErrInUse) {
			t.Fatalf("deleting a held image gave %v", err)
		}
		for i, node := range nodes {
			must(t, node.Release("v", 0, volume.Holder{Node: fmt.Sprint("n", i), UID: "u"}))
		}
	}
}
