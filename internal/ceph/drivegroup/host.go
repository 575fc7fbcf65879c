package drivegroup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// hostPlanner plans one group on one host.
type hostPlanner struct {
	HostPlan
	*ledger
	group *v1alpha1.DriveGroup
	osd   spec.DriveGroup

	// held counts the disks that Rook has from this group, and pending marks those only claimed so far.
	held    map[v1alpha1.DiskRole]int
	pending map[string]bool
	// free are the disks that no role has chosen yet.
	free []*Decision
}

// run fills in the plan and the ledger. stopped is why the group takes nothing on any host, if so.
func (p *hostPlanner) run(stopped string) {
	if p.host.Node == nil {
		if p.Note = p.host.Barred; p.Note == "" && stopped == "" && !p.group.Spec.Unmanaged {
			p.Obstacle = reconcile.Waiting(v1alpha1.DriveGroupAwaitingAgent, "the agent has not reported this host's disks")
		}
		return
	}
	before := slices.Clone(p.node.Spec.Claims)
	p.review()
	p.PathsFilled = p.pathsFilled()
	if p.Note = cmp.Or(p.idle(), stopped); p.Note != "" {
		for _, d := range p.free {
			d.Reason = p.Note
		}
		p.checkBarredPaths()
	} else {
		p.choose()
	}
	p.record(before)
	p.warnOfLooseNames()
}

// review sorts the disks into those the group has, those it cannot have, and the free ones.
func (p *hostPlanner) review() {
	p.held, p.pending = map[v1alpha1.DiskRole]int{}, map[string]bool{}
	own := map[string]Decision{}
	claim.Release(&p.node, func(c v1alpha1.Claim) bool {
		if !claimsOf(p.group.Name)(c) {
			return false
		}
		role, disk := cmp.Or(c.Role, v1alpha1.RoleData), p.byID[c.DiskID]
		if disk == nil {
			p.Missing = append(p.Missing, c)
		} else if state, reason := p.progress(disk); state != New {
			own[disk.ID] = Decision{Disk: disk, State: state, Role: role, Reason: reason}
		} else {
			p.pending[c.DiskID] = true
			return true
		}
		p.held[role]++
		return false
	})
	p.Disks = make([]Decision, len(p.disks))
	for i, disk := range p.disks {
		var isOwn bool
		if p.Disks[i], isOwn = own[disk.ID]; isOwn {
			continue
		}
		if p.Disks[i] = (Decision{Disk: disk, Reason: p.unusable(disk)}); p.Disks[i].Reason == "" {
			p.free = append(p.free, &p.Disks[i])
		}
	}
}

// progress is how far a disk that the group has claimed has come.
func (p *hostPlanner) progress(disk *v1alpha1.Disk) (State, string) {
	if slices.ContainsFunc(disk.OSDs, ofCluster(p.basis.FSID)) {
		return InUse, "already holds this group's OSDs"
	}
	if _, used := p.host.Selection.Uses(disk); used {
		return Given, "already given to Rook"
	}
	return New, ""
}

// idle says why the group takes no new disk here for now.
func (p *hostPlanner) idle() string {
	switch {
	case !p.Matches:
		return "the host is no longer in the placement"
	case p.group.Spec.Unmanaged:
		return "the group is unmanaged"
	case len(p.node.Spec.AwaitingDisk) > 0:
		return "the replacement " + strings.Join(p.node.Spec.AwaitingDisk, ", ") + " awaits its disk here"
	case p.host.Barred != "":
		return "Rook prepares no disk here: " + p.host.Barred
	}
	return ""
}

func (p *hostPlanner) choose() {
	data := p.pick(v1alpha1.RoleData, p.osd.DataDevices)
	for _, d := range data {
		d.Device = p.entry(d.Disk)
	}
	if p.osd.DBDevices != nil {
		if fresh := p.pick(v1alpha1.RoleDB, p.osd.DBDevices); p.Obstacle.Reason == "" {
			p.shareDBs(data, fresh)
		}
	}
	for _, d := range p.free {
		d.Reason = cmp.Or(d.Reason, "not among the paths")
	}
	if p.Obstacle.Reason == "" && len(p.Handover()) > 0 {
		p.Obstacle = p.conflict()
	}
	if p.Obstacle.Reason == "" {
		return
	}
	for i := range p.Disks {
		if d := &p.Disks[i]; d.State == New {
			d.leave(p.Obstacle.Message)
		}
	}
}

func (d *Decision) leave(reason string) { *d = Decision{Disk: d.Disk, Reason: reason} }

func field(role v1alpha1.DiskRole) string { return strings.ToLower(string(role)) }

// pick takes the free disks that a selector wants, in the order of their paths.
func (p *hostPlanner) pick(role v1alpha1.DiskRole, selector *spec.Selector) []*Decision {
	var picked []*Decision
	reason := "matches " + field(role) + "_devices"
	if len(selector.Paths) > 0 {
		picked, reason = p.byPath(selector.Paths), "named in "+field(role)+"_devices"
	} else {
		picked = p.byFilter(role, selector)
	}
	slices.SortFunc(picked, func(a, b *Decision) int { return strings.Compare(a.Disk.Name, b.Disk.Name) })
	for _, d := range picked {
		d.State, d.Role, d.Reason = New, role, reason
	}
	p.free = slices.DeleteFunc(p.free, func(d *Decision) bool { return d.State == New })
	return picked
}

func (p *hostPlanner) byFilter(role v1alpha1.DiskRole, selector *spec.Selector) []*Decision {
	pass := func(d *Decision, why string) {
		d.Reason = strings.TrimPrefix(d.Reason+"; "+field(role)+": "+why, "; ")
	}
	// Disks already claimed go first, so that a newcomer does not change a patch that awaits review.
	var claimed, others []*Decision
	for _, d := range p.free {
		switch why := p.mismatch(selector, d.Disk); {
		case role == v1alpha1.RoleData && p.namedForDB(d.Disk):
		case why != "":
			pass(d, why)
		case p.pending[d.Disk.ID]:
			claimed = append(claimed, d)
		default:
			others = append(others, d)
		}
	}
	matches := slices.Concat(claimed, others)
	room := max(int(selector.Limit)-p.held[role], 0)
	if selector.Limit == 0 || len(matches) <= room {
		return matches
	}
	for _, d := range matches[room:] {
		pass(d, fmt.Sprintf("the limit of %d is reached", selector.Limit))
	}
	return matches[:room]
}

func (p *hostPlanner) mismatch(selector *spec.Selector, disk *v1alpha1.Disk) string {
	facts := spec.SysAPI{Size: float64(disk.SizeBytes), Rotational: "0", Vendor: disk.Vendor, Model: disk.Model}
	if disk.Rotational {
		facts.Rotational = "1"
	}
	return selector.Mismatch(facts, p.osd.FilterLogic)
}

func (p *hostPlanner) osdsPerDevice() int { return max(int(p.osd.OSDsPerDevice), 1) }

// entry is a data disk as the CephCluster lists it, but for its DB.
func (p *hostPlanner) entry(disk *v1alpha1.Disk) rook.Device {
	device := rook.Device{Name: disk.StablePath(), Config: map[string]string{}}
	class := p.osd.CrushDeviceClass
	for _, path := range p.osd.DataDevices.Paths {
		if disk.Named(path.Path) {
			class = cmp.Or(path.CrushDeviceClass, class)
		}
	}
	if class != "" {
		device.Config[rook.ConfigDeviceClass] = class
	}
	if p.osdsPerDevice() > 1 {
		device.Config[rook.ConfigOSDsPerDevice] = strconv.Itoa(p.osdsPerDevice())
	}
	return device
}

// conflict finds a setting of the host in the CephCluster under which Rook would not make the OSDs asked for.
func (p *hostPlanner) conflict() reconcile.Outcome {
	selection := p.host.Selection
	inheritedCount, _ := strconv.Atoi(selection.Config[rook.ConfigOSDsPerDevice]) // Rook too reads a bad number as none
	stall := func(format string, args ...any) reconcile.Outcome {
		return reconcile.Stalled(v1alpha1.DriveGroupConflict, format, args...)
	}
	switch inheritedDB := selection.Config[rook.ConfigMetadataDevice]; {
	case selection.Rule != "":
		return reconcile.Stalled(v1alpha1.DriveGroupRookSelects, "%v", &rook.RuleError{Host: p.host.Name, Rule: selection.Rule})
	case p.encrypted && !p.osd.Encrypted:
		return stall("Rook encrypts all new OSDs of a node or none, and this node's are encrypted; set encrypted: true")
	case !p.encrypted && p.osd.Encrypted && p.occupied:
		return stall("Rook encrypts all new OSDs of a node or none, and this node has plain ones; leave out encrypted, or set %s on the node in the CephCluster", rook.ConfigEncrypted)
	case inheritedCount > 1 && p.osdsPerDevice() == 1:
		return stall("the CephCluster sets %s to %d here, which a disk cannot lower to 1; set osds_per_device, or move that setting to single devices", rook.ConfigOSDsPerDevice, inheritedCount)
	case inheritedDB != "" && slices.ContainsFunc(p.Handover(), func(d rook.Device) bool { return d.Config[rook.ConfigMetadataDevice] == "" }):
		return stall("the CephCluster would put these OSDs' DBs on %s; move its %s setting to single devices", inheritedDB, rook.ConfigMetadataDevice)
	}
	return reconcile.Outcome{}
}

// record claims the new disks. Claims that stay keep their places, so an unchanged plan causes no write.
func (p *hostPlanner) record(before []v1alpha1.Claim) {
	for _, d := range p.Disks {
		if d.State == New {
			claim.Transfer(&p.node, v1alpha1.Claim{DiskID: d.Disk.ID, Kind: v1alpha1.ClaimDriveGroup, Name: p.group.Name, Role: d.Role})
			p.occupied, p.encrypted = true, p.osd.Encrypted
		}
	}
	place := map[string]int{}
	for i, c := range before {
		place[c.DiskID] = i - len(before) // negative, and so ahead of the new ones
	}
	slices.SortStableFunc(p.node.Spec.Claims, func(a, b v1alpha1.Claim) int { return cmp.Compare(place[a.DiskID], place[b.DiskID]) })
}
