package drivegroup

import (
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// State is how far a disk has come with a group.
type State int

// The states, in order.
const (
	// Left is a disk that the group does not take.
	Left State = iota
	// New is a disk to claim, look at afresh and hand to Rook.
	New
	// Given is a disk that Rook selects, and that holds no OSD yet.
	Given
	// InUse is a disk that holds a part of an OSD.
	InUse
)

// Decision is what a group does with one disk.
type Decision struct {
	Disk  *v1alpha1.Disk
	State State
	// Role is empty for a disk that is left.
	Role   v1alpha1.DiskRole
	Reason string
	// Device is the entry for the CephCluster, for a New data disk.
	Device rook.Device
}

// HostPlan is what a group does on one host.
type HostPlan struct {
	Host *Host
	// Matches is false on a host that has left the placement, where the group still has disks.
	Matches bool
	// Disks are sorted by path.
	Disks []Decision
	// Missing are disks given to Rook that the agent no longer finds.
	Missing []v1alpha1.Claim
	// Obstacle is what keeps the group from disks that it would take. Its Reason is empty if nothing does.
	Obstacle reconcile.Outcome
	// Note says why the host as a whole gives no disk, where that is no fault.
	Note     string
	Warnings []string
	// PathsFilled says that the group holds, or once held, every disk that it names here.
	PathsFilled bool

	// hazard is the warning that the group's condition carries too.
	hazard string
	// growth is the most that the new disks add to the CephCluster, in bytes.
	growth int
}

// GroupPlan is what a group does.
type GroupPlan struct {
	Group *v1alpha1.DriveGroup
	// Obstacle is what stops the group on every host. Its Reason is empty if nothing does.
	Obstacle reconcile.Outcome
	Hosts    []HostPlan
	// Unknown are the listed hosts that do not exist.
	Unknown []string
}

// Plan is what all the groups of a cluster do.
type Plan struct {
	Groups []GroupPlan
	// Claims are what each reporting host's claims must become.
	Claims map[string][]v1alpha1.Claim
	// HostsPlanned counts the hosts that were worked out for this plan, and not kept from the last.
	HostsPlanned int
}

// Handover lists the entries that the CephCluster lacks.
func (p *HostPlan) Handover() []rook.Device {
	var devices []rook.Device
	for _, d := range p.Disks {
		if d.State == New && d.Role == v1alpha1.RoleData {
			devices = append(devices, d.Device)
		}
	}
	return devices
}

func (p *HostPlan) holdsAny() bool {
	return len(p.Missing) > 0 || slices.ContainsFunc(p.Disks, func(d Decision) bool { return d.State != Left })
}

// Selection is the plan in the form of `stowage plan disks`.
func (p *HostPlan) Selection() spec.Selection {
	selection := spec.Selection{Data: []string{}, DB: []string{}, WAL: []string{}, Skipped: []spec.Skipped{}}
	for _, d := range p.Disks {
		switch {
		case d.State == Left:
			selection.Skipped = append(selection.Skipped, spec.Skipped{Path: d.Disk.Path(), Reason: d.Reason})
		case d.Role == v1alpha1.RoleData:
			selection.Data = append(selection.Data, d.Disk.Path())
		default:
			selection.DB = append(selection.DB, d.Disk.Path())
		}
	}
	return selection
}

// Refusal is the first obstacle that a person must remove.
func (p *GroupPlan) Refusal() (reconcile.Outcome, bool) {
	if p.Obstacle.Reason != "" {
		return p.Obstacle, true
	}
	for _, host := range p.Hosts {
		if obstacle := host.Obstacle; obstacle.Condition == v1alpha1.ConditionStalled {
			obstacle.Message = host.Host.Name + ": " + obstacle.Message
			return obstacle, true
		}
	}
	return reconcile.Outcome{}, false
}

// handTo adds a host's new disks to a cluster, in memory.
func (p *HostPlan) handTo(cluster *rook.StorageEditor, group *v1alpha1.DriveGroup) error {
	devices := p.Handover()
	if len(devices) == 0 {
		return nil
	}
	if err := cluster.AddDevices(p.Host.Host, devices...); err != nil || !group.Spec.Encrypted {
		return err
	}
	return cluster.Encrypt(p.Host.Host)
}

// TakesNew tells whether the group has any disk to hand to Rook.
func (p *GroupPlan) TakesNew() bool {
	return slices.ContainsFunc(p.Hosts, func(host HostPlan) bool { return len(host.Handover()) > 0 })
}
