package volume

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/bounded"
	"github.com/stowage-dev/stowage/test/capped"
)

// FuzzRecord checks that no record leads a pod, a deletion or mount's arguments beyond its own volume.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{
		`{"format":1,"kind":"Directory","state":"Live","sizeBytes":1,"createdAt":"2026-01-02T03:04:05Z"}`, `{"kind":"Image","fsType":"xfs","generation":2}`,
		`{"format":2,"kind":"Directory","origin":"subvol/aa/bb/v"}`, `{"kind":"Directory","origin":"subvol/aa/bb/../../../volumes"}`,
		`{"kind":"Image","fsType":"fuse.sh#x"}`, `{"kind":"Block","sizeBytes":-1}`, `{"format":3}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		record, err := parseRecord("v", recordAttribute, text)
		if err != nil {
			return
		}
		record.Name = "v" // Get refuses any other
		store := Store{Root: "/pool"}
		for _, path := range []string{store.Path(record), store.QuotaDir(record)} {
			own := strings.HasPrefix(path+"/", "/pool/volumes/v/") || strings.HasPrefix(path, "/pool/") && !strings.HasPrefix(path+"/", "/pool/volumes/")
			if !own && record.Kind != WholePool {
				t.Errorf("%s leads to %s", text, path)
			}
		}
		if record.Kind == Image && record.FSType != "xfs" && record.FSType != "ext4" || record.SizeBytes < 0 {
			t.Errorf("it accepts %s", text)
		}
		written, err := json.Marshal(record)
		if err != nil {
			return // Go reads some times that it will not write
		}
		again, err := parseRecord("v", recordAttribute, written)
		if rewritten, _ := json.Marshal(again); err != nil || string(rewritten) != string(written) {
			t.Errorf("%s came back as %s: %v", written, rewritten, err)
		}
	})
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"pool/pvc-1", "pool/../x", "-o/x", "a/b\n", "", "UPPER"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := ParseID(text); err == nil && (id.String() != text || filepath.Clean("/"+text) != "/"+text || strings.Count(text, "/") != 1 || text[0] == '-') {
			t.Errorf("%q is the id %+v", text, id)
		}
		if _, err := ParseID("pool/" + NameFor(text)); err != nil {
			t.Errorf("the name for %q is in no id: %v", text, err)
		}
	})
}

func TestGiantFilesOfAPoolAreRefused(t *testing.T) {
	capped.Run(t, func() {
		store, record := Store{Root: t.TempDir()}, Record{Name: "v", Kind: Block, Origin: "rawblock/aa/bb/v"}
		for _, path := range []string{store.holderPath("v", 0), store.infoPath(record.Origin)} {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			capped.Giant(t, path)
		}
		_, holderErr := store.Holder(record)
		for _, err := range []error{holderErr, store.adoptUnclaimed(record.Origin), store.updateInfo(record)} {
			if !errors.Is(err, bounded.ErrTooLarge) {
				t.Errorf("got %v", err)
			}
		}
	})
}
