package osd

import (
	"cmp"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// WeightOne is a CRUSH weight of 1 in Ceph's fixed-point form.
const WeightOne = 0x10000

// record writes down an OSD from its three witnesses: Ceph, Rook's Deployment and the labels on the disks.
func (m drainModel) record(id int32, uuid string) v1alpha1.OSDRecord {
	subject, node := m.Subjects[id], m.crush.nodes[id]
	record := v1alpha1.OSDRecord{
		ClusterFSID: m.Map.FSID, Node: subject.NodeName, Claims: subject.Claims,
		FailureDomain: m.crush.failureDomain(id, m.poolsOn(id)),
		DeviceClass:   node.Class, CrushWeight: int64(math.Round(node.Weight * WeightOne)), In: m.state[id].In == 1,
	}
	if deployment := subject.Deployment; osdUUID(deployment) == uuid {
		record.Deployment = &v1alpha1.DeploymentRecord{Replicas: *deployment.Spec.Replicas, Fenced: metav1.HasLabel(deployment.ObjectMeta, rook.FenceLabel)}
		record.BlockPath = variable(deployment, "ROOK_BLOCK_PATH")
		record.LVM = variable(deployment, "ROOK_CV_MODE") == "lvm"
		record.Encrypted = deployment.Labels["encrypted"] == "true" || strings.Contains(record.BlockPath, "-dmcrypt")
		record.DeviceClass = cmp.Or(record.DeviceClass, deployment.Labels["device-class"])
	}
	record.Hostname = hostname(subject)
	if onPVC(subject.Deployment) {
		return record
	}
	disks := cmp.Or(subject.Disks, &v1alpha1.StorageNode{})
	for _, role := range []v1alpha1.DiskRole{v1alpha1.RoleData, v1alpha1.RoleDB, v1alpha1.RoleWAL} {
		if volume, has := m.volume(id, uuid, role, disks); has {
			record.Volumes = append(record.Volumes, volume)
			// Rook's label follows today's config, and the disk knows better.
			record.Encrypted = record.Encrypted || volume.Label != nil && volume.Label.Encrypted
			record.LVM = record.LVM || volume.Label != nil && volume.Label.LogicalVolume != ""
		}
	}
	if claim, ok := disks.Claim(record.Volumes[0].DiskID); ok && claim.Kind == v1alpha1.ClaimDriveGroup {
		record.DriveGroup = claim.Name
	}
	if entry, ok := (intent{osd: &record}).entry(m.Cluster, disks, record.Volumes[0]); ok {
		record.DeviceConfig = entry.Config
	}
	for _, disk := range disks.Status.Disks {
		record.KnownDisks = append(record.KnownDisks, disk.ID)
	}
	return record
}

// hostname is the value of the label that Rook pins the OSD by.
func hostname(subject Subject) string {
	if subject.Deployment != nil {
		for _, value := range subject.Deployment.Spec.Template.Spec.NodeSelector {
			return value // Rook sets only the one
		}
	}
	if subject.Node != nil {
		return rook.HostOf(subject.Node, "").Hostname
	}
	return subject.NodeName
}

// reported gives the kernel name and the size that an OSD last reported for one of its parts.
func reported(metadata client.Metadata, role v1alpha1.DiskRole) (device string, bytes int64) {
	switch role {
	case v1alpha1.RoleDB:
		return metadata.DBDevices, metadata.DBBytes
	case v1alpha1.RoleWAL:
		return metadata.WALDevices, metadata.WALBytes
	default:
		return metadata.DataDevices, metadata.DataBytes
	}
}

// reportedID is Ceph's vendor_model_serial for a kernel name, where the disk has one.
func reportedID(metadata client.Metadata, device string) string {
	for pair := range strings.SplitSeq(metadata.DeviceIDs, ",") {
		if id, ok := strings.CutPrefix(pair, device+"="); ok {
			return id
		}
	}
	return ""
}

func (m drainModel) volume(id int32, uuid string, role v1alpha1.DiskRole, node *v1alpha1.StorageNode) (v1alpha1.VolumeRecord, bool) {
	metadata := m.metadata(id)
	volume := v1alpha1.VolumeRecord{Role: role, Rotational: role == v1alpha1.RoleData && metadata.Rotational == "1"}
	volume.Device, volume.SizeBytes = reported(metadata, role)
	disk, label, found := labelled(node, uuid, role)
	switch {
	case found:
		volume.Label, volume.Dead = &label, hardware.Unreadable(disk)
		for _, other := range disk.OSDs {
			if other.UUID != uuid && other.ID != nil && m.state[*other.ID].UUID == other.UUID && !slices.Contains(volume.Neighbours, *other.ID) {
				volume.Neighbours = append(volume.Neighbours, *other.ID)
			}
		}
	case role != v1alpha1.RoleData && volume.Device == "":
		return volume, false
	default:
		volume.Dead, volume.Neighbours = true, m.downOn(metadata, role)
		cephID := reportedID(metadata, volume.Device)
		if disk, found = deadDisk(node, volume.Device, cephID); !found {
			volume.DiskID, volume.Serial = onlyMissingDisk(node, role), cephID[strings.LastIndex(cephID, "_")+1:]
			return volume, true
		}
	}
	volume.DiskID, volume.Device, volume.Links = disk.ID, disk.Name, disk.Links
	volume.Serial, volume.Slot, volume.Rotational = disk.Serial, disk.Slot, disk.Rotational
	return volume, true
}

// labelled finds the disk whose label names a part of an OSD.
func labelled(node *v1alpha1.StorageNode, uuid string, role v1alpha1.DiskRole) (v1alpha1.Disk, v1alpha1.OSDVolume, bool) {
	if node != nil {
		for _, disk := range node.Status.Disks {
			for _, label := range disk.OSDs {
				if label.UUID == uuid && label.Role == role {
					return disk, label, true
				}
			}
		}
	}
	return v1alpha1.Disk{}, v1alpha1.OSDVolume{}, false
}

// deadDisk finds a disk that is present but shows no label. The answer is good
// enough to light the disk and hold it, and is never used to erase one.
func deadDisk(node *v1alpha1.StorageNode, device, cephID string) (v1alpha1.Disk, bool) {
	for _, disk := range node.Status.Disks {
		if len(disk.OSDs)+len(disk.Signatures)+len(disk.Partitions) > 0 {
			continue
		}
		if cephID != "" && disk.Serial != "" {
			if strings.HasSuffix(cephID, "_"+disk.Serial) {
				return disk, true
			}
		} else if disk.Name == device && !disk.Available() { // a blank disk under that name is the successor
			return disk, true
		}
	}
	return v1alpha1.Disk{}, false
}

// onlyMissingDisk is the identity of the one disk that a drive group has claimed and the node no longer has.
func onlyMissingDisk(node *v1alpha1.StorageNode, role v1alpha1.DiskRole) string {
	var missing []string
	for _, claim := range node.Spec.Claims {
		if _, present := node.Disk(claim.DiskID); !present && claim.Kind == v1alpha1.ClaimDriveGroup && claim.Role == role {
			missing = append(missing, claim.DiskID)
		}
	}
	if len(missing) != 1 {
		return ""
	}
	return missing[0]
}

// downOn lists the other down OSDs that reported the same disk for this role, as those of a dead disk do.
func (m drainModel) downOn(own client.Metadata, role v1alpha1.DiskRole) []int32 {
	device, _ := reported(own, role)
	var ids []int32
	for _, other := range m.Metadata {
		osd, exists := m.state[other.ID]
		theirs, _ := reported(other, role)
		sameDisk := device != "" && theirs == device && other.Hostname == own.Hostname && reportedID(other, device) == reportedID(own, device)
		if sameDisk && other.ID != own.ID && exists && osd.Up == 0 && !osd.Destroyed() {
			ids = append(ids, other.ID)
		}
	}
	return ids
}
