package keeper

import (
	"errors"
	"fmt"
	"os"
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
