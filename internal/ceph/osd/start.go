package osd

import (
	"context"
	"math"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
)

// start hands the prepared disk to Rook, and gives the new OSD the old one's place.
func (p *pass) start(ctx context.Context) (step, error) {
	// Rook may have found the old disk again, and made a Deployment for that.
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	if left, err := p.leftover(ctx); err != nil || left != nil {
		return v1alpha1.StepPreparing, err
	}
	if err := p.noteLateChoice(ctx); err != nil {
		return "", err
	}
	if err := p.selectInRook(ctx); err != nil {
		return "", err
	}
	if err := p.handOverClaims(ctx); err != nil {
		return "", err
	}
	if err := p.deleteDeployment(ctx); err != nil {
		return "", err
	}
	seen, err := p.look(ctx)
	if err != nil {
		return "", err
	}
	id, uuid := p.spec.OSDID, p.status.Replacement.UUID
	switch {
	case seen.UUID != uuid:
		return "", stall(ReasonIdentityMismatch, "the new osd.%d (uuid %s) is no longer in Ceph; delete OSDRemoval %s", id, uuid, p.removal.Name)
	case seen.Up == 0 && p.inStep() > rookPatience:
		return "", wait(pollSlow, ReasonWaitOnRook, "the new osd.%d is not up; see `stowage ps --daemon-type osd`. If it has no pod, uncordon %s, or restart Rook's operator", id, p.osd.Node)
	case seen.Up == 0:
		return "", wait(2*pollFast, ReasonWaitOnRook, "waiting for Rook to start the new osd.%d", id)
	}
	if err := p.takePlace(ctx, seen); err != nil {
		return "", err
	}
	return v1alpha1.StepDone, p.cleanUp(ctx)
}

// handOverClaims gives the new disks to the old one's drive group, so that its limit counts them.
func (p *pass) handOverClaims(ctx context.Context) error {
	group, err := get[v1alpha1.DriveGroup](ctx, p.Live, "", p.osd.DriveGroup)
	if err != nil {
		return err
	}
	chosen := p.status.Replacement
	return p.changeClaims(ctx, func(node *v1alpha1.StorageNode) error {
		for _, id := range []string{chosen.DataDiskID, chosen.DBDiskID} {
			switch have, _ := node.Claim(id); {
			case have.Kind != v1alpha1.ClaimOSDRemoval:
			case group == nil:
				claim.Release(node, func(c v1alpha1.Claim) bool { return c.DiskID == id })
			default:
				claim.Transfer(node, v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimDriveGroup, Name: group.Name, Role: have.Role})
			}
		}
		return nil
	})
}

func (p *pass) takePlace(ctx context.Context, seen sighting) error {
	reports, err := seen.ceph.Metadata(ctx)
	if err != nil {
		return err
	}
	newBytes := (&Snapshot{Metadata: reports}).metadata(p.spec.OSDID).DataBytes
	if err := p.setWeight(ctx, seen.ceph, successorWeight(p.osd.CrushWeight, p.data().SizeBytes, newBytes)); err != nil {
		return err
	}
	if seen.In == 1 {
		return nil
	}
	return seen.ceph.MarkIn(ctx, p.spec.OSDID)
}

// successorWeight scales the old weight by the change in size. Ceph itself would keep it, whatever the new disk holds.
func successorWeight(old, oldBytes, newBytes int64) int64 {
	const tebibyte = 1 << 40
	ratio := float64(newBytes) / float64(oldBytes)
	switch {
	case newBytes > 0 && (old == 0 || oldBytes == 0):
		return int64(float64(newBytes) / tebibyte * WeightOne)
	case newBytes == 0 || math.Abs(ratio-1) < 0.01: // not worth moving data for
		return old
	}
	return int64(math.Round(float64(old) * ratio))
}
