package layout

import (
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// order ranks all candidates, also those that are taken: a pool does not resume another's rotation.
func (from candidates) order(cores []*core, want v1alpha1.CorePoolSpec) []*core {
	cores = within(cores, want)
	if want.Mode == v1alpha1.CoresSpread && !from.tiered {
		cores = inTurn(groupBy(cores, socketOf))
	}
	return append(keep(cores, isFast), keep(cores, isSlow)...)
}

// storageOrder starts from the last slow core of each NUMA node or socket, where the other pools come last.
func storageOrder(cores []*core, want v1alpha1.CorePoolSpec) []*core {
	by, join := nodeOf, inTurn
	if want.Mode == v1alpha1.CoresPacked {
		by, join = socketOf, func(groups [][]*core) []*core { return slices.Concat(groups...) }
	}
	groups := groupBy(within(cores, want), by)
	for i, group := range groups {
		slices.Reverse(group)
		groups[i] = append(keep(group, isSlow), keep(group, isFast)...)
	}
	return join(groups)
}

func within(cores []*core, want v1alpha1.CorePoolSpec) []*core {
	return keep(cores, func(c *core) bool {
		return (want.Socket == nil || *want.Socket == c.Socket) && (want.NUMANode == nil || *want.NUMANode == nodeOf(c))
	})
}

// inTurn takes one core from each group until all have run out.
func inTurn(groups [][]*core) []*core {
	var cores []*core
	for len(groups) > 0 {
		for i, group := range groups {
			cores, groups[i] = append(cores, group[0]), group[1:]
		}
		groups = slices.DeleteFunc(groups, func(group []*core) bool { return len(group) == 0 })
	}
	return cores
}

// groupBy keeps groups, and cores within them, in the order of their first appearance.
func groupBy(cores []*core, key func(*core) int32) [][]*core {
	var groups [][]*core
	index := map[int32]int{}
	for _, c := range cores {
		at, known := index[key(c)]
		if !known {
			at = len(groups)
			index[key(c)], groups = at, append(groups, nil)
		}
		groups[at] = append(groups[at], c)
	}
	return groups
}

func keep(cores []*core, wanted func(*core) bool) []*core {
	return slices.DeleteFunc(slices.Clone(cores), func(c *core) bool { return !wanted(c) })
}

func ids(cores []*core) cpuset.CPUSet {
	numbers := make([]int, len(cores))
	for i, c := range cores {
		numbers[i] = int(c.ID)
	}
	return cpuset.New(numbers...)
}

func isFree(c *core) bool    { return c.pool == "" }
func isFast(c *core) bool    { return c.fast }
func isSlow(c *core) bool    { return !c.fast }
func socketOf(c *core) int32 { return c.Socket }

// nodeOf is -1 for a core without a NUMA node.
func nodeOf(c *core) int32 {
	if c.NUMANode == nil {
		return -1
	}
	return *c.NUMANode
}
