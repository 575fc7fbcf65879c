package osd

import (
	"context"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
)

// awaitDisk says which disk to pull, and claims the one that takes its place.
func (p *pass) awaitDisk(ctx context.Context) (step, error) {
	if !p.replacing() {
		return v1alpha1.StepPurging, nil
	}
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	if err := p.lightOn(ctx); err != nil {
		return "", err
	}
	onHost, err := p.onHost(ctx)
	if err != nil {
		return "", err
	}
	var chosen *v1alpha1.Replacement
	err = p.changeClaims(ctx, func(node *v1alpha1.StorageNode) (err error) {
		chosen, err = p.claimNewDisks(node, onHost)
		return err
	})
	if err != nil {
		return "", err
	}
	if chosen == nil {
		return "", wait(pollSlow, ReasonSwapDisk, "host %s is gone; osd.%d waits for it to come back with a new disk, or for `stowage osd rm %[2]d`", p.osd.Node, p.spec.OSDID)
	}
	p.status.Replacement = chosen
	return v1alpha1.StepPreparing, nil
}

func (p *pass) claimNewDisks(node *v1alpha1.StorageNode, onHost []*v1alpha1.OSDRemoval) (*v1alpha1.Replacement, error) {
	var chosen v1alpha1.Replacement
	var err error
	data := need{old: p.data(), named: p.spec.With, flag: "--with"}
	if p.reusesData() {
		data.named = data.old.DiskID
	}
	if chosen.DataDiskID, err = p.claimDisk(node, data, onHost); err != nil {
		return nil, err
	}
	if old, newDB := p.oldDB(); newDB {
		chosen.DBDiskID, err = p.claimDisk(node, need{old: old, named: p.spec.WithDB, flag: "--with-db"}, onHost)
		if err == nil && chosen.DBDiskID == chosen.DataDiskID {
			err = stall(ReasonUnsuitableDisk, "osd.%d needs one disk for its data and another for its DB; name them with --with and --with-db", p.spec.OSDID)
		}
	}
	return &chosen, err
}

func (p *pass) claimDisk(node *v1alpha1.StorageNode, want need, onHost []*v1alpha1.OSDRemoval) (string, error) {
	want.known, want.holders = p.osd.KnownDisks, []string{p.removal.Name}
	for _, other := range onHost {
		switch {
		case !p.sharedOldDisk(other, want.old):
			if wantsDisk(other) && other.Status.Replacement == nil {
				want.rivals++
			}
		case newDiskOf(other, want.old.Role) != "":
			return newDiskOf(other, want.old.Role), nil
		default:
			want.holders = append(want.holders, other.Name)
		}
	}
	found := want.choose(node)
	if found.diskID == "" {
		return "", wait(pollSlow, ReasonSwapDisk, "%s", p.swapMessage(node, found.problem))
	}
	claim.Transfer(node, p.claimOn(found.diskID, want.old.Role))
	return found.diskID, nil
}

// sharedOldDisk tells whether another removal is of an OSD that was on the same disk, and so shares the new one.
func (p *pass) sharedOldDisk(other *v1alpha1.OSDRemoval, volume v1alpha1.VolumeRecord) bool {
	theirs, _ := other.Status.OSD.Volume(volume.Role)
	earlierLife := other.Finished() && other.Status.StepSince.Before(&p.removal.CreationTimestamp)
	return slices.Contains(volume.Neighbours, other.Spec.OSDID) && theirs.DiskID == volume.DiskID && !earlierLife
}

func newDiskOf(r *v1alpha1.OSDRemoval, role v1alpha1.DiskRole) string {
	switch {
	case r.Status.Replacement == nil:
		return ""
	case role == v1alpha1.RoleData:
		return r.Status.Replacement.DataDiskID
	default:
		return r.Status.Replacement.DBDiskID
	}
}

func (p *pass) swapMessage(node *v1alpha1.StorageNode, problem string) string {
	message := fmt.Sprintf("osd.%d waits for a new disk on %s", p.spec.OSDID, p.osd.Node)
	if old, must := p.pull(); must {
		message += ", in place of " + DescribeDisk(old)
		if disk, present := node.Disk(old.DiskID); present {
			old.Device = disk.Name // it may have changed at a reboot
			message = fmt.Sprintf("pull %s from %s, and insert the new disk", DescribeDisk(old), p.osd.Node)
			if p.status.Light == lit {
				message += "; its light is on"
			}
		}
	}
	if problem != "" {
		message += "; " + problem
	}
	return message
}
