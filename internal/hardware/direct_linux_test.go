package hardware

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDirectReadsAtAnyOffset(t *testing.T) {
	data := make([]byte, 3*directAlignment+512)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	path := filepath.Join(t.TempDir(), "disk")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := openDirect(path, "0:0"); err == nil {
		t.Error("a plain file passed for a disk")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		t.Skip("the temporary folder has no direct I/O:", err)
	}
	defer file.Close()
	for offset, length := range map[int]int{0: len(data), 510: 2, 4090: 100, len(data) - 512: 512} {
		got := make([]byte, length)
		if _, err := (direct{file}).ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, data[offset:offset+length]) {
			t.Errorf("%d bytes at %d are wrong: %v", length, offset, err)
		}
	}
	if _, err := (direct{file}).ReadAt(make([]byte, 2), int64(len(data)-1)); err == nil {
		t.Error("read past the end")
	}
}
