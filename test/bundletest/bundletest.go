// Package bundletest opens a support archive.
package bundletest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/bundle"
)

// Unpack returns the archive's files, by their names within its folder.
func Unpack(t testing.TB, packed []byte) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(archive)
		name, inside := strings.CutPrefix(header.Name, bundle.Folder+"/")
		if err != nil || !inside || header.Mode != 0o600 {
			t.Fatalf("%s, mode %o: %v", header.Name, header.Mode, err)
		}
		files[name] = string(content)
	}
}
