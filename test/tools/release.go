package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

// maxDownload is well above the largest program in the catalog.
const maxDownload = 512 << 20

// download writes the release's program to target, if its checksum holds.
func (r release) download(ctx context.Context, target string) error {
	checksums, err := get(ctx, r.checksumURL)
	if err != nil {
		return err
	}
	want, ok := findChecksum(string(checksums), path.Base(r.url))
	if !ok {
		return fmt.Errorf("%s has no checksum for %s", r.checksumURL, path.Base(r.url))
	}
	data, err := get(ctx, r.url)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	if got := hex.EncodeToString(sum[:]); got != want {
		return fmt.Errorf("%s has the SHA-256 %s, but its makers publish %s", r.url, got, want)
	}
	if r.member != "" {
		if data, err = extract(data, r.member); err != nil {
			return fmt.Errorf("unpack %s from %s: %w", r.member, r.url, err)
		}
	}
	return os.WriteFile(target, data, 0o755)
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}

func findChecksum(checksums, file string) (string, bool) {
	if fields := strings.Fields(checksums); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 && path.Base(fields[1]) == file {
			return fields[0], true
		}
	}
	return "", false
}

func extract(archive []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err == io.EOF {
			return nil, fs.ErrNotExist
		}
		if err != nil {
			return nil, err
		}
		if path.Clean(header.Name) == member {
			return io.ReadAll(files)
		}
	}
}
