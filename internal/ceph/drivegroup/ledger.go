package drivegroup

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
)

// ledger is one host's claims, as the groups change them one after another.
type ledger struct {
	host *Host
	// node has claims of its own, and shares its status with the world.
	node v1alpha1.StorageNode
	// disks are sorted by path, and byID has those whose identity no other disk of the host shares.
	disks []*v1alpha1.Disk
	byID  map[string]*v1alpha1.Disk
	// occupied says that the host has, or is about to get, disks that fix whether it encrypts.
	occupied, encrypted bool

	basis *basis
	// twins and heldOn name the hosts of the few disks that are seen twice, or have a claim elsewhere.
	twins, heldOn map[string]string
}

func newLedger(host *Host, b *basis) *ledger {
	l := &ledger{
		host: host, byID: map[string]*v1alpha1.Disk{}, basis: b,
		occupied: !host.Selection.Empty(), encrypted: host.Selection.Encrypted(),
	}
	if host.Node == nil {
		return l
	}
	l.node.Spec = v1alpha1.StorageNodeSpec{Claims: slices.Clone(host.Node.Spec.Claims), AwaitingDisk: host.Node.Spec.AwaitingDisk}
	l.node.Status = host.Node.Status
	l.index()
	l.dropVanished()
	// A deleted group keeps the disks that Rook has: its limit counts them if it is applied again.
	claim.Release(&l.node, func(c v1alpha1.Claim) bool {
		return c.Kind == v1alpha1.ClaimDriveGroup && !b.Names[c.Name] && l.isPending(c)
	})
	return l
}

// ids lists the identities of the host's disks, and of its claims.
func (l *ledger) ids() (sighted, held []string) {
	for _, disk := range l.disks {
		if disk.ID != "" {
			sighted = append(sighted, disk.ID)
		}
	}
	for _, c := range l.node.Spec.Claims {
		held = append(held, c.DiskID)
	}
	return sighted, held
}

func (l *ledger) index() {
	count := map[string]int{}
	for i := range l.node.Status.Disks {
		disk := &l.node.Status.Disks[i]
		l.disks = append(l.disks, disk)
		if count[disk.ID]++; disk.ID != "" && count[disk.ID] == 1 {
			l.byID[disk.ID] = disk
		} else {
			delete(l.byID, disk.ID)
		}
	}
	slices.SortFunc(l.disks, func(a, b *v1alpha1.Disk) int { return strings.Compare(a.Name, b.Name) })
}

func claimsOf(group string) func(v1alpha1.Claim) bool {
	return claim.Of(v1alpha1.ClaimDriveGroup, group)
}

func (l *ledger) selections() []rook.Selection {
	return append([]rook.Selection{l.host.Selection}, l.host.Foreign...)
}

// dropVanished releases the claims on absent disks that never reached Rook. One that did
// has left behind a name that fits no disk of its own; and of several claims, the older went first.
func (l *ledger) dropVanished() {
	dangling := sets.New[string]()
	for _, selection := range l.selections() {
		if selection.Rule != "" {
			return
		}
		dangling.Insert(l.danglingIn(selection)...)
	}
	absent := 0
	claim.Release(&l.node, func(c v1alpha1.Claim) bool {
		if c.Kind != v1alpha1.ClaimDriveGroup || l.byID[c.DiskID] != nil {
			return false
		}
		absent++
		return absent > len(dangling)
	})
}

// danglingIn lists the names in a selection that fit no disk of an OSD or a group.
func (l *ledger) danglingIn(selection rook.Selection) []string {
	names := selection.Metadata()
	for _, device := range selection.Devices {
		names = append(names, device.ID())
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return name == rook.NoDevice ||
			slices.ContainsFunc(l.disks, func(d *v1alpha1.Disk) bool { return l.byID[d.ID] == d && rook.Names(name, d) && !l.isStranger(d) })
	})
}

// isStranger tells whether a disk is neither an OSD's nor a group's. It can still get a selected kernel name at a reboot.
func (l *ledger) isStranger(disk *v1alpha1.Disk) bool {
	held, _ := l.node.Claim(disk.ID)
	return len(disk.OSDs) == 0 && held.Kind != v1alpha1.ClaimDriveGroup
}

// isPending tells whether a claimed disk is present, holds no OSD, and is unknown to every cluster.
func (l *ledger) isPending(c v1alpha1.Claim) bool {
	disk := l.byID[c.DiskID]
	return disk != nil && len(disk.OSDs) == 0 && l.usedByRook(disk) == ""
}

func (l *ledger) usedByRook(disk *v1alpha1.Disk) string {
	if why, used := l.host.Selection.Uses(disk); used {
		return "the CephCluster already selects it, by " + why
	}
	for _, other := range l.host.Foreign {
		if why, used := other.Uses(disk); used {
			return "another CephCluster selects it, by " + why
		}
	}
	return ""
}

// unusable says why no group may take a disk, or nothing. The asking group has released its own pending claims.
func (l *ledger) unusable(disk *v1alpha1.Disk) string {
	if held, ok := l.node.Claim(disk.ID); ok {
		return claim.Describe(held)
	}
	switch {
	case !disk.Available():
		return "unavailable: " + strings.Join(disk.Unavailable, ", ")
	case disk.ID == "":
		return "it has no WWN or serial number to be recognised by"
	case l.twins[disk.ID] != "":
		return "its identity appears more than once, on " + l.twins[disk.ID]
	case l.awaitsLink(disk):
		return "udev has not given it a by-id name, as it has the host's other " + disk.Transport + " disks"
	case l.heldOn[disk.ID] != "":
		return "it still has a claim on " + l.heldOn[disk.ID]
	}
	return l.usedByRook(disk)
}

// awaitsLink tells whether a disk lacks the by-id name that others of its kind have. The agent can see a
// new disk before udev does, and its kernel name would stay in the CephCluster to select another after a reboot.
func (l *ledger) awaitsLink(disk *v1alpha1.Disk) bool {
	return disk.Transport != "" && !linked(disk) &&
		slices.ContainsFunc(l.disks, func(other *v1alpha1.Disk) bool { return other.Transport == disk.Transport && linked(other) })
}
