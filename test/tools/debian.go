package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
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
	lock, err := cache.Path("apt.lock")
	if err != nil {
		return err
	}
	unlock, err := cache.Lock(ctx, lock)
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
