//go:build linux

package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/tools"
)

// Load puts images on every node, sending only the layers that a node lacks.
// Pods that already run keep the image they have.
func (l *Lab) Load(ctx context.Context, images ...image.Image) error {
	return l.eachNode(ctx, func(ctx context.Context, node machine) error {
		for _, img := range images {
			if err := node.load(ctx, img); err != nil {
				return fmt.Errorf("load %s: %w", img.Name, err)
			}
		}
		return nil
	})
}

// LoadArchive puts the images of an OCI or Docker archive on every node.
func (l *Lab) LoadArchive(ctx context.Context, path string) error {
	return l.eachNode(ctx, func(ctx context.Context, node machine) error {
		archive, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = archive.Close() }()
		return node.importArchive(ctx, archive)
	})
}

func (m machine) load(ctx context.Context, img image.Image) error {
	want, err := img.Digest()
	if err != nil {
		return err
	}
	// This lists only images that are whole and unpacked, which one whose import was killed is not.
	have, err := m.images(ctx, "check", "name=="+img.FullName())
	if err != nil || have[img.FullName()] == want {
		return err
	}
	blobs, err := m.lab.Exec(ctx, m.name, ctr("content", "list", "--quiet")...)
	if err != nil {
		return err
	}
	stored := map[digest.Digest]bool{}
	for _, blob := range strings.Fields(blobs) {
		stored[digest.Digest(blob)] = true
	}
	archive, writer := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { writer.CloseWithError(img.WriteArchive(writer, stored)) }()
	return m.importArchive(ctx, archive)
}

func (m machine) importArchive(ctx context.Context, archive io.Reader) error {
	cmd := m.command(ctx, ctr("images", "import", "-")...)
	cmd.Stdin = archive
	if err := tools.Run(cmd); err != nil {
		return err
	}
	return m.pruneImages(ctx)
}

// pruneImages removes the images that lost their name to a newer one. The kubelet's own collection is off.
func (m machine) pruneImages(ctx context.Context) error {
	images, err := m.images(ctx, "list")
	if err != nil {
		return err
	}
	named := map[digest.Digest]bool{}
	for name, target := range images {
		named[target] = named[target] || !strings.HasPrefix(name, "sha256:")
	}
	for name, target := range images {
		if !named[target] {
			if err := tools.Run(m.command(ctx, ctr("images", "remove", "--sync", name)...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// images maps names to manifest digests, from the table of `ctr images list` or `check`.
func (m machine) images(ctx context.Context, args ...string) (map[string]digest.Digest, error) {
	table, err := m.lab.Exec(ctx, m.name, ctr(append([]string{"images"}, args...)...)...)
	images := map[string]digest.Digest{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) > 3 && fields[0] != "REF" && fields[3] != "incomplete" && fields[len(fields)-1] != "false" {
			images[fields[0]] = digest.Digest(fields[2])
		}
	}
	return images, err
}

func ctr(args ...string) []string { return append([]string{"ctr", "--namespace", "k8s.io"}, args...) }
