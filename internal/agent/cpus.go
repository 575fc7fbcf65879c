package agent

import (
	"fmt"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// cpuInterval bounds how late a change of frequency or energy preference shows.
const cpuInterval = time.Minute

// cpuWatch spares each scan the thousand files that describe a large machine's CPUs.
type cpuWatch struct {
	topology        v1alpha1.Topology
	online, sysroot string
	readAt          time.Time
}

// read never fails, since the disks must be published whatever is wrong with the CPUs.
func (w *cpuWatch) read(host hardware.Host, overrides v1alpha1.HardwareOverrides, fresh bool) *v1alpha1.Topology {
	online := host.OnlineCPUs()
	if fresh || online != w.online || overrides.Sysroot != w.sysroot || w.topology.Error != "" || time.Since(w.readAt) > cpuInterval {
		topology, err := host.Topology(overrides)
		if err != nil {
			topology = v1alpha1.Topology{Error: fmt.Sprintf("%.1000s", err)}
		}
		*w = cpuWatch{topology, online, overrides.Sysroot, time.Now()}
	}
	return &w.topology
}
