package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	_ "crypto/sha256" // go-digest uses only the hashes that are linked in.
	"io"
	"strings"

	"github.com/opencontainers/go-digest"
)

// A Layer is an uncompressed tar. Whatever pushes the image compresses it.
type Layer struct {
	Digest digest.Digest
	Size   int64
	Open   func() (io.ReadCloser, error)
}

// A File is one entry of a layer, owned by root. A Path that ends in a slash is a folder.
type File struct {
	Path string
	// Mode defaults to 0644, and to 0755 for a folder.
	Mode int64
	Data []byte
	// Link makes the file a symbolic link to this target.
	Link string
}

// NewLayer returns a layer of the given files, held in memory.
func NewLayer(files ...File) (Layer, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := writeFiles(archive, files); err != nil {
		return Layer{}, err
	}
	if err := archive.Close(); err != nil {
		return Layer{}, err
	}
	data := buffer.Bytes()
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	return Layer{Digest: digest.FromBytes(data), Size: int64(len(data)), Open: open}, nil
}

func writeFiles(archive *tar.Writer, files []File) error {
	for _, file := range files {
		header := tar.Header{Name: strings.TrimPrefix(file.Path, "/"), Mode: cmp.Or(file.Mode, 0o644), Size: int64(len(file.Data))}
		switch {
		case file.Link != "":
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		case strings.HasSuffix(file.Path, "/"):
			header.Typeflag, header.Mode = tar.TypeDir, cmp.Or(file.Mode, 0o755)
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return err
		}
	}
	return nil
}

func (l Layer) writeBlob(archive *tar.Writer) error {
	content, err := l.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if err := archive.WriteHeader(&tar.Header{Name: blobPath(l.Digest), Mode: 0o644, Size: l.Size}); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}
