package v1alpha1

import (
	"slices"
	"strings"
)

// Disk is one whole block device.
type Disk struct {
	// Name is the kernel's name, such as sda. It can change at a reboot.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`
	// ID is the disk's stable identity: its WWN, else its vendor, model and
	// serial, else a loop device's backing file. It is empty if there is none.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ID string `json:"id,omitempty"`
	// Links are the disk's names under /dev/disk, the most stable first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	Links []string `json:"links,omitempty"`
	// Vendor is the string in sysfs, which is what Ceph's filters match.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Vendor string `json:"vendor,omitempty"`
	// Model is the string in sysfs, which is what Ceph's filters match.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Model string `json:"model,omitempty"`
	// Serial is the number on the disk's label.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Serial string `json:"serial,omitempty"`
	// SizeBytes is the disk's capacity.
	// +required
	SizeBytes int64 `json:"sizeBytes"`
	// Rotational is true for a spinning disk.
	// +optional
	Rotational bool `json:"rotational,omitempty"`
	// Transport is how the disk is attached, such as nvme, sata, sas, usb or loop.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Transport string `json:"transport,omitempty"`
	// NUMANode is the NUMA node of the disk's controllers, where they have one in common, unless spec.overrides gives another.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
	// Slot is the enclosure or PCIe slot that holds the disk, where known.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Slot string `json:"slot,omitempty"`
	// Health is what the disk says of itself. It is absent for the kinds of disk that have no SMART.
	// +optional
	Health *DiskHealth `json:"health,omitempty"`

	Contents `json:",inline"`

	// Partitions are the disk's partitions, as the kernel knows them.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Partitions []Partition `json:"partitions,omitempty"`
	// OSDs are the OSDs that keep data on the disk or on one of its partitions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	OSDs []OSDVolume `json:"osds,omitempty"`
	// Unavailable gives each reason why the disk may not be taken. It is empty for a free, blank disk.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	Unavailable []string `json:"unavailable,omitempty"`
}

// Contents is what a disk or partition holds, and what uses it.
type Contents struct {
	// Signatures are the marks found by reading the device.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Signatures []Signature `json:"signatures,omitempty"`
	// Holders are the kernel devices stacked on this one, such as dm-3.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=256
	Holders []string `json:"holders,omitempty"`
	// Mounts are the places where the host has mounted the device.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=4096
	Mounts []string `json:"mounts,omitempty"`
}

// Partition is a part of a disk.
type Partition struct {
	// Name is the kernel's name, such as sda1.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`
	// SizeBytes is the partition's capacity.
	// +required
	SizeBytes int64 `json:"sizeBytes"`

	Contents `json:",inline"`
}

// Signature is a mark that shows a device to be in use.
type Signature struct {
	// Type is blkid's name for the format, such as ext4, LVM2_member or ceph_bluestore.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Type string `json:"type"`
	// Offset is the position of the mark, in bytes.
	// +optional
	Offset int64 `json:"offset,omitempty"`
	// UUID tells this instance of the format from others, where the format has one.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	UUID string `json:"uuid,omitempty"`
}

// OSDVolume is one part of an OSD, as the labels on a disk describe it.
type OSDVolume struct {
	// ID is the OSD's number. Ceph reuses numbers, and some labels have none.
	// +optional
	ID *int32 `json:"id,omitempty"`
	// UUID is the OSD's identity.
	// +required
	// +kubebuilder:validation:MaxLength=64
	UUID string `json:"uuid"`
	// ClusterFSID is the identity of the OSD's Ceph cluster, where the label has it.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	ClusterFSID string `json:"clusterFSID,omitempty"`
	// Role is the part of the OSD that this is.
	// +required
	Role DiskRole `json:"role"`
	// Partition is the kernel name of the partition that holds it, if any.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Partition string `json:"partition,omitempty"`
	// LogicalVolume is the LVM volume that holds it, as vg/lv, if any.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	LogicalVolume string `json:"logicalVolume,omitempty"`
	// LogicalVolumeUUID is that volume's identity, and the name of its dm-crypt mapping.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	LogicalVolumeUUID string `json:"logicalVolumeUUID,omitempty"`
	// Encrypted is true under dm-crypt.
	// +optional
	Encrypted bool `json:"encrypted,omitempty"`
}

// Path is the disk's device file under its kernel name.
func (d *Disk) Path() string { return "/dev/" + strings.ReplaceAll(d.Name, "!", "/") }

// StablePath is the name to store: a by-id link wherever one exists.
func (d *Disk) StablePath() string {
	for _, link := range d.Links {
		if strings.HasPrefix(link, "/dev/disk/by-id/") {
			return link
		}
	}
	return d.Path()
}

// Named tells whether name is the disk's identity, kernel name, path or one of its links.
func (d *Disk) Named(name string) bool {
	return name != "" && (name == d.ID || name == d.Name || name == d.Path() || slices.Contains(d.Links, name))
}

// Available tells whether the disk is blank and unused. It may still have a claim.
func (d *Disk) Available() bool { return len(d.Unavailable) == 0 }
