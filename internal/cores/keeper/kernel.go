package keeper

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/internal/hardware"
)

// Where a host has its cpusets, under cgroup v2 and v1.
const unifiedCgroups, legacyCpusets = "sys/fs/cgroup", "sys/fs/cgroup/cpuset"

// kernel is what is really so, as seen from a pod with the host's processes and /dev.
type kernel struct {
	// root has proc, sys and dev at its top.
	root string
}

// onHost is the way to a file of the host.
func (k kernel) onHost(parts ...string) string {
	return filepath.Join(append([]string{k.root, "proc/1/root"}, parts...)...)
}

// cgroupFile reads a file of a cgroup, under its name in version 2 or in version 1.
func (k kernel) cgroupFile(cgroup, unified, legacy string) string {
	text, err := os.ReadFile(k.onHost(unifiedCgroups, cgroupDir(cgroup), unified))
	if err != nil {
		text, _ = os.ReadFile(k.onHost(legacyCpusets, cgroupDir(cgroup), legacy))
	}
	return strings.TrimSpace(string(text))
}

// cpus is where a cgroup's processes may run, or empty if that cannot be read.
func (k kernel) cpus(cgroup string) cpuset.CPUSet {
	return hardware.CPUsIn(k.cpuList(cgroup))
}

func (k kernel) cpuList(cgroup string) string {
	return k.cgroupFile(cgroup, "cpuset.cpus.effective", "cpuset.effective_cpus")
}

// confine gives a cgroup these CPUs, unless it has them already or is gone.
func (k kernel) confine(cgroup, cpus string) error {
	if k.cgroupFile(cgroup, "cpuset.cpus", "cpuset.cpus") == cpus {
		return nil
	}
	for _, hierarchy := range []string{unifiedCgroups, legacyCpusets} {
		file, err := os.OpenFile(k.onHost(hierarchy, cgroupDir(cgroup), "cpuset.cpus"), os.O_WRONLY|os.O_TRUNC, 0)
		if err == nil {
			_, err = file.WriteString(cpus)
			err = errors.Join(err, file.Close())
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENODEV) {
			return err
		}
	}
	return nil
}

// cgroupDir spells out systemd's slice:prefix:name, in which a-b.slice lies inside a.slice.
func cgroupDir(cgroup string) string {
	parts := strings.Split(cgroup, ":")
	if len(parts) != 3 {
		return cgroup
	}
	dir, words := "/", strings.Split(strings.TrimSuffix(parts[0], ".slice"), "-")
	for i := range words {
		dir = path.Join(dir, strings.Join(words[:i+1], "-")+".slice")
	}
	return path.Join(dir, parts[1]+"-"+parts[2]+".scope")
}
