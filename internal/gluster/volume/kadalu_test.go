//go:build e2e && linux

package volume_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// layLikeKadalu makes a volume of 8 MiB, with its file under info. It holds the bytes that are returned.
func layLikeKadalu(t *testing.T, store volume.Store, origin string, quota bool) []byte {
	t.Helper()
	at, info, data := filepath.Join(store.Root, origin), filepath.Join(store.Root, "info", origin+".json"), random(4096)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(at), 0o755), os.MkdirAll(filepath.Dir(info), 0o755)))
	must(t, os.WriteFile(info, fmt.Appendf(nil, `{"size": %d, "path_prefix": %q}`, 8*mib, filepath.Dir(origin)), 0o644))
	if !strings.HasPrefix(origin, "subvol") {
		must(t, errors.Join(writeAt(at, data, 0), os.Truncate(at, 8*mib)))
		return data
	}
	must(t, os.Mkdir(at, 0o777))
	if quota {
		must(t, errors.Join(unix.Setxattr(at, volume.MarkAttribute, []byte("true"), 0), unix.Setxattr(at, volume.LimitAttribute, []byte("8388608"), 0)))
	}
	must(t, writeAt(filepath.Join(at, "file"), data, 0))
	return data
}

func TestKadalusVolumesAreAdoptedAndHandedBack(t *testing.T) {
	_, store := newPool(t, v1alpha1.PoolReplica1, 2)
	claimed := []volume.Record{
		{Name: "kept", Kind: volume.Directory, Origin: "subvol/aa/bb/kept", SizeBytes: 8 * mib},
		{Name: "gone", Kind: volume.Directory, Origin: "subvol/aa/bb/gone", SizeBytes: 8 * mib},
		{Name: "loose", Kind: volume.Directory, Origin: "subvol/aa/cc/loose", SizeBytes: 8 * mib},
		{Name: "raw", Kind: volume.Block, Origin: "rawblock/aa/bb/raw", SizeBytes: 8 * mib},
	}
	data := map[string][]byte{}
	for _, record := range claimed {
		data[record.Name] = layLikeKadalu(t, store, record.Origin, record.Name != "loose")
	}
	layLikeKadalu(t, store, "subvol/aa/bb/archived-old", true)
	layLikeKadalu(t, store, "virtblock/aa/bb/retained", false)
	must(t, os.WriteFile(filepath.Join(store.Root, "info/subvol/aa/bb/erased.json"), nil, 0o644))

	must(t, errors.Join(store.Adopt(claimed), store.Adopt(claimed)))
	records, unreadable, err := store.List()
	must(t, errors.Join(append(unreadable, err)...))
	got := map[string]string{}
	for _, record := range records {
		got[record.Name] = fmt.Sprint(record.Kind, " ", record.State, " ", store.HasQuota(record))
	}
	const want = "map[archived-old:Directory Archived true gone:Directory Live true kept:Directory Live true " +
		"loose:Directory Live false raw:Block Live false retained:Image Retained false]"
	if fmt.Sprint(got) != want {
		t.Fatalf("the records are %v", got)
	}

	kept, err := store.Expand("kept", 16*mib)
	must(t, err)
	if usage, err := store.Usage(kept); err != nil || usage.Limit/mib != 16 {
		t.Errorf("the grown volume shows %+v (error %v)", usage, err)
	}
	raw, err := store.Get("raw")
	must(t, err)
	holder := volume.Holder{Node: "n1", UID: "1"}
	must(t, store.Hold(raw, holder))
	expectAt(t, store.Path(raw), data["raw"], 0)
	_, err = store.Delete("gone", v1alpha1.ReclaimDelete)
	must(t, errors.Join(err, store.Purge("archived-old")))

	if err := store.HandBack(); !errors.Is(err, volume.ErrInUse) {
		t.Errorf("handing back an image in use gave %v", err)
	}
	must(t, errors.Join(store.Release("raw", 0, holder), store.HandBack(), store.HandBack()))
	expectAt(t, filepath.Join(store.Root, "subvol/aa/bb/kept/file"), data["kept"], 0)
	expectAt(t, filepath.Join(store.Root, "rawblock/aa/bb/raw"), data["raw"], 0)
	expectAt(t, filepath.Join(store.Root, "info/subvol/aa/bb/kept.json"), []byte(`{"size":16777216,"path_prefix":"subvol/aa/bb"}`), 0)
	for _, name := range []string{"subvol/aa/bb/gone", "info/subvol/aa/bb/gone.json", "subvol/aa/bb/archived-old", "volumes/kept", "volumes/raw"} {
		if _, err := os.Lstat(filepath.Join(store.Root, name)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is still there (error %v)", name, err)
		}
	}

	missing := volume.Record{Name: "missing", Kind: volume.Directory, Origin: "subvol/aa/bb/missing"}
	if err := store.Adopt([]volume.Record{missing}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("adopting a volume that is not there gave %v", err)
	}
}

// A renamed file may have a pointer on another set, which names the set with the data. Kadalu calls some sets otherwise.
func TestAPointerWithKadalusNameForASetIsFollowed(t *testing.T) {
	const pointer, files = "trusted.glusterfs.dht.linkto", 20
	pool, store := newPool(t, v1alpha1.PoolReplica1, 2)
	rewritten := 0
	for i := range files {
		name := fmt.Sprint("file-", i)
		must(t, writeAt(filepath.Join(store.Root, "draft"), []byte(name), 0))
		must(t, os.Rename(filepath.Join(store.Root, "draft"), filepath.Join(store.Root, name)))
		for set, brick := range pool.Bricks {
			theirs := fmt.Appendf(nil, "%s-replicate-%d\x00", pool.Object.Name, 1-set)
			if unix.Setxattr(filepath.Join(brick.Root, name), pointer, theirs, unix.XATTR_REPLACE) == nil {
				rewritten++
			}
		}
	}
	if rewritten == 0 {
		t.Fatal("no file has a pointer")
	}
	root := pool.Mount(t)
	for i := range files {
		name := fmt.Sprint("file-", i)
		expectAt(t, filepath.Join(root, name), []byte(name), 0)
	}
}

func TestAnImageHasItsRecordBeforeItMoves(t *testing.T) {
	_, store := newPool(t, v1alpha1.PoolReplica1, 1)
	image := volume.Record{Name: "raw", Kind: volume.Block, Origin: "rawblock/aa/bb/raw", SizeBytes: 8 * mib}
	data, origin := layLikeKadalu(t, store, image.Origin, false), filepath.Join(store.Root, image.Origin)
	cutShort := func() {
		t.Helper()
		must(t, errors.Join(os.MkdirAll(filepath.Dir(store.Path(image)), 0o700), os.WriteFile(store.Path(image), nil, 0o600)))
		if store.Adopt([]volume.Record{image}) == nil {
			t.Fatal("the image was moved onto another file")
		}
		_, err := store.Get(image.Name)
		must(t, errors.Join(err, os.Remove(store.Path(image))))
	}
	cutShort()
	must(t, store.HandBack())
	expectAt(t, origin, data, 0)
	cutShort()
	must(t, store.Adopt([]volume.Record{image}))
	expectAt(t, store.Path(image), data, 0)
}
