//go:build linux

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// nodeCapabilities are what a kubelet and privileged pods need. Those that can
// stop or reconfigure the host (SYS_BOOT, SYS_MODULE, SYS_TIME, SYS_RAWIO, MAC_*) are left out.
var nodeCapabilities = map[string]int{
	"CAP_AUDIT_WRITE": unix.CAP_AUDIT_WRITE, "CAP_BPF": unix.CAP_BPF, "CAP_CHOWN": unix.CAP_CHOWN,
	"CAP_DAC_OVERRIDE": unix.CAP_DAC_OVERRIDE, "CAP_DAC_READ_SEARCH": unix.CAP_DAC_READ_SEARCH,
	"CAP_FOWNER": unix.CAP_FOWNER, "CAP_FSETID": unix.CAP_FSETID, "CAP_IPC_LOCK": unix.CAP_IPC_LOCK,
	"CAP_IPC_OWNER": unix.CAP_IPC_OWNER, "CAP_KILL": unix.CAP_KILL, "CAP_LEASE": unix.CAP_LEASE,
	"CAP_LINUX_IMMUTABLE": unix.CAP_LINUX_IMMUTABLE, "CAP_MKNOD": unix.CAP_MKNOD, "CAP_NET_ADMIN": unix.CAP_NET_ADMIN,
	"CAP_NET_BIND_SERVICE": unix.CAP_NET_BIND_SERVICE, "CAP_NET_BROADCAST": unix.CAP_NET_BROADCAST,
	"CAP_NET_RAW": unix.CAP_NET_RAW, "CAP_SETFCAP": unix.CAP_SETFCAP, "CAP_SETGID": unix.CAP_SETGID,
	"CAP_SETPCAP": unix.CAP_SETPCAP, "CAP_SETUID": unix.CAP_SETUID, "CAP_SYS_ADMIN": unix.CAP_SYS_ADMIN,
	"CAP_SYS_CHROOT": unix.CAP_SYS_CHROOT, "CAP_SYS_NICE": unix.CAP_SYS_NICE, "CAP_SYS_PTRACE": unix.CAP_SYS_PTRACE,
	"CAP_SYS_RESOURCE": unix.CAP_SYS_RESOURCE,
}

// spec describes what all machines share: namespaces of their own, cgroups
// below the caller's, and read-only host-wide settings.
func (m machine) spec(script string, capabilities ...string) *specs.Spec {
	return &specs.Spec{
		Version:  "1.0.2",
		Hostname: m.name,
		Root:     &specs.Root{Path: "root"},
		Process: &specs.Process{
			Args:         []string{"tini", "--", "bash", "/lab/etc/" + script, m.address()},
			Env:          []string{"PATH=" + systemPath + ":/lab/bin"},
			Cwd:          "/",
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"},
			{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"nosuid", "noexec", "nodev", "ro"}},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
			{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"newinstance", "ptmxmode=0666", "mode=0620", "gid=5"}},
			{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"mode=1777"}},
			{Destination: "/dev/mqueue", Type: "mqueue", Source: "mqueue"},
			{Destination: "/run", Type: "tmpfs", Source: "tmpfs", Options: []string{"mode=755"}},
			bind(m.path("var"), "/var", "rw"),
			bind(m.path("etc"), "/lab/etc", "ro"),
			bind(m.lab.path("bin"), "/lab/bin", "ro"),
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.NetworkNamespace},
				{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.CgroupNamespace},
			},
			CgroupsPath:       "stowage-" + m.lab.name + "-" + m.name,
			RootfsPropagation: "rprivate",
			Sysctl:            map[string]string{"net.ipv4.ip_forward": "1"},
			ReadonlyPaths:     []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
			MaskedPaths:       []string{"/proc/acpi", "/proc/kcore", "/proc/scsi", "/sys/firmware"},
		},
	}
}

// nodeSpec adds what a kubelet needs, and of the host's block devices only the node's own disks.
func (m machine) nodeSpec(disks []Disk) (*specs.Spec, error) {
	held, err := effectiveCapabilities()
	if err != nil {
		return nil, err
	}
	var capabilities []string
	for name, bit := range nodeCapabilities {
		if held&(1<<bit) != 0 {
			capabilities = append(capabilities, name)
		}
	}
	slices.Sort(capabilities)
	spec := m.spec("node.sh", capabilities...)
	spec.Mounts = append(spec.Mounts,
		specs.Mount{Destination: "/sys/fs/cgroup", Type: "cgroup", Source: "cgroup", Options: []string{"nosuid", "noexec", "nodev"}},
		bind("/dev/null", "/dev/kmsg", "rw"),
		bind(m.imageStore(), "/var/lib/containerd", "rw"),
	)
	spec.Linux.Devices = []specs.LinuxDevice{{Path: "/dev/fuse", Type: "c", Major: 10, Minor: 229}}
	for _, disk := range disks {
		if disk.Pulled {
			continue
		}
		major, minor, err := deviceNumber(disk.sysfs("dev"))
		if err != nil {
			return nil, err
		}
		mode := os.FileMode(0o660)
		spec.Linux.Devices = append(spec.Linux.Devices, specs.LinuxDevice{Path: disk.Path, Type: "b", Major: major, Minor: minor, FileMode: &mode})
	}
	rules, err := denyHostDisks()
	spec.Linux.Resources = &specs.LinuxResources{Devices: rules}
	return spec, err
}

// denyHostDisks lists what is denied, since privileged pods start only under a rule that allows the rest.
func denyHostDisks() ([]specs.LinuxDeviceCgroup, error) {
	files, err := filepath.Glob("/sys/class/block/*/dev")
	if err != nil {
		return nil, err
	}
	rules := []specs.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}}
	seen := map[int64]bool{loopMajor: true}
	for _, file := range files {
		major, _, err := deviceNumber(file)
		if err == nil && !seen[major] {
			seen[major] = true
			rules = append(rules, specs.LinuxDeviceCgroup{Type: "b", Major: &major, Access: "rw"})
		}
	}
	return rules, nil
}

func deviceNumber(sysfsFile string) (major, minor int64, err error) {
	text, err := os.ReadFile(sysfsFile)
	if err != nil {
		return 0, 0, err
	}
	_, err = fmt.Sscanf(string(text), "%d:%d", &major, &minor)
	return major, minor, err
}

func bind(source, destination, access string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"bind", access}}
}
