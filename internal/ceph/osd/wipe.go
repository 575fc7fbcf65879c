package osd

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func (p *pass) wipe(ctx context.Context) (step, error) {
	next := v1alpha1.StepPurging
	if p.status.Replacement != nil && p.status.Replacement.UUID != "" {
		next = v1alpha1.StepPreparing
	} else if p.replacing() {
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
	case err == nil:
		return next, p.recordWiped(ctx)
	case !errors.Is(err, errNothingToWipe):
		return "", err
	}
	return next, nil
}

// recordWiped leaves out the disks that the task could not have reached, since a flaky one may answer again.
func (p *pass) recordWiped(ctx context.Context) error {
	disks, err := p.disks(ctx)
	p.status.Wiped = nil
	for _, volume := range p.retired() {
		if disk, present := disks.Disk(volume.DiskID); volume.DiskID == "" || present && !hardware.Unreadable(disk) {
			p.status.Wiped = append(p.status.Wiped, volume.Role)
		}
	}
	return err
}

var errNothingToWipe = errors.New("no disk carries the OSD's labels")

// wipeRequest lists the disks that carry the OSD's labels now. The task reads them again before it writes.
func (p *pass) wipeRequest(ctx context.Context) (nodetask.Request, error) {
	if err := p.awaitQuietHost(ctx, jobWipe); err != nil {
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
		disk, label, found := p.wipeable(disks, volume.Role)
		if !found {
			if !slices.Contains(p.status.Wiped, volume.Role) {
				p.note("%s was not wiped: it is dead, gone, or has no identity of its own", DescribeDisk(volume))
			}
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

// owesWipe tells whether a later step has something to wipe after all: zap may be
// asked for late, and a replacement that becomes a removal retires its DB too.
func (p *pass) owesWipe(ctx context.Context) (bool, error) {
	step := p.status.Step
	if !p.spec.Zap || step != v1alpha1.StepAwaitingDisk && step != v1alpha1.StepPurging && (step != v1alpha1.StepPreparing || unprepared(p.removal)) {
		return false, nil
	}
	node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node)
	if err != nil || !nodeReady(node) {
		return false, err
	}
	disks, err := p.disks(ctx)
	return slices.ContainsFunc(p.retired(), func(volume v1alpha1.VolumeRecord) bool {
		_, _, found := p.wipeable(disks, volume.Role)
		return found && !slices.Contains(p.status.Wiped, volume.Role)
	}), err
}

// wipeable finds a part of the OSD on a disk that can be read and told from others.
func (p *pass) wipeable(disks *v1alpha1.StorageNode, role v1alpha1.DiskRole) (v1alpha1.Disk, v1alpha1.OSDVolume, bool) {
	disk, label, found := labelled(disks, p.spec.OSDUUID, role)
	_, unique := disks.Disk(disk.ID)
	return disk, label, found && unique && !hardware.Unreadable(disk)
}
