package cores

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
)

const (
	coresPerRow = 16
	noNode      = -1
	noPoolMark  = "."
)

// marks stand for the pools. A held core's is in upper case.
var marks = map[v1alpha1.CorePoolName]string{
	v1alpha1.CorePoolExclusive: "e", v1alpha1.CorePoolExclusiveNonIsolcpus: "n",
	v1alpha1.CorePoolShared: "s", v1alpha1.CorePoolStorage: "d", v1alpha1.CorePoolInfra: "i",
}

// picture is one machine: its sockets and cores, and who and what is on them.
type picture struct {
	topology v1alpha1.Topology
	pools    []v1alpha1.CorePool
	disks    []v1alpha1.Disk
	holders  []v1alpha1.CoreHolder
	daemons  []v1alpha1.PinnedDaemon
}

// domain is the cores that have a socket and a NUMA node in common.
type domain struct{ socket, node int32 }

func domainOf(c v1alpha1.Core) domain { return domain{c.Socket, ptr.Deref(c.NUMANode, noNode)} }

func (p picture) draw(w io.Writer) error {
	var page strings.Builder
	p.drawSockets(&page)
	for _, table := range p.tables() {
		page.WriteString("\n")
		if err := table.Print(&page); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, output.Text(page.String()))
	return err
}

func (p picture) drawSockets(page *strings.Builder) {
	cores := map[domain][]v1alpha1.Core{}
	for _, c := range p.topology.Cores {
		cores[domainOf(c)] = append(cores[domainOf(c)], c)
	}
	domains := slices.SortedFunc(maps.Keys(cores), func(a, b domain) int { return cmp.Or(cmp.Compare(a.socket, b.socket), cmp.Compare(a.node, b.node)) })
	markOf, disks := p.marks(), p.disksByNode()
	for i, d := range domains {
		if i == 0 || domains[i-1].socket != d.socket {
			fmt.Fprintf(page, "Socket %d\n", d.socket)
		}
		if d.node == noNode {
			fmt.Fprintf(page, "  No NUMA node, CPUs %s\n", hardware.CPUs(cores[d]...))
		} else {
			fmt.Fprintf(page, "  NUMA node %d, CPUs %s\n", d.node, hardware.CPUs(cores[d]...))
		}
		drawCores(page, cores[d], markOf)
		if d.node != noNode && len(disks[d.node]) > 0 {
			fmt.Fprintf(page, "    disks  %s\n", strings.Join(disks[d.node], ", "))
			delete(disks, d.node)
		}
	}
	var elsewhere []string
	for _, node := range slices.Sorted(maps.Keys(disks)) {
		elsewhere = append(elsewhere, disks[node]...)
	}
	for _, line := range [][2]string{
		{"Disks not known to be beside any core", strings.Join(elsewhere, ", ")},
		{"Isolated CPUs", p.topology.Isolated}, {"Offline CPUs", p.topology.Offline}, {"CPUs outside the node's cgroup", p.topology.Withheld},
	} {
		if line[1] != "" {
			fmt.Fprintf(page, "%s: %s\n", line[0], line[1])
		}
	}
}

func drawCores(page *strings.Builder, cores []v1alpha1.Core, markOf map[int]string) {
	for row := range slices.Chunk(cores, coresPerRow) {
		var ids, cells strings.Builder
		for _, c := range row {
			fmt.Fprintf(&ids, "%3d ", c.ID)
			fmt.Fprintf(&cells, " [%s]", cmp.Or(markOf[int(c.CPUs[0])], noPoolMark))
		}
		fmt.Fprintf(page, "    core  %s\n    pool  %s\n", strings.TrimRight(ids.String(), " "), cells.String())
	}
}

// marks gives each CPU of a pool its mark.
func (p picture) marks() map[int]string {
	markOf := map[int]string{}
	for _, pool := range p.pools {
		for _, cpu := range layout.CPUs(pool.Cores...).List() {
			markOf[cpu] = marks[pool.Name]
		}
	}
	for _, holder := range p.holders {
		for _, cpu := range heldBy(holder).List() {
			markOf[cpu] = strings.ToUpper(markOf[cpu])
		}
	}
	return markOf
}

func heldBy(holder v1alpha1.CoreHolder) cpuset.CPUSet { return hardware.CPUsIn(holder.CPUs) }

func (p picture) disksByNode() map[int32][]string {
	disks := map[int32][]string{}
	for _, disk := range p.disks {
		var users []string
		for _, d := range p.daemons {
			if slices.Contains(d.Disks, disk.Name) {
				users = append(users, d.Name)
			}
		}
		name, node := disk.Name, ptr.Deref(disk.NUMANode, noNode)
		if len(users) > 0 {
			name += " (" + strings.Join(users, " ") + ")"
		}
		// A machine of one node has nowhere else for a disk to be.
		if node == noNode && len(p.topology.NUMANodes) == 1 {
			node = p.topology.NUMANodes[0].ID
		}
		disks[node] = append(disks[node], name)
	}
	return disks
}

func (p picture) tables() (tables []*output.Table) {
	if len(p.pools) > 0 {
		tables = append(tables, poolTable(p.pools))
	}
	if len(p.holders) > 0 {
		table := output.NewTable("HOLDER (UPPER CASE)", "POOL", "CPUS")
		for _, holder := range p.holders {
			table.Row(holder.Path(), string(holder.Pool), holder.CPUs)
		}
		tables = append(tables, table)
	}
	if len(p.daemons) > 0 {
		table := output.NewTable("DAEMON", "DISKS", "NUMA", "CPUS", "LOCAL", "DETAIL")
		for _, d := range p.daemons {
			table.Row(append(output.Dashed(d.Name, strings.Join(d.Disks, ","), output.Number(d.NUMANode), d.CPUs, output.YesNo(&d.Local)), d.Message)...)
		}
		tables = append(tables, table)
	}
	return tables
}

func poolTable(pools []v1alpha1.CorePool) *output.Table {
	table := output.NewTable("POOL", "MARK", "CORES", "CPUS")
	for _, pool := range pools {
		table.Row(string(pool.Name), marks[pool.Name], strconv.Itoa(len(pool.Cores)), layout.CPUs(pool.Cores...).String())
	}
	return table
}
