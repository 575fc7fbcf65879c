package osd

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/hardware"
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
	return !stopped && intentOf(r).retires(role)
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
				// A disk that had lost its label may have gone to a pool since, which keeps it.
				if have, _ := node.Claim(volume.DiskID); volume.DiskID != "" && have.Kind != v1alpha1.ClaimStoragePool {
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

// leftover finds a retired volume that still carries the OSD's label. Rook makes a
// Deployment for the id from any such volume, a DB included, whether or not it is selected.
func (p *pass) leftover(ctx context.Context) (*v1alpha1.VolumeRecord, error) {
	node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node)
	if err != nil || node == nil {
		return nil, err
	}
	disks, err := p.disks(ctx)
	for _, volume := range p.retired() {
		if disk, label, found := labelled(disks, p.spec.OSDUUID, volume.Role); found && !hardware.Unreadable(disk) {
			volume.DiskID, volume.Device, volume.Label, volume.Dead = disk.ID, disk.Name, &label, false
			return &volume, err
		}
	}
	return nil, err
}

// howToClear tells the user how to be rid of a leftover. A disk that other OSDs use must stay in its bay.
func (p *pass) howToClear(volume *v1alpha1.VolumeRecord) string {
	if len(volume.Neighbours) > 0 || volume.Label.Partition != "" {
		return fmt.Sprintf("its %s volume on %s of %s is wiped (run the command again with --zap)", volume.Role, DescribeDisk(*volume), p.osd.Node)
	}
	return fmt.Sprintf("%s on %s is pulled, or wiped (run the command again with --zap)", DescribeDisk(*volume), p.osd.Node)
}

func (p *pass) cameBack() error {
	return stall(ReasonCameBack, "osd.%d has come back from its unwiped disk; delete OSDRemoval %s and remove the OSD again, with --zap", p.spec.OSDID, p.removal.Name)
}
