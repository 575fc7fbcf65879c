package fakehost

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Root is the folder that stands for the machine's /.
func (m *Machine) Root() string { return m.root }

// CPUs lays out, under a folder, sockets that are a NUMA node each and cores of two threads.
// The first threads of all cores are numbered before the second ones.
func (m *Machine) CPUs(folder string, sockets, coresEach int) {
	system, cores := path.Join(folder, "sys/devices/system"), sockets*coresEach
	m.File(system+"/cpu/online", fmt.Sprintf("0-%d\n", 2*cores-1))
	for cpu := range 2 * cores {
		topology, core := fmt.Sprintf("%s/cpu/cpu%d/topology/", system, cpu), cpu%cores
		m.File(topology+"thread_siblings_list", fmt.Sprintf("%d,%d\n", core, core+cores))
		m.File(topology+"physical_package_id", fmt.Sprintln(core/coresEach))
	}
	for socket := range sockets {
		node, first, last := fmt.Sprintf("%s/node/node%d/", system, socket), socket*coresEach, (socket+1)*coresEach-1
		m.File(node+"cpulist", fmt.Sprintf("%d-%d,%d-%d\n", first, last, first+cores, last+cores))
		distances := slices.Repeat([]string{"21"}, sockets)
		distances[socket] = "10"
		m.File(node+"distance", strings.Join(distances, " ")+"\n")
	}
}
