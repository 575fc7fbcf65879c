// Package image writes container images as archives, with no daemon and no
// registry. It is build tooling, and no part of the stowage binary.
package image

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// An Image is a Linux container image. Equal images have equal digests.
type Image struct {
	// Name is the reference that pods use, with its tag.
	Name string
	// Arch is a GOARCH.
	Arch   string
	Config oci.ImageConfig
	Layers []Layer
}

// Stowage returns the product's image: the static binary on a root file system with GlusterFS.
func Stowage(name, arch string, binary []byte, root Layer) (Image, error) {
	img, err := Program(name, arch, "/stowage", binary)
	img.Layers = append([]Layer{root}, img.Layers...)
	img.Config.Env = []string{"PATH=/usr/sbin:/usr/bin"}
	img.Config.Labels = map[string]string{oci.AnnotationTitle: "Stowage"}
	return img, err
}

// Program returns an image of one static binary, which is its entry point.
func Program(name, arch, path string, binary []byte) (Image, error) {
	layer, err := NewLayer(File{Path: path, Mode: 0o755, Data: binary})
	return Image{Name: name, Arch: arch, Config: oci.ImageConfig{Entrypoint: []string{path}}, Layers: []Layer{layer}}, err
}

// FullName returns the name that a container runtime looks up for Name.
func (i Image) FullName() string {
	host, _, nested := strings.Cut(i.Name, "/")
	switch {
	case !nested:
		return "docker.io/library/" + i.Name
	case host == "localhost" || strings.ContainsAny(host, ".:"):
		return i.Name
	default:
		return "docker.io/" + i.Name
	}
}

// Digest returns the digest of the image's manifest.
func (i Image) Digest() (digest.Digest, error) {
	_, manifest, err := i.describe()
	return digest.FromBytes(manifest), err
}

func (i Image) describe() (config, manifest []byte, err error) {
	root := oci.RootFS{Type: "layers"}
	var layers []oci.Descriptor
	for _, layer := range i.Layers {
		root.DiffIDs = append(root.DiffIDs, layer.Digest)
		layers = append(layers, oci.Descriptor{MediaType: oci.MediaTypeImageLayer, Digest: layer.Digest, Size: layer.Size})
	}
	config, err = json.Marshal(oci.Image{Platform: oci.Platform{OS: "linux", Architecture: i.Arch}, Config: i.Config, RootFS: root})
	if err != nil {
		return nil, nil, err
	}
	manifest, err = json.Marshal(oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: oci.MediaTypeImageManifest,
		Config:    descriptor(oci.MediaTypeImageConfig, config),
		Layers:    layers,
	})
	return config, manifest, err
}

func descriptor(mediaType string, data []byte) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
}

// dockerManifest is what `docker load` reads in place of the OCI index.
type dockerManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// WriteArchive writes the image as a tar in the OCI layout, which is also a
// Docker archive. Layers that the reader already has, by omit, are left out.
func (i Image) WriteArchive(w io.Writer, omit map[digest.Digest]bool) error {
	files, err := i.metadata()
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := writeFiles(archive, files); err != nil {
		return err
	}
	for _, layer := range i.Layers {
		if omit[layer.Digest] {
			continue
		}
		if err := layer.writeBlob(archive); err != nil {
			return fmt.Errorf("write layer %s of %s: %w", layer.Digest, i.Name, err)
		}
	}
	return archive.Close()
}

func (i Image) metadata() ([]File, error) {
	tagAt := strings.LastIndex(i.Name, ":")
	if tagAt <= strings.LastIndex(i.Name, "/") {
		return nil, fmt.Errorf("image name %q has no tag: write it as NAME:TAG", i.Name)
	}
	config, manifest, err := i.describe()
	if err != nil {
		return nil, err
	}
	entry := descriptor(oci.MediaTypeImageManifest, manifest)
	entry.Annotations = map[string]string{"io.containerd.image.name": i.FullName(), oci.AnnotationRefName: i.Name[tagAt+1:]}
	index, err := json.Marshal(oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, Manifests: []oci.Descriptor{entry}})
	if err != nil {
		return nil, err
	}
	docker := dockerManifest{Config: blobPath(digest.FromBytes(config)), RepoTags: []string{i.Name}}
	for _, layer := range i.Layers {
		docker.Layers = append(docker.Layers, blobPath(layer.Digest))
	}
	dockerIndex, err := json.Marshal([]dockerManifest{docker})
	return []File{
		{Path: oci.ImageLayoutFile, Data: []byte(`{"imageLayoutVersion":"` + oci.ImageLayoutVersion + `"}`)},
		{Path: oci.ImageIndexFile, Data: index},
		{Path: "manifest.json", Data: dockerIndex},
		{Path: docker.Config, Data: config},
		{Path: blobPath(entry.Digest), Data: manifest},
	}, err
}

func blobPath(d digest.Digest) string {
	return oci.ImageBlobsDir + "/" + d.Algorithm().String() + "/" + d.Encoded()
}
