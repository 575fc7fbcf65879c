//go:build bench && linux

package scale

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// A host's first disks hold OSDs, and its last are solid-state. All but the former are blank.
const (
	disksEach, osdsEach, flashEach = 24, 4, 2
	coresEach                      = 32

	osdModel = "SPIN16000"
)

func hostName(host int) string { return fmt.Sprintf("storage-%04d", host) }

func disk(host, slot int) *v1alpha1.Disk {
	wwn, serial := fmt.Sprintf("5000c500%04x%04x", host, slot), fmt.Sprintf("ZL%04d%04d", host, slot)
	d := &v1alpha1.Disk{
		Name: fmt.Sprintf("sd%c%c", 'a'+slot/26, 'a'+slot%26), ID: "0x" + wwn, Vendor: "ACME", Model: "SPIN8000", Serial: serial,
		Links: []string{
			"/dev/disk/by-id/wwn-0x" + wwn, "/dev/disk/by-id/scsi-3" + wwn, fmt.Sprintf("/dev/disk/by-path/pci-0000:3b:00.0-sas-exp0x500056b3-phy%d-lun-0", slot),
		},
		SizeBytes: 8_001_563_222_016, Rotational: true, Transport: "sas", NUMANode: new(int32(1)), Slot: fmt.Sprint("0:0:32:0/Slot ", slot),
	}
	if slot >= disksEach-flashEach && slot < disksEach {
		d.Model, d.Rotational = "FLASH8000", false
	}
	return d
}

func coreLayout() *v1alpha1.CoreLayout {
	return &v1alpha1.CoreLayout{ObjectMeta: named("", "all"), Spec: v1alpha1.CoreLayoutSpec{
		NodeSelector: &metav1.LabelSelector{}, Exclusive: v1alpha1.CorePoolSpec{Cores: 8}, Shared: v1alpha1.CorePoolSpec{Cores: 4}, Storage: v1alpha1.CorePoolSpec{Cores: 8},
	}}
}

// storageNode is a host as its agent, its keeper and the operator would have left it.
func storageNode(host, disks int) (*v1alpha1.StorageNode, error) {
	topology := &v1alpha1.Topology{NUMANodes: []v1alpha1.NUMANode{{ID: 0, Distances: []int32{10, 21}}, {ID: 1, Distances: []int32{21, 10}}}}
	for id := range int32(coresEach) {
		socket := id / (coresEach / 2)
		topology.Cores = append(topology.Cores, v1alpha1.Core{ID: id, Socket: socket, NUMANode: &socket, CPUs: []int32{id, id + coresEach}})
	}
	pools, _, err := layout.Assign(coreLayout().Spec, nil, *topology)
	cores := &v1alpha1.CoreAssignment{Layout: coreLayout().Name, Pools: pools, CephNamespaces: []string{rookNamespace}}
	node := &v1alpha1.StorageNode{ObjectMeta: named("", hostName(host)), Spec: v1alpha1.StorageNodeSpec{Cores: cores}, Status: v1alpha1.StorageNodeStatus{
		Topology: topology, ObservedAt: new(metav1.Now()),
		Cores: &v1alpha1.NodeCores{Observed: keeper.Digest(cores), State: v1alpha1.CoresInForce, InForce: cores},
	}}
	for slot := range disks {
		node.Status.Disks = append(node.Status.Disks, *disk(host, slot))
	}
	for slot := range osdsEach {
		makeOSD(node, slot, host*osdsEach+slot)
	}
	return node, err
}

func makeOSD(node *v1alpha1.StorageNode, slot, id int) {
	d, uuid, name := &node.Status.Disks[slot], rookpods.OSDUUID(id), fmt.Sprint("osd.", id)
	d.Model, d.Unavailable = osdModel, []string{"in use by " + name}
	d.Signatures = []v1alpha1.Signature{{Type: "ceph_bluestore", UUID: uuid}}
	d.OSDs = []v1alpha1.OSDVolume{{ID: new(int32(id)), UUID: uuid, ClusterFSID: rookpods.OSDUUID(0), Role: v1alpha1.RoleData}}
	node.Spec.Claims = append(node.Spec.Claims, v1alpha1.Claim{DiskID: d.ID, Kind: v1alpha1.ClaimDriveGroup, Name: "bulk", Role: v1alpha1.RoleData})
	node.Status.Cores.Daemons = append(node.Status.Cores.Daemons, v1alpha1.PinnedDaemon{
		ContainerName: v1alpha1.ContainerName{Namespace: rookNamespace, Pod: fmt.Sprintf("rook-ceph-osd-%d-6d5f7c9b8-x7k2p", id), Container: "osd"},
		Name:          name, Disks: []string{d.Name}, NUMANode: d.NUMANode, CPUs: "16-19,48-51", Local: true,
	})
}
