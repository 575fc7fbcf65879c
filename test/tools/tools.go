// Package tools installs, on first use, the programs that tests, the lab and
// the Makefile need. Only Debian's packages need root.
package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/test/cache"
)

// ControlPlane returns a folder that holds etcd, kube-apiserver and kubectl.
func ControlPlane(ctx context.Context) (binDir string, err error) {
	name := fmt.Sprintf("tools/control-plane-%s-%s", KubernetesVersion, etcdVersion)
	return cache.Dir(ctx, name, func(dir string) error {
		for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
			path, err := Path(ctx, name)
			if err != nil {
				return err
			}
			if err := os.Link(path, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Path returns the path of the named program. It comes from conda-forge where
// micromamba is on the PATH, or from Debian if conda-forge lacks it, and from its makers' release otherwise.
func Path(ctx context.Context, name string) (string, error) {
	p, ok := catalog[name]
	if !ok {
		return "", fmt.Errorf("unknown program %q: choose one of %s", name, strings.Join(slices.Sorted(maps.Keys(catalog)), ", "))
	}
	return p.install(ctx, name)
}

func (p program) install(ctx context.Context, name string) (string, error) {
	dir, err := cache.Dir(ctx, "tools/"+name+"-"+p.version, func(dir string) error {
		target := filepath.Join(dir, name)
		if pkg := fromDebian[name]; pkg != "" {
			return p.fromDebianOrMakers(ctx, pkg, target)
		}
		if _, err := exec.LookPath("micromamba"); err != nil {
			return p.release.download(ctx, target)
		}
		prefix, err := condaPrefix(ctx, p.condaPackage, p.version)
		if err != nil {
			return err
		}
		return os.Link(filepath.Join(prefix, "bin", name), target)
	})
	if err != nil {
		return "", fmt.Errorf("install %s %s: %w", name, p.version, err)
	}
	return filepath.Join(dir, name), nil
}

func (p program) fromDebianOrMakers(ctx context.Context, pkg, target string) error {
	debianErr := unpackDebian(ctx, pkg, p.version, target)
	if debianErr == nil {
		return nil
	}
	if err := p.release.download(ctx, target); err != nil {
		return errors.Join(debianErr, err)
	}
	return nil
}

// condaPrefix installs one package without its dependencies: these are Go
// programs, which need at most the C library and run from any folder.
func condaPrefix(ctx context.Context, pkg, version string) (string, error) {
	dir, err := cache.Dir(ctx, "conda/"+pkg+"-"+version, func(dir string) error {
		return Run(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--no-deps",
			"--prefix", filepath.Join(dir, "env"), "--override-channels", "--channel", "conda-forge", pkg+"=="+version))
	})
	return filepath.Join(dir, "env"), err
}
