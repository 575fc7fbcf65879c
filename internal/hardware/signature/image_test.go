package signature

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stowage-dev/stowage/test/expect"
)

const blockSize = 4 * kib

// image is a sparse disk in memory.
type image struct {
	Size   int64
	Blocks map[int64][]byte
}

func (i *image) block(offset int64) []byte {
	if data := i.Blocks[offset]; data != nil {
		return data
	}
	return make([]byte, blockSize)
}

func (i *image) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		n += copy(p[n:], i.block(at - at%blockSize)[at%blockSize:])
	}
	return n, nil
}

// write copies each block that it changes, so that images can share the rest.
func (i *image) write(offset int64, data []byte) {
	if i.Blocks == nil {
		i.Blocks = map[int64][]byte{}
	}
	for len(data) > 0 {
		start := offset - offset%blockSize
		i.Blocks[start] = slices.Clone(i.block(start))
		n := copy(i.Blocks[start][offset-start:], data)
		offset, data = offset+int64(n), data[n:]
	}
}

func (i *image) save(t *testing.T, path string) {
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	must(t, file.Truncate(i.Size))
	for offset, data := range i.Blocks {
		_, err := file.WriteAt(data, offset)
		must(t, err)
	}
}

func (i *image) probe(t *testing.T) Found {
	t.Helper()
	found, err := Probe(i, i.Size)
	must(t, err)
	return found
}

func load(t testing.TB) (all map[string]*recording) {
	file, err := os.Open(recordings)
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	must(t, json.NewDecoder(unpacked).Decode(&all))
	return all
}

var must = expect.NoError
