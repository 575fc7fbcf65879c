package inventory

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/claim"
)

// Source says who looked at a host's disks. It is empty if nobody has.
type Source string

// The sources, the better first.
const (
	SourceAgent     Source = "agent"
	SourceDiscovery Source = "rook-discovery"
)

// HostDevices is one entry of `ceph orch device ls`. Source is Stowage's own.
type HostDevices struct {
	Name    string   `json:"name"`
	Addr    string   `json:"addr"`
	Labels  []string `json:"labels"`
	Devices []Device `json:"devices"`
	Source  Source   `json:"source,omitempty"`
}

// Device is a disk in Ceph's form, and beside that what only Stowage knows.
type Device struct {
	spec.Device
	// StablePath is the name that outlasts a reboot, and Links are all its names.
	StablePath string   `json:"stable_path,omitempty"`
	Links      []string `json:"links,omitempty"`
	NUMANode   *int32   `json:"numa_node,omitempty"`
	Slot       string   `json:"slot,omitempty"`
	OSDIDs     []int32  `json:"osd_ids,omitempty"`
	Claim      *Claim   `json:"claim,omitempty"`
	// WearLevel is the part of its rated writing that the disk has done, as in `ceph device ls`.
	WearLevel *float64 `json:"wear_level,omitempty"`
	// HealthReasons say why lsm_data.health is not Good.
	HealthReasons []string `json:"health_reasons,omitempty"`
	// Brick is the pool and index of the brick on the disk, such as shared.0.
	Brick string `json:"brick,omitempty"`
	// NUMALocal says whether the disk's daemons run on its NUMA node. It is absent unless a CoreLayout pins one.
	NUMALocal *bool `json:"numa_local,omitempty"`
}

// Claim says who has reserved a disk.
type Claim struct {
	Kind v1alpha1.ClaimKind `json:"kind"`
	Name string             `json:"name"`
}

var volumeTypes = map[v1alpha1.DiskRole]string{v1alpha1.RoleData: "block", v1alpha1.RoleDB: "db", v1alpha1.RoleWAL: "wal"}

// FromStorageNode gives the disks that a node's agent has published. A claimed disk is not available.
func FromStorageNode(node *v1alpha1.StorageNode) []Device {
	devices := make([]Device, len(node.Status.Disks))
	for i := range node.Status.Disks {
		disk, device := &node.Status.Disks[i], &devices[i]
		*device = fromDisk(disk)
		if node.Status.ObservedAt != nil {
			device.Created = node.Status.ObservedAt.UTC().Format(metav1.RFC3339Micro)
		}
		if held, ok := node.Claim(disk.ID); ok {
			device.addClaim(held)
		}
		device.NUMALocal = runsLocally(node.Status.Cores, disk)
	}
	return devices
}

// runsLocally says whether all pinned daemons of a disk run beside it, or nil if it has none.
func runsLocally(cores *v1alpha1.NodeCores, disk *v1alpha1.Disk) (local *bool) {
	if cores == nil {
		return nil
	}
	for i := range cores.Daemons {
		if daemon := &cores.Daemons[i]; slices.Contains(daemon.Disks, disk.Name) {
			local = new(daemon.Local && (local == nil || *local))
		}
	}
	return local
}

func fromDisk(disk *v1alpha1.Disk) Device {
	device := Device{
		Device: spec.Device{
			Path: disk.Path(), DeviceID: disk.ID, Available: disk.Available(),
			RejectedReasons: append([]string{}, disk.Unavailable...),
			LVs:             []spec.LV{},
			LSMData:         spec.LSMData{Transport: disk.Transport, SerialNum: disk.Serial},
		},
		StablePath: disk.StablePath(), Links: disk.Links, NUMANode: disk.NUMANode, Slot: disk.Slot,
	}
	device.describe(disk.SizeBytes, disk.Rotational, disk.Vendor, disk.Model)
	if health := disk.Health; health != nil {
		device.LSMData.Health, device.HealthReasons = string(health.State), health.Reasons
		if health.WearPercent != nil {
			device.WearLevel = new(float64(*health.WearPercent) / 100)
		}
	}
	for _, osd := range disk.OSDs {
		volume := spec.LV{Name: osd.LogicalVolume, Type: volumeTypes[osd.Role], OSDFSID: osd.UUID, ClusterFSID: osd.ClusterFSID}
		if osd.ID != nil {
			volume.OSDID = strconv.Itoa(int(*osd.ID))
			device.OSDIDs = append(device.OSDIDs, *osd.ID)
		}
		device.LVs = append(device.LVs, volume)
	}
	slices.Sort(device.OSDIDs)
	device.OSDIDs = slices.Compact(device.OSDIDs)
	return device
}

// Ailing tells whether the disk should be replaced, now or soon.
func (d *Device) Ailing() bool {
	return (&v1alpha1.DiskHealth{State: v1alpha1.DiskHealthState(d.LSMData.Health)}).Ailing()
}

func (d *Device) describe(bytes int64, rotational bool, vendor, model string) {
	d.SysAPI = spec.SysAPI{Size: float64(bytes), HumanReadableSize: spec.HumanSize(bytes), Rotational: "0", Vendor: vendor, Model: model}
	d.HumanReadableType = "ssd"
	if rotational {
		d.SysAPI.Rotational, d.HumanReadableType = "1", "hdd"
	}
}

func (d *Device) addClaim(held v1alpha1.Claim) {
	d.Claim = &Claim{Kind: held.Kind, Name: held.Name}
	d.Available = false
	d.RejectedReasons = append(d.RejectedReasons, claim.Describe(held))
	d.BeingReplaced = held.Kind == v1alpha1.ClaimOSDRemoval
	if held.Kind != v1alpha1.ClaimDriveGroup {
		return
	}
	// These two make Ceph's rules match the disk again for its own group, and for no other.
	d.CephDeviceLVM = len(d.LVs) > 0
	for i := range d.LVs {
		d.LVs[i].OSDSpecAffinity = held.Name
	}
}
