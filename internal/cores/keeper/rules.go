package keeper

import (
	"slices"
	"strconv"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
)

// rules are an assignment, made ready for quick answers. They never change.
type rules struct {
	*v1alpha1.CoreAssignment
	topology v1alpha1.Topology
	cpus     map[v1alpha1.CorePoolName]cpuset.CPUSet
	// cores has each pool's cores, one by one.
	cores map[v1alpha1.CorePoolName][]cpuset.CPUSet
	// all is what a container can have at most, covered what the pools have, and forDaemons what a daemon has at most.
	all, covered, forDaemons cpuset.CPUSet
	// gone are the pools' CPUs that the node no longer has, and common the node's CPUs that no pod can hold.
	gone, common cpuset.CPUSet
}

func newRules(assignment *v1alpha1.CoreAssignment, topology v1alpha1.Topology, all cpuset.CPUSet) *rules {
	r := &rules{
		CoreAssignment: assignment, topology: topology, all: all,
		cpus: map[v1alpha1.CorePoolName]cpuset.CPUSet{}, cores: map[v1alpha1.CorePoolName][]cpuset.CPUSet{},
	}
	for _, pool := range assignment.Pools {
		r.cpus[pool.Name] = layout.CPUs(pool.Cores...)
		r.covered = r.covered.Union(r.cpus[pool.Name])
		for _, core := range pool.Cores {
			r.cores[pool.Name] = append(r.cores[pool.Name], layout.CPUs(core))
		}
	}
	if !all.IsEmpty() {
		r.gone = r.covered.Difference(all)
	}
	r.common = all
	for _, pool := range exclusivePools {
		r.common = r.common.Difference(r.cpus[pool])
	}
	r.forDaemons, _ = layout.ForDisk(assignment, topology, nil)
	return r
}

// A placement is where a container runs.
type placement struct {
	pool v1alpha1.CorePoolName
	// own are its CPUs in that pool, and cpus its whole cpuset.
	own, cpus cpuset.CPUSet
}

// place gives no container an exclusive core but its holder.
func (r *rules) place(c *container) placement {
	p := placement{pool: v1alpha1.CorePoolInfra, own: r.cpus[v1alpha1.CorePoolInfra]}
	switch shared := r.cpus[v1alpha1.CorePoolShared]; {
	case r.Release:
		return placement{cpus: r.all}
	case c.holds:
		p.pool, p.own = c.grants[0].pool, c.granted()
	case r.isDaemon(c):
		if len(r.cores[v1alpha1.CorePoolStorage]) > 0 {
			p.pool = v1alpha1.CorePoolStorage
		}
		p.own, _ = r.nearDisk(c)
	case c.wish == v1alpha1.CorePoolShared && !shared.IsEmpty():
		p.pool, p.own = v1alpha1.CorePoolShared, shared
	}
	p.cpus = p.own
	if r.CMK != nil && c.wrapped {
		// It names its pool only to `cmk isolate`, which narrows it further.
		p.cpus = p.own.Union(r.cpus[v1alpha1.CorePoolShared], r.cpus[v1alpha1.CorePoolInfra])
	}
	if !r.gone.IsEmpty() {
		p.own, p.cpus = r.present(p.own), r.present(p.cpus)
	}
	return p
}

// present leaves out the CPUs that are gone. The kernel refuses a cpuset that names one, so no container
// could start, not even the agent that would report the change.
func (r *rules) present(cpus cpuset.CPUSet) cpuset.CPUSet {
	for _, left := range []cpuset.CPUSet{cpus.Difference(r.gone), r.common} {
		if !left.IsEmpty() {
			return left
		}
	}
	return r.all
}

func (r *rules) isDaemon(c *container) bool {
	return c.daemon != nil && !c.holds && !r.Release && (c.daemon.osdDir == "" || slices.Contains(r.CephNamespaces, c.Namespace))
}

// nearDisk is a daemon's CPUs, and why unless they are local to its disk.
func (r *rules) nearDisk(c *container) (cpus cpuset.CPUSet, why string) {
	site := c.daemon.site
	switch {
	case site == nil && !c.told.IsEmpty() && c.told.IsSubsetOf(r.forDaemons):
		return c.told, "" // where the last keeper put it
	case site == nil:
		return r.forDaemons, ""
	case site.trouble != "":
		return r.forDaemons, "its disk was not found (" + site.trouble + "), so it has the whole pool"
	}
	return layout.ForDisk(r.CoreAssignment, r.topology, site.nodes)
}

// pinned describes a daemon whose disk has been looked for.
func (r *rules) pinned(c *container) v1alpha1.PinnedDaemon {
	cpus, why := r.nearDisk(c)
	site := c.daemon.site
	if !c.actual.IsEmpty() && !c.actual.Equals(cpus) {
		cpus, why = c.actual, "it has yet to be moved to CPUs "+cpus.String()
	}
	pinned := v1alpha1.PinnedDaemon{
		ContainerName: c.ContainerName, Name: c.daemon.name, Disks: site.disks[:min(len(site.disks), 256)],
		CPUs: cpus.String(), Local: why == "", Message: Clip(why),
	}
	if len(site.nodes) == 1 {
		pinned.NUMANode = new(site.nodes[0])
	}
	return pinned
}

// offers tells whether a grant is made of whole cores of its pool.
func (r *rules) offers(g grant) bool {
	threads := 0
	for _, core := range r.cores[g.pool] {
		if core.IsSubsetOf(g.cpus) {
			threads += core.Size()
		}
	}
	return threads > 0 && threads == g.cpus.Size()
}

// keeps tells whether a grant outlives a change to the next rules. Under another resource's name the kubelet would give it out again.
func (r *rules) keeps(next *rules, g grant) bool {
	return next.offers(g) && (r.CMK == nil) == (next.CMK == nil)
}

// variables tell a container where it runs. They replace any that its pod sets.
func (r *rules) variables(p placement) [][2]string {
	return [][2]string{
		{v1alpha1.CorePoolVariable, string(p.pool)},
		{v1alpha1.CPUsVariable, p.own.String()},
		{v1alpha1.SharedCPUsVariable, r.cpus[v1alpha1.CorePoolShared].String()},
		{v1alpha1.InfraCPUsVariable, r.cpus[v1alpha1.CorePoolInfra].String()},
	}
}

// count is the number of cores in a grant, as text.
func (r *rules) count(g grant) string {
	cores := slices.DeleteFunc(slices.Clone(r.cores[g.pool]), func(core cpuset.CPUSet) bool { return !core.IsSubsetOf(g.cpus) })
	return strconv.Itoa(len(cores))
}
