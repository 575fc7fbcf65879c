package metrics

import (
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
)

var (
	layoutStatus = gauge("stowage_core_layout_status", "1, with a core layout's condition.", "layout", "condition", "reason")
	layoutHost   = gauge("stowage_core_layout_host_state", "1, with how far the layout has come on a host.", "layout", "host", "state")

	coreCount     = gauge("stowage_cores", "Physical cores in each of a host's pools.", "host", "core_pool")
	coresHeld     = gauge("stowage_cores_held", "Those of an exclusive pool that a container has.", "host", "core_pool")
	coreDaemons   = gauge("stowage_core_daemons", "OSDs and bricks by where they run: Near their disks, Far from them, or Unknown.", "host", "locality")
	coreProblem   = gauge("stowage_core_problem", "1 for each kind of problem that a host's keeper reports.", "host", "reason")
	driftFound    = counter("stowage_core_drift_found_total", "Times that a container was found on the wrong CPUs.", "host")
	driftRepaired = counter("stowage_core_drift_repaired_total", "Times that it was then seen on the right ones.", "host")
)

func (s sheet) layout(l *v1alpha1.CoreLayout) {
	s.status(layoutStatus, l.Status.Conditions, l.Name)
	for _, node := range l.Status.Nodes {
		s.add(layoutHost, 1, l.Name, node.Name, string(node.State))
	}
}

func (s sheet) cores(node *v1alpha1.StorageNode) {
	report := node.Status.Cores
	if report == nil || report.InForce == nil {
		return
	}
	held := heldCPUs(report.Holders)
	for _, pool := range report.InForce.Pools {
		s.add(coreCount, float64(len(pool.Cores)), node.Name, string(pool.Name))
		if !layout.Exclusive(pool.Name) {
			continue
		}
		for _, core := range pool.Cores {
			s.add(coresHeld, oneIf(!hardware.CPUsIn(core.CPUs).Intersection(held).IsEmpty()), node.Name, string(pool.Name))
		}
	}
	for _, daemon := range report.Daemons {
		s.add(coreDaemons, oneIf(daemon.Local), node.Name, "Near")
		s.add(coreDaemons, oneIf(!daemon.Local && daemon.NUMANode != nil), node.Name, "Far")
		s.add(coreDaemons, oneIf(!daemon.Local && daemon.NUMANode == nil), node.Name, "Unknown")
	}
	for _, problem := range report.Problems {
		s.add(coreProblem, 1, node.Name, problem.Reason)
	}
	s.add(driftFound, float64(report.Drift.Found), node.Name)
	s.add(driftRepaired, float64(report.Drift.Repaired), node.Name)
}

func heldCPUs(holders []v1alpha1.CoreHolder) cpuset.CPUSet {
	var all []int
	for _, holder := range holders {
		all = append(all, hardware.CPUsIn(holder.CPUs).UnsortedList()...)
	}
	return cpuset.New(all...)
}
