// Package rootfs builds the Debian root file systems of the lab and the guest,
// and caches each under a hash of its recipe.
package rootfs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/stowage-dev/stowage/test/cache"
	"github.com/stowage-dev/stowage/test/tools"
)

const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

var unusedShares = []string{"doc", "info", "lintian", "locale", "man"}

// HostPackages are what a build needs on the host.
var HostPackages = tools.DebianPackages{"mmdebstrap": "mmdebstrap", "unshare": "util-linux", keyring: "debian-archive-keyring"}

// A Recipe describes a root file system made of Debian trixie's packages.
type Recipe struct {
	Name     string
	Packages []string
	// Options are further arguments for mmdebstrap.
	Options []string
}

// For returns the recipe for a GOARCH. This machine cannot run another's install scripts, so those
// packages are only unpacked, and the users and groups that the scripts would add are put in by hand.
func (r Recipe) For(arch string) Recipe {
	if arch == runtime.GOARCH {
		return r
	}
	return Recipe{Name: r.Name + "-" + arch, Packages: r.Packages, Options: append([]string{
		"--architectures=" + arch, "--variant=extract", "--skip=check/qemu",
		// A pattern needs an option of its own, since mmdebstrap splits no list that has one.
		"--include=?essential",
		`--extract-hook=cd "$1" && cp usr/share/base-passwd/passwd.master etc/passwd && cp usr/share/base-passwd/group.master etc/group`,
		`--extract-hook=cd "$1"/usr/share && rm -rf ` + strings.Join(unusedShares, " "),
	}, r.Options...)}
}

// ID changes whenever the recipe does.
func (r Recipe) ID() string {
	sum := sha256.Sum256([]byte(strings.Join(r.arguments(), "\x00")))
	return fmt.Sprintf("%s-%x", r.Name, sum[:6])
}

func (r Recipe) arguments() []string {
	args := []string{
		"--mode=root", "--variant=essential", "--format=directory", "--keyring=" + keyring,
		// A caching mirror may serve a release file past its date. Signatures are still checked.
		`--aptopt=Acquire::Check-Valid-Until "false"`,
		"--dpkgopt=force-unsafe-io",
		"--include=" + strings.Join(r.Packages, ","),
	}
	for _, unused := range unusedShares {
		args = append(args, "--dpkgopt=path-exclude=/usr/share/"+unused+"/*")
	}
	// update-alternatives needs the folders of the manual pages.
	args = append(args, "--dpkgopt=path-include=/usr/share/man/man[1-9]")
	return append(append(args, r.Options...), "trixie")
}

// Dir returns the folder of the root file system, which must not be changed.
// The first call builds it, which needs root and takes minutes.
func (r Recipe) Dir(ctx context.Context) (string, error) {
	dir, err := cache.Dir(ctx, "rootfs/"+r.ID(), func(dir string) error {
		if err := HostPackages.Install(ctx); err != nil {
			return err
		}
		slog.InfoContext(ctx, "building a root file system; this is done once, and takes minutes", "name", r.Name)
		// In namespaces of its own, a killed build leaves no mount and no process.
		args := append([]string{"--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "mmdebstrap"}, r.arguments()...)
		build := exec.CommandContext(ctx, "unshare", append(args, filepath.Join(dir, "root"))...)
		build.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return tools.Run(build)
	})
	if err != nil {
		return "", fmt.Errorf("build the %s root file system: %w", r.Name, err)
	}
	return filepath.Join(dir, "root"), nil
}
