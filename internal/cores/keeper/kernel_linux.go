package keeper

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// brickStorage is where a brick's pod has its path, claim or disk.
const brickStorage = "/storage"

// kernel reads what is really so, from a pod with the host's processes and /dev.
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
	text, err := os.ReadFile(k.onHost("sys/fs/cgroup", cgroupDir(cgroup), unified))
	if err != nil {
		text, _ = os.ReadFile(k.onHost("sys/fs/cgroup/cpuset", cgroupDir(cgroup), legacy))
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

// answer fills in probes. Most containers have the same CPUs, and the garbage
// of a set for each would have the collector hold up the hooks.
func (k kernel) answer(probes []probe, overrides v1alpha1.HardwareOverrides) {
	parsed := map[string]cpuset.CPUSet{}
	for i := range probes {
		p := &probes[i]
		if p.started && p.cgroup != "" {
			list := k.cpuList(p.cgroup)
			if _, known := parsed[list]; !known {
				parsed[list] = hardware.CPUsIn(list)
			}
			p.actual = parsed[list]
		}
		k.locate(p, overrides)
	}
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

// locate finds a daemon's site. Nothing here reads its disk, which may hang.
func (k kernel) locate(p *probe, overrides v1alpha1.HardwareOverrides) {
	if p.daemon == nil || p.daemon.osdDir == "" && !p.started {
		return
	}
	pid, _, _ := strings.Cut(k.cgroupFile(p.cgroup, "cgroup.procs", "cgroup.procs"), "\n")
	p.site = &site{affinity: k.affinity(pid)}
	number, err := k.dataDevice(p.daemon, pid)
	if err != nil {
		p.site.trouble = err.Error()
		return
	}
	host := hardware.Host{FS: os.DirFS(k.root)}
	p.site.disks, p.site.nodes = host.DisksUnder(number), host.NUMANodes(number, overrides)
}

// dataDevice is the major:minor number of the device that holds a daemon's data.
func (k kernel) dataDevice(d *daemon, pid string) (string, error) {
	if d.osdDir != "" {
		// This is a device file, or a link into /dev, which the pod shares with the host.
		var block unix.Stat_t
		if err := unix.Stat(k.onHost(d.osdDir, "block"), &block); err != nil {
			return "", fmt.Errorf("%s/block: %w", d.osdDir, err)
		}
		return fmt.Sprintf("%d:%d", unix.Major(block.Rdev), unix.Minor(block.Rdev)), nil
	}
	table, err := os.Open(filepath.Join(k.root, "proc", pid, "mountinfo"))
	if err != nil {
		return "", errors.New("its mounts cannot be read")
	}
	defer table.Close()
	mounts, err := mountinfo.GetMountsFromReader(table, func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != brickStorage, false })
	if err != nil || len(mounts) == 0 {
		return "", errors.New("it has not mounted its storage")
	}
	top := mounts[len(mounts)-1]
	return fmt.Sprintf("%d:%d", top.Major, top.Minor), nil
}

func (k kernel) affinity(pid string) cpuset.CPUSet {
	status, _ := os.ReadFile(filepath.Join(k.root, "proc", pid, "status"))
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed_list:\t")
	list, _, _ := strings.Cut(rest, "\n")
	return hardware.CPUsIn(list)
}
