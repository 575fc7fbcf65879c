package layout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/property"
)

type (
	spec = v1alpha1.CoreLayoutSpec
	pool = v1alpha1.CorePoolSpec
)

// clustered has two sockets of two NUMA nodes of three cores. Each core has one CPU, of its own number.
func clustered(isolated string) v1alpha1.Topology {
	topology := v1alpha1.Topology{Isolated: isolated}
	for id := range int32(12) {
		topology.Cores = append(topology.Cores, v1alpha1.Core{ID: id, Socket: id / 6, NUMANode: new(id / 3), CPUs: []int32{id}})
	}
	for id, row := range [][]int32{{10, 11, 21, 21}, {11, 10, 21, 21}, {21, 21, 10, 11}, {21, 21, 11, 10}} {
		topology.NUMANodes = append(topology.NUMANodes, v1alpha1.NUMANode{ID: int32(id), Distances: row})
	}
	return topology
}

func TestStoragePoolsAndPlaces(t *testing.T) {
	for _, test := range []struct {
		spec           spec
		isolated, want string
	}{
		{spec{Exclusive: pool{Cores: 4}, Storage: pool{Cores: 4}}, "", "exclusive 0-1,3-4; storage 2,5,8,11; infra 6-7,9-10"},
		{spec{Exclusive: pool{Cores: 2}, Storage: pool{Cores: 4}, ExclusiveNonIsolcpus: "11"}, "2,5", "exclusive 2,5; exclusive-non-isolcpus 11; storage 1,4,8,10; infra 0,3,6-7,9"},
		{spec{Storage: pool{Cores: 2, Mode: "packed"}}, "", "storage 4-5; infra 0-3,6-11; NoStorageCore"},
		{spec{Storage: pool{Cores: 2, Socket: new(int32(1))}}, "", "storage 8,11; infra 0-7,9-10"},
		{spec{Exclusive: pool{Cores: 2, Socket: new(int32(1))}, Shared: pool{Cores: 1, NUMANode: new(int32(1))}}, "", "exclusive 6-7; shared 3; infra 0-2,4-5,8-11"},
		{spec{Shared: pool{Cores: 2}}, "1-3", "shared 1-2; infra 0,4-11; IsolatedUnused; IsolatedShared"},
		{spec{Exclusive: pool{Cores: 4, NUMANode: new(int32(2))}}, "", "the exclusive pool wants 4 cores in NUMA node 2, but there is room for 3; ask for fewer"},
		{spec{Exclusive: pool{Cores: 1, Socket: new(int32(2))}}, "", "there is no core in socket 2; name another, or none"},
		{spec{Storage: pool{Cores: 1, NUMANode: new(int32(4))}}, "", "there is no core in NUMA node 4; name another, or none"},
		{spec{Storage: pool{Cores: 1, NUMANode: new(int32(0))}}, "0-2", "the storage pool wants 1 core in NUMA node 0, but there is room for 0, as they must be free of isolated CPUs; ask for fewer"},
	} {
		pools, warnings, err := layout.Assign(test.spec, nil, clustered(test.isolated))
		var parts []string
		for _, p := range pools {
			parts = append(parts, fmt.Sprint(p.Name, " ", layout.CPUs(p.Cores...)))
		}
		for _, warning := range warnings {
			parts = append(parts, warning.Reason)
		}
		if err != nil {
			parts = append(parts, err.Error())
		}
		if got := strings.Join(parts, "; "); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestADaemonGetsTheCoresNearestItsDisk(t *testing.T) {
	oneNode := clustered("")
	oneNode.NUMANodes = oneNode.NUMANodes[:1]
	perSocket := pool{Cores: 3}
	for _, test := range []struct {
		storage   pool
		topology  v1alpha1.Topology
		nodes     []int32
		cpus, why string
	}{
		{perSocket, clustered(""), []int32{1}, "5", ""},
		{perSocket, clustered(""), []int32{3}, "8", "nearest"},
		{perSocket, clustered(""), []int32{7}, "2,5,8", "no core on its disk's NUMA node 7"},
		{perSocket, clustered(""), []int32{0, 1}, "2,5,8", "NUMA nodes [0 1]"},
		{perSocket, clustered(""), nil, "2,5,8", "unknown"},
		{perSocket, oneNode, nil, "2,5,8", ""},
		{pool{}, clustered(""), []int32{2}, "6-8", ""},
	} {
		pools, _, err := layout.Assign(spec{Storage: test.storage}, nil, test.topology)
		cpus, why := layout.ForDisk(&v1alpha1.CoreAssignment{Pools: pools}, test.topology, test.nodes)
		if err != nil || cpus.String() != test.cpus || !strings.Contains(why, test.why) || (why == "") != (test.why == "") {
			t.Errorf("nodes %v: %s (%s), %v; want %s (%s)", test.nodes, cpus, why, err, test.cpus, test.why)
		}
	}
}

func drawMachine(t *rapid.T) v1alpha1.Topology {
	var (
		topology v1alpha1.Topology
		isolated []int
	)
	cores := rapid.IntRange(4, 24).Draw(t, "cores")
	cpus := make([]int32, 2*cores)
	for i := range cpus {
		cpus[i] = int32(i)
	}
	cpus, isolating := rapid.Permutation(cpus).Draw(t, "numbering"), rapid.Bool().Draw(t, "isolating")
	for id := range cores {
		node := rapid.Int32Range(0, 3).Draw(t, "node")
		core := v1alpha1.Core{
			ID: int32(id), Socket: node / 2, NUMANode: &node, CPUs: slices.Sorted(slices.Values(cpus[2*id : 2*id+rapid.IntRange(1, 2).Draw(t, "threads")])),
			BaseFrequencyKHz: rapid.Int64Range(1, 2).Draw(t, "frequency"),
			EnergyPreference: rapid.SampledFrom([]string{"power", "performance"}).Draw(t, "preference"),
		}
		if isolating {
			isolated = append(isolated, hardware.CPUs(core).List()[:rapid.IntRange(0, len(core.CPUs)).Draw(t, "isolated threads")]...)
		}
		topology.Cores = append(topology.Cores, core)
	}
	topology.Isolated = cpuset.New(isolated...).String()
	return topology
}

func drawPool(t *rapid.T) pool {
	drawn := pool{Cores: rapid.Int32Range(0, 3).Draw(t, "count"), Mode: rapid.SampledFrom([]v1alpha1.CoreMode{"", "packed", "spread"}).Draw(t, "mode")}
	switch rapid.IntRange(0, 7).Draw(t, "place") {
	case 6:
		drawn.Socket = new(rapid.Int32Range(0, 1).Draw(t, "socket"))
	case 7:
		drawn.NUMANode = new(rapid.Int32Range(0, 3).Draw(t, "node"))
	}
	return drawn
}

func TestPoolsAreDisjointAndOfWholeCores(t *testing.T) {
	fitted := 0
	property.Check(t, func(t *rapid.T) {
		topology := drawMachine(t)
		wanted := spec{
			Exclusive: drawPool(t), Shared: drawPool(t), Storage: drawPool(t),
			ExclusiveNonIsolcpus: rapid.SampledFrom([]string{"", "", "3"}).Draw(t, "named"),
			CoreClasses:          rapid.SampledFrom([]v1alpha1.CoreClasses{"", "SST-BF", "SST-CP"}).Draw(t, "classes"),
		}
		pools, _, err := layout.Assign(wanted, nil, topology)
		if err != nil {
			return
		}
		fitted++
		got := &v1alpha1.CoreAssignment{Pools: pools}
		checkCores(t, topology, got)
		for name, want := range map[v1alpha1.CorePoolName]pool{"exclusive": wanted.Exclusive, "shared": wanted.Shared, "storage": wanted.Storage} {
			astray := func(c v1alpha1.PoolCore) bool {
				return want.Socket != nil && c.Socket != *want.Socket || want.NUMANode != nil && *c.NUMANode != *want.NUMANode
			}
			if cores := got.Cores(name); len(cores) != int(want.Cores) || slices.ContainsFunc(cores, astray) {
				t.Fatalf("%s has %v", name, cores)
			}
		}
	})
	if fitted < 50 {
		t.Errorf("only %d layouts fitted", fitted)
	}
}

func checkCores(t *rapid.T, topology v1alpha1.Topology, got *v1alpha1.CoreAssignment) {
	unused := map[string]bool{}
	for _, core := range topology.Cores {
		unused[hardware.CPUs(core).String()] = true
	}
	for _, p := range got.Pools {
		for _, core := range p.Cores {
			if !unused[core.CPUs] {
				t.Fatalf("%s of %s is not a whole core, or is given twice", core.CPUs, p.Name)
			}
			delete(unused, core.CPUs)
		}
	}
	isolated, _ := cpuset.Parse(topology.Isolated)
	for cpus := range unused {
		if !layout.CPUs(v1alpha1.PoolCore{CPUs: cpus}).IsSubsetOf(isolated) {
			t.Fatalf("%s is in no pool", cpus)
		}
	}
	if len(got.Cores("infra")) == 0 || !layout.CPUs(got.Cores("storage")...).Intersection(isolated).IsEmpty() {
		t.Fatalf("infra is empty, or storage has isolated CPUs: %v", got.Pools)
	}
}
