package scene

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/size"
)

// noNUMANode stands for the node of a disk or a core that names none.
const noNUMANode int32 = -1

// machine is all that a reading says of one host.
type machine struct {
	composer
	inventory.Host
	// node is empty for a host without an agent.
	node     *v1alpha1.StorageNode
	listed   inventory.HostDevices
	layout   *v1alpha1.CoreLayoutNode
	running  []*daemon.Daemon
	bricks   []member
	retiring []*v1alpha1.OSDRemoval

	domains map[int32]*Domain
	// drawn has the names of the daemons and bricks that a disk shows.
	drawn map[string]bool
}

// drawHosts gives the hosts with trouble first, and those without storage last.
func (c composer) drawHosts() []*Host {
	var hosts []*Host
	for _, m := range c.machines() {
		hosts = append(hosts, m.draw())
	}
	rank := func(h *Host) int {
		if h.Worst < Busy && !h.hasStorage {
			return -1
		}
		return int(h.Worst)
	}
	slices.SortFunc(hosts, func(a, b *Host) int { return cmp.Or(cmp.Compare(rank(b), rank(a)), byName(a.Name, b.Name)) })
	return hosts
}

// machines sorts a reading by host. What names an unknown host is left out.
func (c composer) machines() map[string]*machine {
	machines := map[string]*machine{}
	for _, host := range c.hosts {
		machines[host.Hostname] = &machine{composer: c, Host: host, node: &v1alpha1.StorageNode{}, domains: map[int32]*Domain{}, drawn: map[string]bool{}}
	}
	nowhere := &machine{}
	on := func(name string) *machine { return cmp.Or(machines[name], nowhere) }
	for i := range c.nodes {
		on(c.nodes[i].Name).node = &c.nodes[i]
	}
	for _, listed := range c.devices {
		on(listed.Name).listed = listed
	}
	for _, layout := range c.layouts {
		for i := range layout.Status.Nodes {
			on(layout.Status.Nodes[i].Name).layout = &layout.Status.Nodes[i]
		}
	}
	for i := range c.daemons {
		m := on(c.daemons[i].Hostname)
		m.running = append(m.running, &c.daemons[i])
	}
	for _, brick := range c.members() {
		m := on(brick.host())
		m.bricks = append(m.bricks, brick)
	}
	for _, removal := range c.removals {
		if record := removal.Status.OSD; record != nil && open(removal) {
			m := on(record.Node)
			m.retiring = append(m.retiring, removal)
		}
	}
	return machines
}

func (m *machine) draw() *Host {
	host := &Host{Part: Part{Key: "host", Name: m.Hostname, Use: string(m.Status)}}
	m.drawCores()
	m.drawDisks()
	host.Daemons = m.drawDaemons()
	// What belongs to no NUMA node comes last.
	for _, id := range slices.SortedFunc(maps.Keys(m.domains), func(a, b int32) int { return cmp.Compare(uint32(a), uint32(b)) }) {
		host.Domains = append(host.Domains, *m.domains[id])
	}
	m.describe(&host.Part)
	m.judge(&host.Part)
	host.Worst, host.hasWork = host.Level, host.Level == Busy || len(m.retiring) > 0
	host.index()
	for _, part := range host.parts() {
		part.index()
		host.Worst = max(host.Worst, part.Level)
		host.hasWork = host.hasWork || part.Level == Busy
		host.hasFreeDisk = host.hasFreeDisk || part.Kind == kindFree
		host.hasStorage = host.hasStorage || slices.Contains([]string{kindOSD, kindDB, kindBrick, kindDaemon}, part.Kind)
	}
	return host
}

// domain is where the parts of a NUMA node go.
func (m *machine) domain(node *int32) *Domain {
	id, title := noNUMANode, "NUMA node unknown"
	// A machine of one node has nowhere else for anything to be.
	if cpus := m.node.Status.Topology; node == nil && cpus != nil && len(cpus.NUMANodes) == 1 {
		node = &cpus.NUMANodes[0].ID
	}
	if node != nil {
		id, title = *node, fmt.Sprint("NUMA ", *node)
	}
	if m.domains[id] == nil {
		m.domains[id] = &Domain{Title: title}
	}
	return m.domains[id]
}

func (m *machine) describe(host *Part) {
	var bytes int64
	for i := range m.listed.Devices {
		bytes += int64(m.listed.Devices[i].SysAPI.Size)
	}
	var disks string
	switch count := len(m.listed.Devices); {
	case count > 1:
		disks = some(count, "disks, "+size.Format(bytes))
	case count == 1:
		disks = "1 disk, " + size.Format(bytes)
	case m.report.Disks != nil: // otherwise that is said once, of the whole cluster
		disks = "no disks reported"
	}
	host.Note = join(" · ", m.Addr, disks)
	host.state("Address", m.Addr)
	host.state("Labels", strings.Join(m.Labels, ", "))
	if m.listed.Source == inventory.SourceDiscovery {
		host.state("Disks from", "Rook's discovery, which may be out of date")
	}
	if cpus := m.node.Status.Topology; cpus != nil {
		host.state("Isolated CPUs", cpus.Isolated)
		host.state("Offline CPUs", cpus.Offline)
	}
	if kept := m.node.Status.Cores; kept != nil && kept.InForce != nil {
		host.state("Core layout", kept.InForce.Layout)
	}
}

func (m *machine) judge(host *Part) {
	switch m.Status {
	case inventory.Offline:
		host.remark(Fault, "the Node is not ready; its disks are shown as last seen")
		host.Steps = m.step("See what ran there", "ps", m.Hostname)
		return
	case inventory.Maintenance:
		host.remark(Busy, "in maintenance")
		host.Steps = m.step("End the maintenance", "host", "maintenance", "exit", m.Hostname)
	case inventory.Cordoned:
		host.remark(Busy, "cordoned: it takes no new pods")
	}
	if m.judgeCores(host) {
		host.covered = true // the layout's own finding names its hosts
		host.Steps = append(host.Steps, m.describeCores()...)
	}
	host.Steps = slices.Concat(host.Steps,
		m.step("Ask whether it may be stopped", "host", "ok-to-stop", m.Hostname),
		m.step("Look at its disks again", "device", "ls", m.Hostname, "--refresh", "--wide"))
}

// byName puts node2 before node10.
func byName(a, b string) int {
	split := func(name string) (string, int) {
		stem := strings.TrimRight(name, "0123456789")
		number, _ := strconv.Atoi(name[len(stem):]) // zero for a name without one
		return stem, number
	}
	stemA, numberA := split(a)
	stemB, numberB := split(b)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
}
