//go:build e2e && release

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

func (u user) run(dir string, env []string, program string, args ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := rig.Output(cmd)
	u.must(err)
	return strings.TrimSpace(out)
}

// TestRelease uses Stowage as someone would who has no checkout.
func TestRelease(t *testing.T) {
	u := fresh(t, empty)
	u.discardLab()
	root, err := filepath.Abs("../..")
	u.must(err)
	dist := filepath.Join(root, "dist")
	u.run(root, nil, "make", "dist", "VERSION=dev", "REPOSITORY=", "SYSTEMS=linux", "ARCHES="+runtime.GOARCH)
	u.run(dist, nil, "sha256sum", "--check", "checksums.txt")

	fromArchive, fromGit := t.TempDir(), t.TempDir()
	u.run(fromArchive, nil, "tar", "-xf", filepath.Join(dist, "stowage_dev_linux_"+runtime.GOARCH+".tar.gz"))
	const module = "github.com/stowage-dev/stowage"
	u.run(fromGit, []string{
		"GOBIN=" + fromGit, "GOPRIVATE=" + module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", "-trimpath", module+"/cmd/stowage@"+u.run(root, nil, "git", "rev-parse", "HEAD"))

	u.must(u.rig.StartCeph(u.Context())) // the stand-in is built from the checkout
	t.Chdir(t.TempDir())
	u.helm("install", "stowage", filepath.Join(dist, "stowage-0.0.0-dev.tgz"), "--create-namespace", "--wait")
	u.helm("uninstall", "stowage", "--wait")
	for _, dir := range []string{fromArchive, fromGit} {
		u.rig.Binary = filepath.Join(dir, "stowage")
		u.must(os.Symlink("stowage", filepath.Join(dir, "kubectl-stowage")))
		t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
		u.kubectl(slices.Concat([]string{"stowage"}, rig.InstallArgs, []string{"--image", lab.StowageImageName})...)
		reached = max(reached, withCeph)
		u.reach(withOSDs)

		id, verify := u.addOSD("n1"), u.write(pool)
		old := u.diskOf(id)
		u.kubectl("stowage", "osd", "replace", fmt.Sprint(id), "--yes")
		disk, err := u.rig.Swap(u.Context(), id, old)
		u.must(err)
		u.equal(id, u.awaitOSD(disk))
		u.must(u.rig.AwaitClean(u.Context()))
		verify()
		u.contains(u.kubectl("stowage", "ps"), fmt.Sprint("osd.", id))
	}
}
