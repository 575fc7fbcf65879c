package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/test/cache"
)

// DebianPackages maps a program, by name or absolute path, or a file, by
// absolute path, to the Debian package that has it.
type DebianPackages map[string]string

// Missing returns the packages that this machine lacks, sorted.
func (d DebianPackages) Missing() []string {
	var missing []string
	for name, pkg := range d {
		if !installed(name) {
			missing = append(missing, pkg)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func installed(name string) bool {
	if strings.HasPrefix(name, "/") {
		_, err := os.Stat(name)
		return err == nil
	}
	_, err := exec.LookPath(name)
	return err == nil
}

// Install installs the missing packages with apt-get.
func (d DebianPackages) Install(ctx context.Context) error {
	missing := d.Missing()
	if len(missing) == 0 {
		return nil
	}
	if os.Geteuid() != 0 || !installed("apt-get") {
		return fmt.Errorf("this machine lacks %s, and installing needs root and apt-get: install them and try again", strings.Join(missing, ", "))
	}
	unlock, err := lockApt(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// One unreachable source fails the update, though ours may be fine: the install decides.
	updateErr := Run(exec.CommandContext(ctx, "apt-get", "update"))
	install := exec.CommandContext(ctx, "apt-get", append([]string{"install", "--yes", "--no-install-recommends"}, missing...)...)
	install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	err = Run(install)
	if err != nil && updateErr != nil {
		return fmt.Errorf("%w\nafter %w", err, updateErr)
	}
	return err
}

func lockApt(ctx context.Context) (unlock func(), err error) {
	lock, err := cache.Path("apt.lock")
	if err != nil {
		return nil, err
	}
	return cache.Lock(ctx, lock)
}

// unpackDebian takes one program out of a package. Installing that would need root, and start its service.
func unpackDebian(ctx context.Context, pkg, version, target string) error {
	dir, err := os.MkdirTemp(filepath.Dir(target), "")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	unlock, err := lockApt(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	download := func() error {
		cmd := exec.CommandContext(ctx, "apt-get", "download", pkg+"="+version+"*")
		cmd.Dir = dir
		return Run(cmd)
	}
	if err = download(); err != nil && os.Geteuid() == 0 {
		_ = Run(exec.CommandContext(ctx, "apt-get", "update")) // a new machine has no lists; the download decides
		err = download()
	}
	archives, _ := filepath.Glob(filepath.Join(dir, "*.deb"))
	if err != nil || len(archives) != 1 {
		return errors.Join(fmt.Errorf("download Debian's %s %s", pkg, version), err)
	}
	if err := Run(exec.CommandContext(ctx, "dpkg-deb", "--extract", archives[0], dir)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "usr", "bin", filepath.Base(target)), target)
}
