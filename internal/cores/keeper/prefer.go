package keeper

import (
	"cmp"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// prefer picks count cores for one container, those in must among them. It takes them from
// as few NUMA nodes as it can, and leaves the roomiest node for a container that needs more.
func prefer(pool []v1alpha1.PoolCore, available, must []string, count int) []string {
	type group struct {
		socket, node int32
		free         []string
		begun        bool
	}
	var groups []*group
	for _, core := range pool {
		node := *cmp.Or(core.NUMANode, new(int32(-1)))
		at := slices.IndexFunc(groups, func(g *group) bool { return g.socket == core.Socket && g.node == node })
		if at < 0 {
			at, groups = len(groups), append(groups, &group{socket: core.Socket, node: node})
		}
		if slices.Contains(must, core.CPUs) {
			groups[at].begun = true
		} else if slices.Contains(available, core.CPUs) {
			groups[at].free = append(groups[at].free, core.CPUs)
		}
	}
	chosen := slices.Clone(must)
	for len(chosen) < count && len(groups) > 0 {
		need := count - len(chosen)
		// First a group that is in use anyway, then the smallest that is enough, then the largest.
		cost := func(g *group) []int {
			switch {
			case g.begun:
				return []int{0}
			case len(g.free) >= need:
				return []int{1, len(g.free)}
			}
			return []int{2, -len(g.free)}
		}
		best := slices.MinFunc(groups, func(a, b *group) int { return slices.Compare(cost(a), cost(b)) })
		chosen = append(chosen, best.free[:min(need, len(best.free))]...)
		groups = slices.DeleteFunc(groups, func(g *group) bool { return g == best })
	}
	return chosen
}
