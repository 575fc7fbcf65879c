//go:build linux

package blockdev

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/test/property"
)

var errKilled = errors.New("killed")

// mortal is a sparse file that takes a number of writes, and of the next only the first page.
type mortal struct {
	*os.File
	writes int
}

func (m *mortal) WriteAt(data []byte, offset int64) (int, error) {
	if m.writes--; m.writes < 0 {
		n, err := m.File.WriteAt(data[:min(len(data), 4096)], offset)
		return n, errors.Join(err, errKilled)
	}
	// A hole reads like the zeros that were given, and costs nothing.
	return len(data), unix.Fallocate(int(m.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, int64(len(data)))
}

func (*mortal) Sync() error { return nil }

func TestErasingCanBeCutOffAnywhere(t *testing.T) {
	const start, size, fence = mib, 101<<30 + 512, "a neighbour's data"
	type mark struct {
		offset int64
		magic  string
	}
	marks := []mark{
		{0, "boot code that no format explains"}, {64<<10 + 64, "_BHRfS_M"}, {4 * mib, "SKUL\xba\xbe"},
		{size - 512, "EFI PART"}, {(size - 8192) &^ 4095, "\xfc\x4e\x2b\xa9\x01"},
	}
	for _, offset := range signature.BlueStoreOffsets[:4] {
		marks = append(marks, mark{offset, "bluestore block device"})
	}
	path := filepath.Join(t.TempDir(), "disk")
	property.Check(t, func(t *rapid.T) {
		must := func(_ int, err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		file, err := os.Create(path)
		must(0, err)
		defer file.Close()
		fences := []int64{start - int64(len(fence)), start + size}
		for _, offset := range fences {
			must(file.WriteAt([]byte(fence), offset))
		}
		for _, m := range rapid.SliceOfN(rapid.SampledFrom(marks), 1, 6).Draw(t, "marks") {
			must(file.WriteAt([]byte(m.magic), start+m.offset))
		}
		probe := func() []v1alpha1.Signature {
			found, err := signature.Probe(io.NewSectionReader(file, start, size), size)
			must(0, err)
			return found.Signatures
		}

		before := probe()
		if err := zeroLabels(&mortal{file, rapid.IntRange(0, 5).Draw(t, "writes")}, start, size); !errors.Is(err, errKilled) {
			must(0, err)
		}
		for _, s := range probe() {
			if !slices.Contains(before, s) {
				t.Fatalf("a second run would refuse the new signature %+v", s)
			}
		}
		must(0, zeroLabels(&mortal{file, 100}, start, size))
		if left := probe(); len(left) > 0 {
			t.Fatalf("left %+v", left)
		}
		for _, offset := range fences {
			got := make([]byte, len(fence))
			if must(file.ReadAt(got, offset)); string(got) != fence {
				t.Fatalf("wrote outside the extent, at %d", offset)
			}
		}
	})
}
