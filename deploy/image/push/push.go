// Package push sends images to a registry. It is apart from package image, which the lab uses, since its library is large.
package push

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stowage-dev/stowage/deploy/image"
)

// Images pushes one image for each architecture under a common tag, with the
// credentials of `docker login` or `podman login`. It returns the name with the digest.
func Images(ctx context.Context, reference string, images []image.Image) (string, error) {
	// A name without a registry would go to a public one.
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("cannot push %q; name the registry too, as in registry.example/stowage: %w", reference, err)
	}
	var index v1.ImageIndex = empty.Index
	for _, img := range images {
		converted, err := convert(img)
		if err != nil {
			return "", fmt.Errorf("compress the %s image: %w", img.Arch, err)
		}
		platform := &v1.Platform{OS: "linux", Architecture: img.Arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: converted, Descriptor: v1.Descriptor{Platform: platform}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("push %s: %w", reference, err)
	}
	sum, err := index.Digest()
	return reference + "@" + sum.String(), err
}

func convert(img image.Image) (v1.Image, error) {
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	converted, err := mutate.ConfigFile(blank, &v1.ConfigFile{
		OS: "linux", Architecture: img.Arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: img.Config.Entrypoint, Cmd: img.Config.Cmd, Env: img.Config.Env, Labels: img.Config.Labels},
	})
	if err != nil {
		return nil, err
	}
	for _, layer := range img.Layers {
		compressed, err := tarball.LayerFromOpener(layer.Open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		if converted, err = mutate.AppendLayers(converted, compressed); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
