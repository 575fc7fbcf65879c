package scene

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// drawCores goes by the pools in force, as `cores describe` does, and not by those that are asked for.
func (m *machine) drawCores() {
	topology := m.node.Status.Topology
	if topology == nil {
		return
	}
	onCPU, members := map[int]*Part{}, map[*Domain][]v1alpha1.Core{}
	for _, core := range topology.Cores {
		part, cpus := &Part{Key: coreKey(core), Name: fmt.Sprint("core ", core.ID)}, hardware.CPUs(core)
		part.state("CPUs", cpus.String())
		part.state("Socket", fmt.Sprint(core.Socket))
		for _, cpu := range cpus.UnsortedList() {
			onCPU[cpu] = part
		}
		domain := m.domain(core.NUMANode)
		domain.Cores, members[domain] = append(domain.Cores, part), append(members[domain], core)
	}
	for domain, cores := range members {
		domain.Note = "CPUs " + hardware.CPUs(cores...).String()
	}
	if kept := m.node.Status.Cores; kept != nil && kept.InForce != nil {
		m.assignCores(kept, func(cpus cpuset.CPUSet) (parts []*Part) {
			for _, cpu := range cpus.List() {
				if part := onCPU[cpu]; part != nil && !slices.Contains(parts, part) {
					parts = append(parts, part)
				}
			}
			return parts
		})
	}
}

// assignCores says which pool each core is in, and what runs on it.
func (m *machine) assignCores(kept *v1alpha1.NodeCores, coresOf func(cpuset.CPUSet) []*Part) {
	describe := m.describeCores()
	for _, pool := range kept.InForce.Pools {
		for _, core := range coresOf(layout.CPUs(pool.Cores...)) {
			core.Kind, core.Steps = string(pool.Name), describe
			core.state("Pool", string(pool.Name))
		}
	}
	for _, holder := range kept.Holders {
		for _, core := range coresOf(hardware.CPUsIn(holder.CPUs)) {
			core.Use = "held"
			core.state("Held by", holder.Path())
		}
	}
	pinned := map[*Part][]string{}
	for _, d := range kept.Daemons {
		for _, core := range coresOf(hardware.CPUsIn(d.CPUs)) {
			pinned[core] = append(pinned[core], d.Name)
			for _, name := range d.Disks {
				core.Linked = append(core.Linked, diskKey((&v1alpha1.Disk{Name: name}).Path()))
			}
		}
	}
	for core, names := range pinned {
		core.state("Runs", strings.Join(names, ", "))
	}
}

// pin says on a daemon's part where the daemon runs, if a layout pins it. The keeper names a brick by its pod.
func (m *machine) pin(part *Part, name string) {
	kept, topology := m.node.Status.Cores, m.node.Status.Topology
	if kept == nil || topology == nil {
		return
	}
	at := slices.IndexFunc(kept.Daemons, func(d v1alpha1.PinnedDaemon) bool { return d.Name == name })
	if at < 0 {
		return
	}
	d := kept.Daemons[at]
	cpus := hardware.CPUsIn(d.CPUs)
	for _, core := range topology.Cores {
		if len(core.CPUs) > 0 && cpus.Contains(int(core.CPUs[0])) {
			part.Linked = append(part.Linked, coreKey(core))
		}
	}
	where := "beside its disk"
	if !d.Local {
		where = cmp.Or(d.Message, "not beside its disk")
	}
	part.state("Pinned to CPUs", d.CPUs+", "+where)
	// Without a NUMA node for the disk, no core is far from it.
	if !d.Local && d.NUMANode != nil {
		part.remark(Warning, name+" runs far from its disk, on CPUs "+d.CPUs)
		part.Steps = append(part.Steps, m.describeCores()...)
	}
}

// judgeCores tells whether it found something to say of the host's layout.
func (m *machine) judgeCores(host *Part) bool {
	if m.layout == nil {
		return false
	}
	before := len(host.Remarks)
	switch said := "core layout " + join(": ", string(m.layout.State), m.layout.Message); m.layout.State {
	case v1alpha1.CoresInForce, v1alpha1.CoresReleased:
	case v1alpha1.CoresPending, v1alpha1.CoresReleasing:
		host.remark(Busy, said)
	default:
		host.remark(Warning, said)
	}
	for _, warning := range m.layout.Warnings {
		host.remark(Warning, warning.Message)
	}
	return len(host.Remarks) > before
}

func (m *machine) describeCores() []Step {
	return m.step("See the host's cores", "cores", "describe", m.Hostname)
}

func coreKey(core v1alpha1.Core) string { return fmt.Sprint("core ", core.ID) }
