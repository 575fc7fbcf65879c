package layout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// Names lists the pools in the order in which they are shown.
var Names = []v1alpha1.CorePoolName{
	v1alpha1.CorePoolExclusive, v1alpha1.CorePoolExclusiveNonIsolcpus, v1alpha1.CorePoolShared, v1alpha1.CorePoolStorage, v1alpha1.CorePoolInfra,
}

// Exclusive tells whether each of a pool's cores has at most one holder.
func Exclusive(pool v1alpha1.CorePoolName) bool { return pool.Resource(false) != "" }

// Selects tells whether a layout is meant for a node.
func Selects(spec v1alpha1.CoreLayoutSpec, node string, nodeLabels map[string]string) (bool, error) {
	if spec.NodeSelector == nil {
		return slices.Contains(spec.Nodes, node), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.NodeSelector)
	if err != nil {
		return false, fmt.Errorf("nodeSelector: %w", err)
	}
	return selector.Matches(labels.Set(nodeLabels)), nil
}

// Assign is Plan in the form that a StorageNode stores.
func Assign(spec v1alpha1.CoreLayoutSpec, nodeLabels map[string]string, topology v1alpha1.Topology) ([]v1alpha1.CorePool, []v1alpha1.CoreProblem, error) {
	planned, err := Plan(spec, nodeLabels, topology)
	var pools []v1alpha1.CorePool
	for _, name := range Names {
		pool := v1alpha1.CorePool{Name: name}
		for _, c := range planned.Cores[name] {
			pool.Cores = append(pool.Cores, v1alpha1.PoolCore{CPUs: hardware.CPUs(c).String(), Socket: c.Socket, NUMANode: c.NUMANode})
		}
		if len(pool.Cores) > 0 {
			pools = append(pools, pool)
		}
	}
	return pools, planned.Warnings, err
}

// CPUs returns all threads of the cores. A core whose list is damaged has none.
func CPUs(cores ...v1alpha1.PoolCore) cpuset.CPUSet {
	var cpus []int
	for _, c := range cores {
		cpus = append(cpus, hardware.CPUsIn(c.CPUs).UnsortedList()...)
	}
	return cpuset.New(cpus...)
}

// Lists gives a pool as CMK does: by socket, one list of CPUs for each core if the pool is exclusive, and else one in all.
func Lists(pool v1alpha1.CorePool) map[int32][][]int {
	lists := map[int32][][]int{}
	for _, c := range pool.Cores {
		cpus, socket := CPUs(c).List(), lists[c.Socket]
		if Exclusive(pool.Name) || socket == nil {
			lists[c.Socket] = append(socket, cpus)
		} else {
			socket[0] = append(socket[0], cpus...)
		}
	}
	for _, socket := range lists {
		slices.Sort(socket[0])
		slices.SortFunc(socket, slices.Compare)
	}
	return lists
}
