package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func tarball(t *testing.T, name, content string) []byte {
	t.Helper()
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(archive.AddFS(fstest.MapFS{name: {Data: []byte(content)}}), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func TestInstallFromReleaseWithoutMicromamba(t *testing.T) {
	const content = "#!/bin/true\n"
	packed := tarball(t, "v1/tool", content)
	files := fstest.MapFS{
		"tool":        {Data: []byte(content)},
		"tool.sha256": {Data: fmt.Appendf(nil, "%x", sha256.Sum256([]byte(content)))},
		"tool.tgz":    {Data: packed},
		"SHA256SUMS":  {Data: fmt.Appendf(nil, "%064d  tool\n%x  tool.tgz\n", 0, sha256.Sum256(packed))},
	}
	for name, test := range map[string]struct{ file, checksums, member, wantErr string }{
		"bare program":     {file: "tool", checksums: "tool.sha256"},
		"archive":          {file: "tool.tgz", checksums: "SHA256SUMS", member: "v1/tool"},
		"wrong checksum":   {file: "tool", checksums: "SHA256SUMS", wantErr: "but its makers publish"},
		"unlisted file":    {file: "other", checksums: "SHA256SUMS", wantErr: "no checksum for other"},
		"no checksum file": {file: "tool", checksums: "gone", wantErr: "404"},
		"missing member":   {file: "tool.tgz", checksums: "SHA256SUMS", member: "tool", wantErr: "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PATH", "")
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", "")
			server := httptest.NewServer(http.FileServerFS(files))
			p := program{version: "1", release: release{server.URL + "/" + test.file, server.URL + "/" + test.checksums, test.member}}
			_, firstErr := p.install(t.Context(), "tool")
			// With the server gone, only the cache can answer.
			server.Close()
			path, err := p.install(t.Context(), "tool")
			if test.wantErr != "" {
				if firstErr == nil || !strings.Contains(firstErr.Error(), test.wantErr) || err == nil {
					t.Fatalf("errors = %v, then %v; want %q, and nothing cached", firstErr, err, test.wantErr)
				}
				return
			}
			got, readErr := os.ReadFile(path)
			if err := errors.Join(firstErr, err, readErr); err != nil || string(got) != content {
				t.Fatalf("installed %q, %v", got, err)
			}
			if info, err := os.Stat(path); err != nil || info.Mode()&0o100 == 0 {
				t.Errorf("the program cannot be run: %v, %v", info, err)
			}
		})
	}
}

func TestUnknownProgram(t *testing.T) {
	if _, err := Path(t.Context(), "kubectI"); err == nil || !strings.Contains(err.Error(), "kubectl") {
		t.Errorf("error = %v, want the known names", err)
	}
}

func TestMissingDebianPackages(t *testing.T) {
	packages := DebianPackages{"sh": "dash", "/": "base-files", "no-such-program": "extra", "/no/such/file": "extra"}
	if got := strings.Join(packages.Missing(), " "); got != "extra" {
		t.Errorf("missing = %q", got)
	}
}
