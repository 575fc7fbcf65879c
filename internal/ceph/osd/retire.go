package osd

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// sharing says how a retired volume's disk is used by other OSDs.
type sharing struct {
	// stays is true if an OSD that nobody is removing is on the disk.
	stays bool
	// pending is the removal of one that has not been destroyed yet.
	pending *v1alpha1.OSDRemoval
}

func (p *pass) sharingOf(volume v1alpha1.VolumeRecord, node *v1alpha1.StorageNode, onHost []*v1alpha1.OSDRemoval) sharing {
	var shared sharing
	disk, _ := node.Disk(volume.DiskID)
	for _, label := range disk.OSDs {
		if label.UUID == p.spec.OSDUUID {
			continue
		}
		at := slices.IndexFunc(onHost, func(r *v1alpha1.OSDRemoval) bool { return r.Spec.OSDUUID == label.UUID && retires(r, label.Role) })
		if at < 0 {
			shared.stays = true
		} else if onHost[at].Status.DestroyedAt == nil {
			shared.pending = onHost[at]
		}
	}
	return shared
}

func retires(r *v1alpha1.OSDRemoval, role v1alpha1.DiskRole) bool {
	stopped := r.Status.DestroyedAt == nil && (r.Spec.Stop || r.Finished())
	return !stopped && intent{&r.Spec, r.Status.OSD}.retires(role)
}

// deselect takes the OSD's disks from their drive group and out of the CephCluster, unless other OSDs live on them.
func (p *pass) deselect(ctx context.Context) (step, error) {
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	onHost, err := p.onHost(ctx)
	if err != nil {
		return "", err
	}
	var freed []v1alpha1.VolumeRecord
	err = p.changeClaims(ctx, func(node *v1alpha1.StorageNode) error {
		freed = nil
		for _, volume := range p.retired() {
			switch shared := p.sharingOf(volume, node, onHost); {
			case shared.stays && volume.Label != nil && volume.Label.Partition != "":
				freed = append(freed, volume) // Rook selects a partition by itself
			case shared.stays:
			case shared.pending != nil:
				return wait(pollRetry, ReasonWorking, "osd.%d is destroyed, and its disk waits for osd.%d", p.spec.OSDID, shared.pending.Spec.OSDID)
			default:
				freed = append(freed, volume)
				// First the claim, or the drive group would put the disk back.
				if volume.DiskID != "" {
					claim.Transfer(node, p.claimOn(volume.DiskID, volume.Role))
				}
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return v1alpha1.StepWiping, p.deselectInRook(ctx, freed)
}

func (p *pass) wipe(ctx context.Context) (step, error) {
	next := v1alpha1.StepPurging
	if p.replacing() {
		next = v1alpha1.StepAwaitingDisk
	}
	if !p.spec.Zap || len(p.osd.Volumes) == 0 {
		return next, nil
	}
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	err := p.runTask(ctx, jobWipe, func() (nodetask.Request, error) { return p.wipeRequest(ctx) })
	switch {
	case errors.Is(err, errHostGone):
		p.note("nothing was wiped, since host %s is gone", p.osd.Node)
	case err != nil && !errors.Is(err, errNothingToWipe):
		return "", err
	}
	return next, nil
}

var errNothingToWipe = errors.New("no disk carries the OSD's labels")

// wipeRequest lists the disks that carry the OSD's labels now. The task reads them again before it writes.
func (p *pass) wipeRequest(ctx context.Context) (nodetask.Request, error) {
	if err := p.awaitSolitude(ctx, jobWipe); err != nil {
		return nil, err
	}
	seen, err := p.look(ctx)
	if err != nil {
		return nil, err
	}
	if seen.holder == theOSD {
		return nil, p.cameBack()
	}
	disks, err := p.disks(ctx)
	if err != nil {
		return nil, err
	}
	onHost, err := p.onHost(ctx)
	if err != nil {
		return nil, err
	}
	request := nodetask.Wipe{OSD: new(p.taskOSD())}
	for _, volume := range p.retired() {
		disk, label, found := labelled(disks, p.spec.OSDUUID, volume.Role)
		if _, unique := disks.Disk(disk.ID); !found || !unique {
			p.note("%s was not wiped: it is dead, gone, or has no identity of its own", DescribeDisk(volume))
			continue
		}
		// Rook leaves a disk alone while it has another OSD's logical volume.
		occupied := label.LogicalVolume != "" && p.sharingOf(volume, disks, onHost).stays
		if why := p.wouldBeRetaken(p.cluster, disk, label); why != "" && !occupied {
			return nil, stall(ReasonStillSelected, "%s on %s is not wiped, since Rook would make a new OSD of it: %s. Or pull it as it is", DescribeDisk(volume), p.osd.Node, why)
		}
		if !slices.ContainsFunc(request.Disks, func(t nodetask.Target) bool { return t.DiskID == disk.ID }) {
			request.Disks = append(request.Disks, nodetask.TargetOf(disk))
		}
	}
	if len(request.Disks) == 0 {
		return nil, errNothingToWipe
	}
	return request, p.stillCurrent(ctx)
}

// awaitSolitude pauses while another removal runs this Job on the host: the two may share a volume group.
func (p *pass) awaitSolitude(ctx context.Context, job string) error {
	onHost, err := p.onHost(ctx)
	if err != nil {
		return err
	}
	for _, other := range onHost {
		status, err := p.runner().Status(ctx, other.Name+"-"+job)
		if err != nil {
			return err
		}
		if status.State == nodetask.Running {
			return wait(2*pollFast, ReasonWorking, "waiting for the %s of osd.%d on the same host", job, other.Spec.OSDID)
		}
	}
	return nil
}

// oldDiskPresent tells whether Rook could still start the destroyed OSD from its data disk.
func (p *pass) oldDiskPresent(ctx context.Context) (bool, error) {
	node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node)
	if err != nil || node == nil {
		return false, err
	}
	disks, err := p.disks(ctx)
	_, _, found := labelled(disks, p.spec.OSDUUID, v1alpha1.RoleData)
	return found, err
}

func (p *pass) cameBack() error {
	return stall(ReasonCameBack, "osd.%d has come back from its unwiped disk; delete OSDRemoval %s and remove the OSD again, with --zap", p.spec.OSDID, p.removal.Name)
}
