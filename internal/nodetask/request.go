// Package nodetask runs a task that changes a disk or a light, as a short Job pinned to one node.
package nodetask

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Request is the work of one task. It reaches the node as `stowage node TASK --request JSON`, so it holds no secret.
type Request interface {
	// Task is the name of the subcommand.
	Task() string
}

// OSD identifies an OSD. Its number alone does not: Ceph reuses numbers, and two clusters can share a host.
type OSD struct {
	ClusterFSID string `json:"clusterFSID"`
	UUID        string `json:"uuid"`
	ID          int32  `json:"id"`
}

// String is the OSD's name in Ceph.
func (o OSD) String() string { return fmt.Sprintf("osd.%d", o.ID) }

// Validate refuses an OSD that is not fully identified, since an empty value could match a damaged label.
func (o OSD) Validate() error {
	for _, id := range []string{o.ClusterFSID, o.UUID} {
		if parsed, err := uuid.Parse(id); err != nil || parsed == uuid.Nil || parsed.String() != id || o.ID < 0 {
			return fmt.Errorf("%s needs a cluster fsid and a uuid as Ceph prints them, and has %q and %q", o, o.ClusterFSID, o.UUID)
		}
	}
	return nil
}

// Owns tells whether a volume's labels name this OSD. Those of a raw DB or WAL name no cluster.
func (o OSD) Owns(volume v1alpha1.OSDVolume) bool {
	return volume.UUID == o.UUID && (volume.ClusterFSID == "" || volume.ClusterFSID == o.ClusterFSID)
}

// CloseEncrypted closes the dm-crypt mappings of one OSD's block, DB and WAL, and no others.
type CloseEncrypted struct {
	OSD OSD `json:"osd"`
	// VolumeUUIDs are the OSD's logical volumes as recorded earlier. They name
	// the mappings of a disk whose labels can no longer be read.
	VolumeUUIDs []string `json:"volumeUUIDs,omitempty"`
	// BlockPath is the OSD's device as Rook knew it, for a disk that died before anything was recorded.
	BlockPath string `json:"blockPath,omitempty"`
}

// Task implements Request.
func (CloseEncrypted) Task() string { return "close-encrypted-devices" }

// Target is a disk as the planner saw it. A task refuses a disk that now looks different.
type Target struct {
	DiskID    string `json:"diskID"`
	SizeBytes int64  `json:"sizeBytes"`
	// Signatures are those of the disk and its partitions. Fewer are fine, since a wipe may have been cut off.
	Signatures []v1alpha1.Signature `json:"signatures,omitempty"`
	// OSDs are the uuids of the OSDs on the disk. LVM's signature stays the same when one is added.
	OSDs []string `json:"osds,omitempty"`
}

// TargetOf records how a disk looks.
func TargetOf(disk v1alpha1.Disk) Target {
	target := Target{DiskID: disk.ID, SizeBytes: disk.SizeBytes}
	target.Signatures = append(target.Signatures, disk.Signatures...)
	for _, partition := range disk.Partitions {
		target.Signatures = append(target.Signatures, partition.Signatures...)
	}
	for _, osd := range disk.OSDs {
		target.OSDs = append(target.OSDs, osd.UUID)
	}
	return target
}

// Wipe erases labels, spare ones included, and reads the disks back. It refuses whatever is in use.
type Wipe struct {
	Disks []Target `json:"disks"`
	// OSD limits the wipe to that OSD's partitions and logical volumes. A disk
	// that it had to itself ends blank. Without it the whole disks are wiped.
	OSD *OSD `json:"osd,omitempty"`
}

// Task implements Request.
func (Wipe) Task() string { return "wipe" }

// Prepare makes a new OSD under the id of a destroyed one, and leaves starting it to Rook.
// Its output is the new OSD's uuid. It can be run again after any outcome.
type Prepare struct {
	// Old is the destroyed OSD.
	Old         OSD    `json:"old"`
	DeviceClass string `json:"deviceClass,omitempty"`
	Encrypted   bool   `json:"encrypted,omitempty"`
	// LVM is false for what ceph-volume calls raw mode.
	LVM  bool      `json:"lvm,omitempty"`
	Data NewVolume `json:"data"`
	// DB and WAL say where those go, if not on the data disk.
	DB  *NewVolume `json:"db,omitempty"`
	WAL *NewVolume `json:"wal,omitempty"`
}

// Task implements Request.
func (Prepare) Task() string { return "prepare" }

// NewUUID is the new OSD's uuid. It follows from the old one, so that a second run knows the first one's work.
func (p Prepare) NewUUID() string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("stowage.dev/successor/"+p.Old.ClusterFSID+"/"+p.Old.UUID)).String()
}

// NewVolume is where one part of a new OSD goes.
type NewVolume struct {
	DiskID string `json:"diskID"`
	// Reuse is the old OSD's volume on that disk, to clear and use again. Its labels must still name the old OSD.
	Reuse *v1alpha1.OSDVolume `json:"reuse,omitempty"`
	// SharedBy lists every OSD, this one included, that gets an equal share of a
	// new disk. The disk must be blank but for the volumes of those OSDs.
	SharedBy []int32 `json:"sharedBy,omitempty"`
	// MaxBytes caps the share, if not 0.
	MaxBytes int64 `json:"maxBytes,omitempty"`
}

// The keys of the Secret that a Prepare finds as files in SecretDir.
const (
	SecretDir          = "/run/stowage/ceph" //nolint:gosec // a folder
	SecretMonitors     = "mon_host"
	SecretBootstrapKey = "bootstrap-osd" //nolint:gosec // the name of a key
)

// Light switches one light of a disk's bay.
type Light struct {
	DiskID string `json:"diskID"`
	// Slot finds the bay after the disk has been pulled.
	Slot string             `json:"slot,omitempty"`
	Kind v1alpha1.LightKind `json:"kind"`
	On   bool               `json:"on"`
}

// Task implements Request.
func (Light) Task() string { return "light" }
