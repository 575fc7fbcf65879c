//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/test/cache"
	"github.com/stowage-dev/stowage/test/rootfs"
)

const (
	minMemory = 4 << 30
	// minSpace is what a lab writes once its caches are there.
	minSpace = 4 << 30
)

// host is what decides whether a machine can run the lab.
type host struct {
	arch            string
	root            bool
	capabilities    uint64
	loopDevices     bool
	cgroupsWritable bool
	cacheOnOverlay  bool
	memory, space   uint64
	// unavailable are the packages that are missing and cannot be installed.
	unavailable []string
}

// Check tells, at once and without changing anything, every reason why this machine cannot run the lab.
func Check() error {
	h, err := inspectHost()
	if err != nil {
		return err
	}
	if problems := h.problems(); len(problems) > 0 {
		return fmt.Errorf("this machine cannot run the lab:\n  - %s", strings.Join(problems, "\n  - "))
	}
	return nil
}

func inspectHost() (host, error) {
	cacheDir, err := cache.Path("lab") // Its parent is made.
	if err != nil {
		return host{}, err
	}
	var (
		disk   unix.Statfs_t
		system unix.Sysinfo_t
	)
	capabilities, err := effectiveCapabilities()
	if err := errors.Join(err, unix.Statfs(filepath.Dir(cacheDir), &disk), unix.Sysinfo(&system)); err != nil {
		return host{}, fmt.Errorf("inspect this machine: %w", err)
	}
	h := host{
		arch:            runtime.GOARCH,
		root:            os.Geteuid() == 0,
		capabilities:    capabilities,
		loopDevices:     unix.Access(loopControl, unix.W_OK) == nil,
		cgroupsWritable: unix.Access("/sys/fs/cgroup/cgroup.procs", unix.W_OK) == nil || unix.Access("/sys/fs/cgroup/memory", unix.W_OK) == nil,
		cacheOnOverlay:  disk.Type == unix.OVERLAYFS_SUPER_MAGIC,
		memory:          system.Totalram * uint64(system.Unit),
		space:           disk.Bavail * uint64(disk.Bsize),
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		h.unavailable = append(hostPackages.Missing(), rootfs.HostPackages.Missing()...)
	}
	return h, nil
}

func (h host) problems() []string {
	if !h.root {
		return []string{"it needs root, to make namespaces and loop devices: run it with sudo, best in a virtual machine"}
	}
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_MKNOD
	var problems []string
	for _, rule := range []struct {
		broken  bool
		problem string
	}{
		{h.arch != "amd64", "it runs only on amd64, and this is " + h.arch},
		{h.capabilities&needed != needed, "it needs CAP_SYS_ADMIN, CAP_NET_ADMIN and CAP_MKNOD: use a virtual machine, not a container"},
		{!h.loopDevices, "it cannot write " + loopControl + ": run `modprobe loop`"},
		{!h.cgroupsWritable, "it cannot make cgroups: mount /sys/fs/cgroup for writing"},
		{h.cacheOnOverlay, "the cache folder is on overlayfs, which cannot hold containers: set XDG_CACHE_HOME to a folder on a disk"},
		{h.memory < minMemory, fmt.Sprintf("it needs %d GiB of memory, and there are %d MiB", minMemory>>30, h.memory>>20)},
		{h.space < minSpace, fmt.Sprintf("it needs %d GiB free in the cache folder, and there are %d MiB: free some, or set XDG_CACHE_HOME", minSpace>>30, h.space>>20)},
		{len(h.unavailable) > 0, "there is no apt-get to install " + strings.Join(h.unavailable, ", ") + ": install them yourself"},
	} {
		if rule.broken {
			problems = append(problems, rule.problem)
		}
	}
	return problems
}

func effectiveCapabilities() (uint64, error) {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective), err
}
