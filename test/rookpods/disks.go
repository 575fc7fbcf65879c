package rookpods

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// DriveGroup returns a group that takes every disk, and has made these OSDs on each host.
func DriveGroup(namespace, name string, hosts ...v1alpha1.DriveGroupHost) *v1alpha1.DriveGroup {
	group := &v1alpha1.DriveGroup{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.DriveGroupSpec{
			ClusterNamespace: namespace, Placement: v1alpha1.HostSelector{HostPattern: "*"}, DataDevices: v1alpha1.DeviceSelector{All: true},
		},
		Status: v1alpha1.DriveGroupStatus{Hosts: hosts},
	}
	for _, host := range hosts {
		group.Status.WantedOSDs += int32(len(host.OSDs))
	}
	return group
}

// AddDisk gives a node one more blank disk.
func AddDisk(node *v1alpha1.StorageNode) *v1alpha1.Disk {
	letter := 'a' + rune(len(node.Status.Disks))
	serial := fmt.Sprintf("%s-%c", node.Name, letter)
	node.Status.Disks = append(node.Status.Disks, v1alpha1.Disk{
		Name: "sd" + string(letter), ID: "ACME_SPIN4000_" + serial,
		Links:  []string{"/dev/disk/by-id/scsi-" + serial, fmt.Sprintf("/dev/disk/by-path/pci-0000:3b:00.0-sas-phy%d-lun-0", letter-'a')},
		Vendor: "ACME", Model: "SPIN4000", Serial: serial,
		SizeBytes: 4_000_787_030_016, Rotational: true, Transport: "sas", NUMANode: new(int32(1)),
	})
	return &node.Status.Disks[len(node.Status.Disks)-1]
}

// AddOSDDisk gives a node a disk that a drive group has made an OSD of.
func AddOSDDisk(node *v1alpha1.StorageNode, id int, group string) {
	disk := AddDisk(node)
	disk.Signatures = []v1alpha1.Signature{{Type: "ceph_bluestore", UUID: OSDUUID(id)}}
	disk.OSDs = []v1alpha1.OSDVolume{{ID: new(int32(id)), UUID: OSDUUID(id), Role: v1alpha1.RoleData}}
	disk.Unavailable = []string{fmt.Sprintf("in use by osd.%d", id)}
	node.Spec.Claims = append(node.Spec.Claims, v1alpha1.Claim{DiskID: disk.ID, Kind: v1alpha1.ClaimDriveGroup, Name: group, Role: v1alpha1.RoleData})
}
