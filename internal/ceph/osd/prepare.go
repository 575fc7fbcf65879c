package osd

import (
	"context"
	"errors"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// unprepared tells whether a replacement has its new disk, and no OSD on it yet.
func unprepared(r *v1alpha1.OSDRemoval) bool {
	return r.Status.Step == v1alpha1.StepPreparing && r.Status.Replacement.UUID == ""
}

// Changes of course that come up just before a prepare would start.
var (
	errChooseAgain = errors.New("the chosen disk is no longer the one")
	errNoNewOSD    = errors.New("there is to be no new OSD under this id")
)

// prepare makes the new OSD under the old id. Rook up to v1.20 would give it the lowest free one.
func (p *pass) prepare(ctx context.Context) (step, error) {
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	if p.status.Replacement.UUID == "" {
		switch err := p.runPrepare(ctx); {
		case errors.Is(err, errNoNewOSD):
			return v1alpha1.StepPurging, nil
		case errors.Is(err, errChooseAgain), errors.Is(err, errHostGone):
			if err := errors.Join(p.deleteJobs(ctx, jobPrepare), p.dropBootstrapKey(ctx)); err != nil {
				return "", err
			}
			p.status.Replacement = nil
			return v1alpha1.StepAwaitingDisk, nil
		case err != nil:
			return "", err
		}
		p.status.Replacement.UUID = p.newOSD().NewUUID()
	}
	return v1alpha1.StepStarting, p.awaitClearHost(ctx)
}

func (p *pass) runPrepare(ctx context.Context) error {
	status, err := p.runner().Status(ctx, p.jobName(jobPrepare))
	if err != nil {
		return err
	}
	if status.State == nodetask.Succeeded || status.State == nodetask.Failed {
		if err := p.dropBootstrapKey(ctx); err != nil {
			return err
		}
	}
	if status.State == nodetask.Failed && !p.replacing() {
		return errNoNewOSD
	}
	return p.runTask(ctx, jobPrepare, func() (nodetask.Request, error) { return p.prepareRequest(ctx) })
}

func (p *pass) prepareRequest(ctx context.Context) (nodetask.Request, error) {
	if !p.replacing() {
		return nil, errNoNewOSD
	}
	disks, err := p.disks(ctx)
	if err != nil {
		return nil, err
	}
	chosen := p.status.Replacement
	gone := func(id string) bool { _, present := disks.Disk(id); return id != "" && !present }
	if gone(chosen.DataDiskID) || gone(chosen.DBDiskID) || p.namesOtherDisks(disks) {
		return nil, errChooseAgain
	}
	seen, err := p.look(ctx)
	if err != nil {
		return nil, err
	}
	// An id that nobody has is fine, since the task asks for it again. So is one that an earlier try left half made.
	if seen.holder == another && seen.UUID != p.newOSD().NewUUID() {
		p.note("the id %d went to another OSD (uuid %s) before the new disk was ready, so that disk is held; `stowage device release` lets a drive group take it", p.spec.OSDID, seen.UUID)
		return nil, errNoNewOSD
	} else if seen.holder == theOSD {
		return nil, p.cameBack()
	}
	if err := p.awaitTurnToPrepare(ctx); err != nil {
		return nil, err
	}
	if err := p.makeBootstrapKey(ctx); err != nil {
		return nil, err
	}
	return p.newOSD(), p.stillCurrent(ctx)
}

// newOSD lays the new OSD out like the old one.
func (p *pass) newOSD() nodetask.Prepare {
	chosen := p.status.Replacement
	share := func(diskID string, old v1alpha1.VolumeRecord) nodetask.NewVolume {
		return nodetask.NewVolume{DiskID: diskID, SharedBy: slices.Sorted(slices.Values(append([]int32{p.spec.OSDID}, old.Neighbours...)))}
	}
	request := nodetask.Prepare{Old: p.taskOSD(), DeviceClass: p.osd.DeviceClass, Encrypted: p.osd.Encrypted, Data: share(chosen.DataDiskID, p.data())}
	request.LVM = p.osd.LVM || p.osd.Encrypted || len(p.osd.Volumes) > 1 || len(request.Data.SharedBy) > 1
	if old, newDB := p.oldDB(); newDB {
		request.DB = new(share(chosen.DBDiskID, old))
		db, _ := p.osd.Volume(v1alpha1.RoleDB)
		request.DB.MaxBytes = db.SizeBytes
		return request
	}
	reuse := func(role v1alpha1.DiskRole) *nodetask.NewVolume {
		if old, has := p.osd.Volume(role); has {
			return &nodetask.NewVolume{DiskID: old.DiskID, Reuse: old.Label}
		}
		return nil
	}
	request.DB, request.WAL = reuse(v1alpha1.RoleDB), reuse(v1alpha1.RoleWAL)
	return request
}

// awaitTurnToPrepare pauses while Rook or another replacement may be at work on the host.
func (p *pass) awaitTurnToPrepare(ctx context.Context) error {
	onHost, err := p.onHost(ctx)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(onHost, starting); at >= 0 {
		return wait(pollRetry, ReasonWorking, "waiting for osd.%d to start on the same host", onHost[at].Spec.OSDID)
	}
	return p.awaitQuietHost(ctx, jobPrepare)
}

// awaitClearHost pauses until Rook can be let on to the host: it must find
// neither the old OSD under the same id, nor another replacement's blank disk.
func (p *pass) awaitClearHost(ctx context.Context) error {
	if left, err := p.leftover(ctx); err != nil {
		return err
	} else if left != nil {
		if err := p.lightOn(ctx); err != nil {
			return err
		}
		return wait(pollSlow, ReasonSwapDisk, "the new disk is ready, and osd.%d starts once %s", p.spec.OSDID, p.howToClear(left))
	}
	onHost, err := p.onHost(ctx)
	for _, other := range onHost {
		wipedForReuse := wantsDisk(other) && other.Status.DestroyedAt != nil && other.Status.Replacement == nil && intentOf(other).reusesData()
		if unprepared(other) || wipedForReuse {
			return wait(2*pollFast, ReasonWorking, "waiting for the new disk of osd.%d on the same host to be prepared", other.Spec.OSDID)
		}
	}
	return err
}
