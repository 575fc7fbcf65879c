//go:build linux

package prepare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/lvm"
)

// preparingTag marks a volume as FSID/ID's until it has ceph-volume's tags.
const preparingTag = "stowage.preparing"

// groupID names a new disk's physical volume and group. It follows from the
// disk's identity, so that a second run knows the first one's work.
func (l *logical) groupID(p part) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("stowage.dev/group/"+l.osd.ClusterFSID+"/"+p.DiskID)).String()
}

func (l *logical) volumeName(p part) string { return "osd-" + p.role + "-" + l.osd.UUID }

func undashed(id string) string { return strings.ReplaceAll(id, "-", "") }

// checkNew passes a blank disk, and one that has only volumes of the OSDs that are to share it.
func (l *logical) checkNew(ctx context.Context, p part) error {
	if p.disk.Available() {
		return blockdev.CheckIdle(p.disk.Name)
	}
	label := slices.IndexFunc(p.disk.Signatures, func(s v1alpha1.Signature) bool { return s.Type == signature.LVM })
	if label < 0 || len(p.disk.Partitions) > 0 {
		return notBlank(p.disk)
	}
	group, err := lvm.Open(ctx, p.disk.Path())
	if err != nil {
		return err
	}
	ours := undashed(p.disk.Signatures[label].UUID) == undashed(l.groupID(p))
	if group.Members > 1 || len(group.Volumes) == 0 && !ours {
		return notBlank(p.disk)
	}
	for _, v := range group.Volumes {
		if !l.mayShare(p, v) {
			return fmt.Errorf("it is not free: it has the volume %s", group.FullName(v))
		}
	}
	if earlier, ok := group.Find(func(v lvm.Volume) bool { return v.Name == l.volumeName(p) }); ok {
		return earlier.CheckIdle(ctx)
	}
	if group.Name != "" && group.FreeExtents < l.share(p, group) {
		return fmt.Errorf("volume group %s has no room for another share", group.Name)
	}
	return nil
}

// mayShare tells whether a volume is a neighbour's, or this OSD's from an earlier run.
func (l *logical) mayShare(p part, v lvm.Volume) bool {
	owner := v.Tag(preparingTag)
	if owner == "" {
		owner = v.Tag("ceph.cluster_fsid") + "/" + v.Tag("ceph.osd_id")
	}
	if owner == l.owner(l.osd.ID) {
		return strings.HasSuffix(v.Name, l.osd.UUID)
	}
	return slices.ContainsFunc(p.SharedBy, func(id int32) bool { return owner == l.owner(id) })
}

func (l *logical) owner(id int32) string { return l.osd.ClusterFSID + "/" + strconv.Itoa(int(id)) }

// share is a part's size in extents. A DB and a WAL on one disk halve their OSD's share.
func (l *logical) share(p part, group *lvm.Group) int64 {
	var ownParts int64
	for _, other := range l.parts {
		if other.Reuse == nil && other.DiskID == p.DiskID {
			ownParts++
		}
	}
	extents := group.Extents / int64(max(1, len(p.SharedBy))) / ownParts
	if p.MaxBytes > 0 {
		return min(extents, max(1, p.MaxBytes/group.ExtentBytes))
	}
	return extents
}

// createVolume makes whichever of the physical volume, the group and the volume are not there yet.
func (l *logical) createVolume(ctx context.Context, p part) (volume, error) {
	group, err := l.createGroup(ctx, p)
	if err != nil {
		return volume{}, err
	}
	named := func(v lvm.Volume) bool { return v.Name == l.volumeName(p) }
	if _, ok := group.Find(named); !ok {
		if err := group.CreateVolume(ctx, l.volumeName(p), preparingTag+"="+l.owner(l.osd.ID), l.share(p, group)); err != nil {
			return volume{}, err
		}
		if group, err = lvm.Open(ctx, p.disk.Path()); err != nil {
			return volume{}, err
		}
	}
	found, ok := group.Find(named)
	if !ok {
		return volume{}, fmt.Errorf("LVM did not keep the volume %s", l.volumeName(p))
	}
	return volume{Volume: found, group: group}, nil
}

func (l *logical) createGroup(ctx context.Context, p part) (*lvm.Group, error) {
	found, err := blockdev.Probe(p.disk.Name)
	if err != nil {
		return nil, err
	}
	if len(found.Signatures) == 0 {
		if err := lvm.CreatePhysicalVolume(ctx, p.disk.Path(), undashed(l.groupID(p))); err != nil {
			return nil, err
		}
	}
	group, err := lvm.Open(ctx, p.disk.Path())
	if err != nil || group.Name != "" {
		return group, err
	}
	if err := lvm.CreateGroup(ctx, p.disk.Path(), "ceph-"+l.groupID(p)); err != nil {
		return nil, err
	}
	return lvm.Open(ctx, p.disk.Path())
}
