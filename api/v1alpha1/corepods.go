package v1alpha1

// How pods and nodes refer to pools of cores.
const (
	// CoreLayoutLabel names, on a Node, the layout that it has.
	CoreLayoutLabel = "stowage.dev/core-layout"
	// CorePoolAnnotation, set to "shared" on a pod, puts its containers on the shared pool.
	// With "." and a container's name appended, it speaks for that container alone.
	CorePoolAnnotation = "stowage.dev/core-pool"

	ExclusiveCoresResource            = "stowage.dev/exclusive-cores"
	ExclusiveNonIsolcpusCoresResource = "stowage.dev/exclusive-non-isolcpus-cores"
)

// The names that CMK gave to the same things.
const (
	CMKNodeLabel = "cmk.intel.com/cmk-node"
	CMKTaint     = "cmk"

	CMKExclusiveCoresResource            = "cmk.intel.com/exclusive-cores"
	CMKExclusiveNonIsolcpusCoresResource = "cmk.intel.com/exclusive-non-isolcpus-cores"
)

// What a container is told. Variables keep the value that they had when it started.
const (
	// CorePoolVariable names the container's pool.
	CorePoolVariable = "STOWAGE_CORE_POOL"
	// CPUsVariable lists its CPUs in that pool, in the kernel's format.
	CPUsVariable = "STOWAGE_CPUS"
	// SharedCPUsVariable and InfraCPUsVariable list those whole pools.
	SharedCPUsVariable = "STOWAGE_CPUS_SHARED"
	InfraCPUsVariable  = "STOWAGE_CPUS_INFRA"

	// CoresDir is mounted in containers that asked for a pool.
	CoresDir = "/run/stowage/cores"
	// CoresFile holds the node's CoreAssignment in force, as JSON. It follows a change.
	CoresFile = CoresDir + "/pools.json"
)

// Resource is the name under which pods request a pool's cores, or empty if the pool is not exclusive.
func (p CorePoolName) Resource(cmk bool) string {
	switch {
	case p == CorePoolExclusive && cmk:
		return CMKExclusiveCoresResource
	case p == CorePoolExclusive:
		return ExclusiveCoresResource
	case p == CorePoolExclusiveNonIsolcpus && cmk:
		return CMKExclusiveNonIsolcpusCoresResource
	case p == CorePoolExclusiveNonIsolcpus:
		return ExclusiveNonIsolcpusCoresResource
	}
	return ""
}
