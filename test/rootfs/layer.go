package rootfs

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/cache"
	"github.com/stowage-dev/stowage/test/tools"
)

// Layer returns the root file system as an image layer, which is cached with its digest.
func (r Recipe) Layer(ctx context.Context) (image.Layer, error) {
	dir, err := cache.Dir(ctx, "rootfs/"+r.ID()+"-layer", func(dir string) error { return r.writeLayer(ctx, dir) })
	if err != nil {
		return image.Layer{}, err
	}
	path := filepath.Join(dir, "layer.tar")
	info, err := os.Stat(path)
	if err != nil {
		return image.Layer{}, err
	}
	sum, err := os.ReadFile(filepath.Join(dir, "digest"))
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	return image.Layer{Digest: digest.Digest(sum), Size: info.Size(), Open: open}, err
}

func (r Recipe) writeLayer(ctx context.Context, dir string) error {
	root, err := r.Dir(ctx)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "layer.tar")
	if err := tools.Run(exec.CommandContext(ctx, "tar", "--create", "--file", path, "--directory", root, "--numeric-owner", "--exclude=./dev/*", ".")); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	sum, err := digest.FromReader(file)
	return errors.Join(err, file.Close(), os.WriteFile(filepath.Join(dir, "digest"), []byte(sum), 0o600))
}
