package image

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func untar(t *testing.T, data []byte) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for archive := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err == nil {
			files[header.Name], err = io.ReadAll(archive)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func stowageArchive(t *testing.T, name string, omitLayer bool) ([]byte, error) {
	t.Helper()
	root, err := NewLayer(File{Path: "/usr/sbin/glusterfsd"})
	if err != nil {
		t.Fatal(err)
	}
	img, err := Stowage(name, "arm64", []byte("binary"), root)
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	err = img.WriteArchive(&archive, map[digest.Digest]bool{img.Layers[0].Digest: omitLayer})
	return archive.Bytes(), err
}

func TestStowageImageHasTheBinaryOnItsRoot(t *testing.T) {
	archive, err := stowageArchive(t, "stowage:v1", false)
	if err != nil {
		t.Fatal(err)
	}
	files := untar(t, archive)
	blob := func(d oci.Descriptor) []byte {
		data := files[blobPath(d.Digest)]
		if digest.FromBytes(data) != d.Digest || int64(len(data)) != d.Size {
			t.Fatalf("blob %s does not match its descriptor", d.Digest)
		}
		return data
	}
	manifest := decode[oci.Manifest](t, blob(decode[oci.Index](t, files["index.json"]).Manifests[0]))
	config := decode[oci.Image](t, blob(manifest.Config))
	if !slices.Equal(config.Config.Entrypoint, []string{"/stowage"}) || config.Architecture != "arm64" {
		t.Errorf("config = %+v", config)
	}
	if root := untar(t, blob(manifest.Layers[1])); len(root) != 1 || string(root["stowage"]) != "binary" {
		t.Errorf("the image holds %q", root)
	}
	if again, _ := stowageArchive(t, "stowage:v1", false); !bytes.Equal(archive, again) {
		t.Error("the same binary gave another archive")
	}
	if thin, _ := stowageArchive(t, "stowage:v1", true); len(untar(t, thin)) != len(files)-1 {
		t.Error("an omitted layer was written")
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"stowage:v1":          "docker.io/library/stowage:v1",
		"team/stowage:v1":     "docker.io/team/stowage:v1",
		"localhost/ceph:v1":   "localhost/ceph:v1",
		"host:5000/stowage:1": "host:5000/stowage:1",
	} {
		if got := (Image{Name: name}).FullName(); got != want {
			t.Errorf("%s is known as %s, want %s", name, got, want)
		}
	}
	for _, name := range []string{"", "stowage", "host:5000/stowage"} {
		if _, err := stowageArchive(t, name, false); err == nil || !strings.Contains(err.Error(), "no tag") {
			t.Errorf("name %q: error = %v", name, err)
		}
	}
}
