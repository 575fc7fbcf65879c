// Package layout divides a node's cores into pools. It is pure: the operator, the CLI and the tests all call it.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// The reasons of warnings.
const (
	ReasonPartlyIsolated = "PartlyIsolated"
	ReasonIsolatedUnused = "IsolatedUnused"
	ReasonIsolatedShared = "IsolatedShared"
	ReasonNoStorageCore  = "NoStorageCore"
)

// Pools is how one node's cores divide.
type Pools struct {
	// Cores has the pools that are not empty, each socket by socket.
	Cores    map[v1alpha1.CorePoolName][]v1alpha1.Core
	Warnings []v1alpha1.CoreProblem
}

// core is a core of the topology, and what the rules ask about it.
type core struct {
	v1alpha1.Core
	// isolated and fast hold for all threads, tainted for at least one isolated thread.
	isolated, tainted, fast bool
	// named cores are listed for the second exclusive pool.
	named bool
	pool  v1alpha1.CorePoolName
}

// Plan divides the cores by CMK's rules, after setting the storage pool aside.
// The node's labels matter only if the spec leaves the classes of cores to them.
func Plan(spec v1alpha1.CoreLayoutSpec, nodeLabels map[string]string, topology v1alpha1.Topology) (Pools, error) {
	if err := check(spec, topology); err != nil {
		return Pools{}, err
	}
	byFrequency, byPreference := classes(spec.CoreClasses, nodeLabels)
	cores, err := classify(topology, byFrequency)
	if err != nil {
		return Pools{}, err
	}
	if err := markNamed(cores, spec.ExclusiveNonIsolcpus); err != nil {
		return Pools{}, err
	}
	from, err := chooseCandidates(cores, spec, byPreference)
	if err != nil {
		return Pools{}, err
	}
	if err := fill(cores, from, spec); err != nil {
		return Pools{}, err
	}
	pools := Pools{Cores: map[v1alpha1.CorePoolName][]v1alpha1.Core{}, Warnings: warnings(cores, spec)}
	for _, c := range cores {
		if c.pool != "" {
			pools.Cores[c.pool] = append(pools.Cores[c.pool], c.Core)
		}
	}
	return pools, nil
}

func check(spec v1alpha1.CoreLayoutSpec, topology v1alpha1.Topology) error {
	switch least := min(spec.Exclusive.Cores, spec.Shared.Cores, spec.Storage.Cores); {
	case least < 0:
		return fmt.Errorf("a pool cannot have %d cores; ask for 0 or more", least)
	case topology.Error != "":
		return fmt.Errorf("the CPUs cannot be read: %s", topology.Error)
	case len(topology.Cores) == 0:
		return errors.New("no CPUs have been reported; check the node's agent")
	}
	return nil
}

// classify returns the cores socket by socket.
func classify(topology v1alpha1.Topology, byFrequency bool) ([]*core, error) {
	isolated, err := hardware.ParseList(topology.Isolated)
	if err != nil {
		return nil, fmt.Errorf("the isolated CPUs: %w", err)
	}
	var lowest int64
	for _, c := range topology.Cores {
		if c.BaseFrequencyKHz > 0 && (lowest == 0 || c.BaseFrequencyKHz < lowest) {
			lowest = c.BaseFrequencyKHz
		}
	}
	cores := make([]*core, len(topology.Cores))
	for i, c := range topology.Cores {
		threads := hardware.CPUs(c).Intersection(isolated).Size()
		cores[i] = &core{Core: c, isolated: threads == len(c.CPUs), tainted: threads > 0, fast: byFrequency && c.BaseFrequencyKHz > lowest}
	}
	return slices.Concat(groupBy(cores, socketOf)...), nil
}

func markNamed(cores []*core, list string) error {
	const pool = v1alpha1.CorePoolExclusiveNonIsolcpus
	named, err := hardware.ParseList(list)
	if err != nil {
		return fmt.Errorf("the cores of %s: %w", pool, err)
	}
	for _, c := range cores {
		c.named = named.Contains(int(c.ID))
	}
	if absent := named.Difference(ids(cores)); !absent.IsEmpty() {
		return fmt.Errorf("%s names cores %s, but the cores are %s; give core ids as `lscpu -p` does, not CPUs", pool, absent, ids(cores))
	}
	if isolated := keep(cores, func(c *core) bool { return c.named && c.isolated }); len(isolated) > 0 {
		return fmt.Errorf("%s names cores %s, which are isolated; name others", pool, ids(isolated))
	}
	return nil
}

// fill gives each core its pool. Storage comes first and from the far end, so that it
// finds a core on every NUMA node and still leaves the others where CMK would put them.
func fill(cores []*core, from candidates, spec v1alpha1.CoreLayoutSpec) error {
	for _, want := range []v1alpha1.CorePoolSpec{spec.Exclusive, spec.Shared, spec.Storage} {
		if err := checkPlace(cores, want); err != nil {
			return err
		}
	}
	storage := keep(from.infra, func(c *core) bool { return !c.tainted && !c.named })
	var kind string
	if slices.ContainsFunc(cores, func(c *core) bool { return c.tainted }) {
		kind = "free of isolated CPUs"
	}
	if err := take(v1alpha1.CorePoolStorage, spec.Storage, storageOrder(storage, spec.Storage), kind); err != nil {
		return err
	}
	if err := take(v1alpha1.CorePoolExclusive, spec.Exclusive, from.order(from.exclusive, spec.Exclusive), from.exclusiveKind); err != nil {
		return err
	}
	if err := take(v1alpha1.CorePoolShared, spec.Shared, from.order(from.shared, spec.Shared), from.sharedKind); err != nil {
		return err
	}
	for _, c := range keep(cores, func(c *core) bool { return c.named }) {
		if c.pool != "" {
			return fmt.Errorf("%s names core %d, which the %s pool takes; name another", v1alpha1.CorePoolExclusiveNonIsolcpus, c.ID, c.pool)
		}
		c.pool = v1alpha1.CorePoolExclusiveNonIsolcpus
	}
	rest := keep(from.infra, isFree)
	if len(rest) == 0 {
		return fmt.Errorf("none of the %d cores is left for the infra pool, where all other containers run; ask for fewer, or isolate fewer", len(cores))
	}
	for _, c := range rest {
		c.pool = v1alpha1.CorePoolInfra
	}
	return nil
}

// checkPlace refuses a socket or a NUMA node without cores, where asking for fewer would not help.
func checkPlace(cores []*core, want v1alpha1.CorePoolSpec) error {
	place, placeOf := want.Socket, socketOf
	if place == nil {
		place, placeOf = want.NUMANode, nodeOf
	}
	if place == nil || want.Cores == 0 || slices.ContainsFunc(cores, func(c *core) bool { return placeOf(c) == *place }) {
		return nil
	}
	return fmt.Errorf("there is no core%s; name another, or none", placeText(want))
}

// take gives a pool the first free cores. kind says what the candidates have in common.
func take(pool v1alpha1.CorePoolName, want v1alpha1.CorePoolSpec, ordered []*core, kind string) error {
	free := keep(ordered, isFree)
	if len(free) < int(want.Cores) {
		return fmt.Errorf("the %s pool wants %s%s, but there is room for %d%s; ask for fewer",
			pool, coresText(int(want.Cores)), placeText(want), len(free), prefixed(", as they must be ", kind))
	}
	for _, c := range free[:want.Cores] {
		c.pool = pool
	}
	return nil
}

func warnings(cores []*core, spec v1alpha1.CoreLayoutSpec) (found []v1alpha1.CoreProblem) {
	warn := func(reason, format string, those cpuset.CPUSet) {
		if !those.IsEmpty() {
			found = append(found, v1alpha1.CoreProblem{Reason: reason, Message: fmt.Sprintf(format, those)})
		}
	}
	warn(ReasonPartlyIsolated, "cores %.512s are only partly isolated, so they count as ordinary; list all their threads in isolcpus",
		ids(keep(cores, func(c *core) bool { return c.tainted && !c.isolated })))
	warn(ReasonIsolatedUnused, "cores %.512s join no pool, and will idle; ask for more cores, or isolate fewer",
		ids(keep(cores, isFree)))
	if spec.Shared.Cores > 1 {
		warn(ReasonIsolatedShared, "the shared cores %.512s are isolated, so the kernel will not balance threads over them; programs there must pin their own",
			ids(keep(cores, func(c *core) bool { return c.isolated && c.pool == v1alpha1.CorePoolShared })))
	}
	if storage := spec.Storage; storage.Cores > 0 && storage.Socket == nil && storage.NUMANode == nil {
		var bare []int
		for _, node := range groupBy(cores, nodeOf) {
			if id := nodeOf(node[0]); id >= 0 && !slices.ContainsFunc(node, func(c *core) bool { return c.pool == v1alpha1.CorePoolStorage }) {
				bare = append(bare, int(id))
			}
		}
		warn(ReasonNoStorageCore, "NUMA nodes %.512s have no storage core, so the daemons of their disks run on another node; spread at least one over each", cpuset.New(bare...))
	}
	return found
}

func coresText(n int) string {
	if n == 1 {
		return "1 core"
	}
	return fmt.Sprintf("%d cores", n)
}

func placeText(want v1alpha1.CorePoolSpec) string {
	switch place := cmp.Or(want.Socket, want.NUMANode); {
	case place == nil:
		return ""
	case want.Socket != nil:
		return fmt.Sprintf(" in socket %d", *place)
	default:
		return fmt.Sprintf(" in NUMA node %d", *place)
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
