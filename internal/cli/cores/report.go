package cores

import (
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// report is one host in `cores describe`. Pools has the shape of CMK's describe.
type report struct {
	Host     string                               `json:"host"`
	Layout   string                               `json:"layout,omitempty"`
	State    v1alpha1.CoreState                   `json:"state,omitempty"`
	Message  string                               `json:"message,omitempty"`
	Runtime  string                               `json:"runtime,omitempty"`
	Pools    map[v1alpha1.CorePoolName]poolReport `json:"pools"`
	Topology v1alpha1.Topology                    `json:"topology"`
	Disks    []diskReport                         `json:"disks"`
	Daemons  []v1alpha1.PinnedDaemon              `json:"daemons"`
	Drift    v1alpha1.CoreDrift                   `json:"drift"`
	Checks   checks                               `json:"checks"`
	Warnings []v1alpha1.CoreProblem               `json:"warnings"`

	picture picture
}

type poolReport struct {
	Name      v1alpha1.CorePoolName `json:"name"`
	Exclusive bool                  `json:"exclusive"`
	CPULists  map[string]cpuList    `json:"cpuLists"`
}

type cpuList struct {
	CPUs   string `json:"cpus"`
	Socket int32  `json:"socket"`
	// Tasks are the holders of an exclusive core, as namespace/pod/container.
	Tasks []string `json:"tasks"`
}

type diskReport struct {
	Name     string `json:"name"`
	ID       string `json:"id,omitempty"`
	NUMANode *int32 `json:"numaNode,omitempty"`
}

// checks say whether what the host reports is sound.
type checks struct {
	OK     bool     `json:"ok"`
	Errors []string `json:"errors"`
}

func newReport(h *host, layouts []v1alpha1.CoreLayout) report {
	r := report{
		Host: h.name, Topology: h.topology(), Pools: map[v1alpha1.CorePoolName]poolReport{},
		Disks: []diskReport{}, Daemons: []v1alpha1.PinnedDaemon{}, Warnings: []v1alpha1.CoreProblem{},
		picture: picture{topology: h.topology(), disks: h.Status.Disks},
	}
	for _, disk := range h.Status.Disks {
		r.Disks = append(r.Disks, diskReport{disk.Name, disk.ID, disk.NUMANode})
	}
	if kept := h.Status.Cores; kept != nil {
		r.addKeeper(kept)
	}
	r.addOperator(layouts)
	r.Checks.Errors = r.picture.faults()
	r.Checks.OK = len(r.Checks.Errors) == 0
	return r
}

func (r *report) addKeeper(kept *v1alpha1.NodeCores) {
	r.State, r.Message, r.Runtime, r.Drift = kept.State, kept.Message, kept.Runtime, kept.Drift
	r.Daemons, r.Warnings = append(r.Daemons, kept.Daemons...), append(r.Warnings, kept.Problems...)
	r.picture.holders, r.picture.daemons = kept.Holders, kept.Daemons
	if kept.InForce == nil {
		return
	}
	r.Layout, r.picture.pools = kept.InForce.Layout, kept.InForce.Pools
	for _, pool := range kept.InForce.Pools {
		r.Pools[pool.Name] = describePool(pool, kept.Holders)
	}
}

// addOperator adds what the keeper cannot know: that a layout does not fit, or is one of two.
func (r *report) addOperator(layouts []v1alpha1.CoreLayout) {
	inForce := r.Layout
	for _, l := range layouts {
		at := slices.IndexFunc(l.Status.Nodes, func(n v1alpha1.CoreLayoutNode) bool { return n.Name == r.Host })
		if at < 0 {
			continue
		}
		node := l.Status.Nodes[at]
		// A layout with thousands of nodes has no room for every message, so the keeper's own may be the fuller.
		if node.Message != "" || node.State != r.State {
			r.Message = node.Message
		}
		r.Layout, r.State = l.Name, node.State
		for _, warning := range node.Warnings {
			same := func(w v1alpha1.CoreProblem) bool { return w == warning || w.Reason == warning.Message }
			if !slices.ContainsFunc(r.Warnings, same) {
				r.Warnings = append(r.Warnings, warning)
			}
		}
		if l.Name == inForce {
			return
		}
	}
}

func describePool(pool v1alpha1.CorePool, holders []v1alpha1.CoreHolder) poolReport {
	described := poolReport{pool.Name, layout.Exclusive(pool.Name), map[string]cpuList{}}
	for socket, lists := range layout.Lists(pool) {
		for _, cpus := range lists {
			list := cpuList{output.Numbers(cpus), socket, []string{}}
			for _, holder := range holders {
				if holder.Pool == pool.Name && heldBy(holder).Contains(cpus[0]) {
					list.Tasks = append(list.Tasks, holder.Path())
				}
			}
			described.CPULists[list.CPUs] = list
		}
	}
	return described
}

// faults finds pools that overlap or no longer match the machine, and cores that two pods hold.
func (p picture) faults() []string {
	faults := []string{}
	note := func(cpus cpuset.CPUSet, format string, args ...any) {
		if !cpus.IsEmpty() {
			faults = append(faults, fmt.Sprintf("CPUs %s ", cpus)+fmt.Sprintf(format, args...))
		}
	}
	if p.topology.Error != "" {
		return append(faults, "the CPUs cannot be read: "+p.topology.Error)
	}
	online := hardware.CPUs(p.topology.Cores...)
	for i, pool := range p.pools {
		cpus := layout.CPUs(pool.Cores...)
		note(cpus.Difference(online), "of the %s pool are not online", pool.Name)
		for _, other := range p.pools[:i] {
			note(cpus.Intersection(layout.CPUs(other.Cores...)), "are in both the %s and the %s pool", other.Name, pool.Name)
		}
	}
	for i, holder := range p.holders {
		for _, other := range p.holders[:i] {
			// A pod's init container hands its cores on to the others.
			if other.Namespace != holder.Namespace || other.Pod != holder.Pod {
				note(heldBy(holder).Intersection(heldBy(other)), "are held by both %s and %s", other.Path(), holder.Path())
			}
		}
	}
	return faults
}
