package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const (
	cpuFolder  = "sys/devices/system/cpu"
	nodeFolder = "sys/devices/system/node"
	// hostRoot is the node's own root, as a pod in its process namespace sees it.
	hostRoot = "proc/1/root"
)

// Topology reads the CPUs that this host's containers can run on.
func (h Host) Topology(overrides v1alpha1.HardwareOverrides) (v1alpha1.Topology, error) {
	if overrides.Sysroot != "" {
		root, err := fs.Sub(h.FS, path.Join(hostRoot, path.Join("/", overrides.Sysroot)))
		if err != nil {
			return v1alpha1.Topology{}, err
		}
		topology, err := ReadTopology(root)
		if err != nil {
			err = fmt.Errorf("the sysroot %.256q: %w", overrides.Sysroot, err)
		}
		return topology, err
	}
	topology, err := ReadTopology(h.FS)
	cgroups := dir{h.FS, hostRoot + "/sys/fs/cgroup"}
	granted := CPUsIn(cmp.Or(cgroups.raw("cpuset.cpus.effective"), cgroups.raw("cpuset/cpuset.effective_cpus")))
	if !granted.IsEmpty() {
		withhold(&topology, granted)
	}
	return topology, err
}

// OnlineCPUs is the kernel's list, which is cheap to read and changes when a CPU is switched on or off.
func (h Host) OnlineCPUs() string { return dir{h.FS, cpuFolder}.raw("online") }

// withhold takes out the CPUs that were not granted. The cores that stay keep their ids.
func withhold(topology *v1alpha1.Topology, granted cpuset.CPUSet) {
	topology.Withheld = CPUs(topology.Cores...).Difference(granted).String()
	for i := range topology.Cores {
		core := &topology.Cores[i]
		core.CPUs = slices.DeleteFunc(core.CPUs, func(cpu int32) bool { return !granted.Contains(int(cpu)) })
	}
	topology.Cores = slices.DeleteFunc(topology.Cores, func(core v1alpha1.Core) bool { return len(core.CPUs) == 0 })
}

// ReadTopology reads the CPUs from a tree that has sys at its top.
func ReadTopology(root fs.FS) (v1alpha1.Topology, error) {
	cpus := dir{root, cpuFolder}
	online, onlineErr := cpus.list("online")
	present, presentErr := cpus.list("present")
	isolated, isolatedErr := cpus.list("isolated")
	nodes, nodeOf, nodesErr := readNUMANodes(dir{root, nodeFolder})
	if err := errors.Join(onlineErr, presentErr, isolatedErr, nodesErr); err != nil {
		return v1alpha1.Topology{}, err
	}
	if online.IsEmpty() {
		return v1alpha1.Topology{}, fmt.Errorf("%s/online is missing or empty; name the folder that holds sys", cpuFolder)
	}
	cores, err := readCores(cpus, online, nodeOf)
	if err != nil {
		return v1alpha1.Topology{}, err
	}
	return v1alpha1.Topology{
		Cores:     cores,
		NUMANodes: nodes,
		Isolated:  isolated.Intersection(online).String(),
		Offline:   present.Difference(online).String(),
	}, nil
}

// list reads an attribute in the kernel's list format.
func (d dir) list(name string) (cpuset.CPUSet, error) {
	// Some kernels end it with a NUL.
	numbers, err := ParseList(printable(d.raw(name), MaxListBytes+1))
	if err != nil {
		err = fmt.Errorf("%s: %w", path.Join(d.path, name), err)
	}
	return numbers, err
}

// readCores goes by lists of siblings, since core_id repeats within a socket and physical_package_id can be anything.
func readCores(cpus dir, online cpuset.CPUSet, nodeOf map[int]*int32) ([]v1alpha1.Core, error) {
	var cores []v1alpha1.Core
	coreOf, socketOf := map[string]int{}, map[string]int32{}
	for _, cpu := range online.List() {
		folder := cpus.sub("cpu" + strconv.Itoa(cpu))
		siblings, err := folder.list("topology/thread_siblings_list")
		if err != nil {
			return nil, err
		}
		if !siblings.Contains(cpu) {
			return nil, fmt.Errorf("CPU %d is online, but %s/topology/thread_siblings_list does not name it", cpu, folder.path)
		}
		frequency, _ := folder.number("cpufreq/base_frequency")
		at, known := coreOf[siblings.String()]
		if !known {
			socket := cmp.Or(strings.TrimSpace(folder.raw("topology/core_siblings_list")), folder.text("topology/physical_package_id"))
			if _, known := socketOf[socket]; !known {
				socketOf[socket] = int32(len(socketOf))
			}
			at = len(cores)
			coreOf[siblings.String()] = at
			cores = append(cores, v1alpha1.Core{
				ID: int32(at), Socket: socketOf[socket], NUMANode: nodeOf[cpu],
				BaseFrequencyKHz: frequency, EnergyPreference: folder.text("cpufreq/energy_performance_preference"),
			})
		}
		core := &cores[at]
		core.CPUs, core.BaseFrequencyKHz = append(core.CPUs, int32(cpu)), min(core.BaseFrequencyKHz, frequency)
	}
	return cores, nil
}

// readNUMANodes also returns the node of each CPU that has one.
func readNUMANodes(folder dir) ([]v1alpha1.NUMANode, map[int]*int32, error) {
	const maxNodes = 1024
	var ids []int
	for _, name := range folder.names() {
		if id, err := strconv.Atoi(strings.TrimPrefix(name, "node")); err == nil && id >= 0 && id < maxNodes {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	var nodes []v1alpha1.NUMANode
	nodeOf := map[int]*int32{}
	for _, id := range ids {
		node := folder.sub("node" + strconv.Itoa(id))
		cpus, err := node.list("cpulist")
		if err != nil {
			return nil, nil, err
		}
		for _, cpu := range cpus.UnsortedList() {
			nodeOf[cpu] = new(int32(id))
		}
		nodes = append(nodes, v1alpha1.NUMANode{ID: int32(id), Distances: distances(node, len(ids))})
	}
	return nodes, nodeOf, nil
}

// distances is nil unless there is one for each node.
func distances(node dir, nodes int) []int32 {
	var row []int32
	for field := range strings.FieldsSeq(node.raw("distance")) {
		if distance, err := strconv.ParseInt(field, 10, 32); err == nil {
			row = append(row, int32(distance))
		}
	}
	if len(row) != nodes {
		return nil
	}
	return row
}
