//go:build linux

package guest

import "fmt"

// numaNodes gives each of two NUMA nodes a CPU, half the memory, and a PCIe root with two ports.
// The second port of each has a controller of one NVMe subsystem.
func numaNodes() []string {
	args := []string{"-smp", "2,sockets=2", "-device", "nvme-subsys,id=both,nqn=both"}
	for node := range 2 {
		for _, option := range [][2]string{
			{"-object", "memory-backend-ram,id=memory%d,size=1536M"},
			{"-numa", "node,nodeid=%d,cpus=%[1]d,memdev=memory%[1]d"},
			{"-device", "pxb-pcie,bus=pcie.0,id=root%d,numa_node=%[1]d,bus_nr=" + fmt.Sprint(0x40*(node+1))},
			{"-device", "pcie-root-port,bus=root%d,addr=0,id=single%[1]d,chassis=1%[1]d,hotplug=off"},
			{"-device", "pcie-root-port,bus=root%d,addr=1,id=double%[1]d,chassis=2%[1]d,hotplug=off"},
			{"-device", "nvme,bus=double%d,id=path%[1]d,subsys=both,serial=both"},
		} {
			args = append(args, option[0], fmt.Sprintf(option[1], node))
		}
	}
	return args
}

// numaDrives are, by serial number, a drive on each NUMA node and one with a path on both. The second says that it is failing.
func numaDrives() map[string]string {
	return map[string]string{
		"numa0": "nvme,bus=single0,serial=numa0",
		"numa1": "nvme,bus=single1,serial=numa1,smart_critical_warning=4",
		"both":  "nvme-ns,bus=path0,nsid=1,shared=on",
	}
}
