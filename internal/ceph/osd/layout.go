package osd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// checkLayout refuses, before anything is destroyed, a replacement that could not be finished.
func checkLayout(plan *Plan, subject Subject, asked map[int32]bool) *Refusal {
	want, id := plan.intent(), plan.Spec.OSDID
	_, newDB := want.oldDB()
	switch {
	case !want.replacing():
		return nil
	case onPVC(subject.Deployment):
		return refuse(ReasonUnsupported, "osd.%d is on a PersistentVolumeClaim, and has no disk to swap; run `stowage osd rm %[1]d`, and Rook makes a new OSD to keep its device set's count", id)
	case want.osd.Node == "":
		return cannotRebuild(id, "its host is unknown")
	case unlikeAnyNew(plan) != "":
		return cannotRebuild(id, unlikeAnyNew(plan))
	case plan.Up && want.partlyUnseen():
		return refuse(ReasonUnsupported, "osd.%d is up, yet part of it is on no disk that %s shows. An idle OSD does not notice that its disk was pulled: "+
			"if so, end it with `stowage daemon restart osd.%[1]d --wait=false`, and run this again. On RAID or multipath it cannot be made again under its id: "+
			"remove it with `stowage osd rm %[1]d --zap`", id, want.osd.Node)
	case plan.Up && newDB && want.spec.WithDB == "":
		return refuse(ReasonUnsuitableDisk, "osd.%d is up, yet its DB disk could not be read; look again with `stowage device ls %s --refresh`, or replace that disk with --with-db", id, want.osd.Node)
	case want.spec.WithDB != "" && !newDB:
		return refuse(ReasonUnsupported, "osd.%d has no DB disk to replace; leave out --with-db", id)
	case want.reusesData() && !want.spec.Zap:
		return refuse(ReasonNeedsZap, "osd.%d is to be made again on its own data disk, %s, which must be wiped first; add --zap, or name another disk with --with", id, DescribeDisk(want.data()))
	}
	for _, volume := range want.retired() {
		if slices.ContainsFunc(volume.Neighbours, func(other int32) bool { return !asked[other] }) {
			all := slices.Sorted(slices.Values(append([]int32{id}, volume.Neighbours...)))
			return refuse(ReasonSharedDisk, "other OSDs use %s too; replace them together with `stowage osd replace %s`", DescribeDisk(volume), strings.Trim(fmt.Sprint(all), "[]"))
		}
	}
	return nil
}

func cannotRebuild(id int32, why string) *Refusal {
	return refuse(ReasonUnsupported, "osd.%d cannot be made again under its id: %s; remove it with `stowage osd rm %[1]d --zap`, and let Rook make a new one", id, why)
}

// unlikeAnyNew says what, if anything, about the OSD a prepare cannot make.
func unlikeAnyNew(plan *Plan) string {
	for _, volume := range plan.OSD.Volumes {
		part := strings.ToLower(string(volume.Role))
		switch label := volume.Label; {
		case label == nil && strings.Contains(volume.Device, ","):
			return fmt.Sprintf("its %s is on something other than a plain disk, such as RAID or multipath", part)
		case label == nil:
		case !plan.intent().retires(volume.Role) && label.LogicalVolume == "":
			return fmt.Sprintf("its %s is no logical volume, and only those are used again", part)
		case plan.intent().retires(volume.Role) && label.Partition != "":
			return fmt.Sprintf("its %s is on the partition %s, and the disk may hold other things", part, label.Partition)
		}
	}
	return ""
}

// checkNewDisks refuses a named disk that cannot be had, and warns of one that may be a mistake.
func checkNewDisks(plan *Plan, node *v1alpha1.StorageNode, removals []*v1alpha1.OSDRemoval) *Refusal {
	want := plan.intent()
	oldDB, _ := want.oldDB()
	for _, n := range []need{{old: want.data(), named: plan.Spec.With}, {old: oldDB, named: plan.Spec.WithDB}} {
		if n.named == "" || node == nil {
			continue
		}
		for _, removal := range removals {
			if slices.Contains(n.old.Neighbours, removal.Spec.OSDID) || removal.Spec.OSDID == plan.Spec.OSDID {
				n.holders = append(n.holders, removal.Name)
			}
		}
		at := slices.IndexFunc(node.Status.Disks, func(disk v1alpha1.Disk) bool { return disk.Named(n.named) })
		if at < 0 {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s has no disk %s now, so osd.%d will wait for one", node.Name, n.named, plan.Spec.OSDID))
			continue
		}
		disk := node.Status.Disks[at]
		if disk.ID == n.old.DiskID || sharedBy(disk, n.old.Neighbours) {
			continue
		}
		if problem := n.unusable(node, disk); problem != "" {
			return refuse(ReasonUnsuitableDisk, "osd.%d cannot have that disk: %s; see `stowage device ls %s`", plan.Spec.OSDID, problem, node.Name)
		}
		if unlike := n.unlike(disk, true); unlike != "" {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s %s", disk.Path(), unlike))
		}
	}
	return nil
}

// sharedBy tells whether a neighbour has moved to the disk already.
func sharedBy(disk v1alpha1.Disk, neighbours []int32) bool {
	return slices.ContainsFunc(disk.OSDs, func(v v1alpha1.OSDVolume) bool { return v.ID != nil && slices.Contains(neighbours, *v.ID) })
}

// checkRivals refuses one new disk for two OSDs that did not share the old one.
func checkRivals(plan *Plan, all []Plan) *Refusal {
	oldDB, _ := plan.intent().oldDB()
	for _, other := range all {
		id := other.Spec.OSDID
		if id == plan.Spec.OSDID || other.OSD.Node != plan.OSD.Node {
			continue
		}
		if plan.Spec.With != "" && plan.Spec.With == other.Spec.With && !slices.Contains(plan.intent().data().Neighbours, id) ||
			plan.Spec.WithDB != "" && plan.Spec.WithDB == other.Spec.WithDB && !slices.Contains(oldDB.Neighbours, id) {
			return refuse(ReasonUnsuitableDisk, "osd.%d and osd.%d do not share a disk, so they cannot share the new one; replace each with a disk of its own", plan.Spec.OSDID, id)
		}
	}
	return nil
}
