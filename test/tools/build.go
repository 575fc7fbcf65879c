package tools

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/stowage-dev/stowage/test/cache"
)

// BuildGo returns a main package as a static binary.
// It keeps the last one, so that Go links again only after a change.
func BuildGo(ctx context.Context, pkg string) ([]byte, error) {
	output, err := cache.Path(filepath.Join("build", path.Base(pkg)))
	if err != nil {
		return nil, err
	}
	unlock, err := cache.Lock(ctx, output+".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Without a version from Git, stowage calls itself "dev" on every machine.
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", output, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if err := Run(build); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}
