//go:build browser

package browser

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rookpods"
)

const coresPerSocket = 16

// machine is a made-up host of two sockets.
type machine struct {
	node *corev1.Node
	*v1alpha1.StorageNode
	// osds are the ids of the OSDs on its disks.
	osds []int32
}

// newMachine has spinning disks, half of them on each NUMA node.
func newMachine(name string, number, disks int) *machine {
	m := &machine{node: rookpods.Node(name), StorageNode: &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: name}}}
	m.node.Status.Addresses[0].Address = fmt.Sprintf("192.0.2.%d", 10+number%240)
	m.Status.Topology = &v1alpha1.Topology{NUMANodes: []v1alpha1.NUMANode{{ID: 0}, {ID: 1}}}
	for id := range int32(2 * coresPerSocket) {
		core := v1alpha1.Core{ID: id, Socket: id / coresPerSocket, NUMANode: new(id / coresPerSocket), CPUs: []int32{id, id + 2*coresPerSocket}}
		m.Status.Topology.Cores = append(m.Status.Topology.Cores, core)
	}
	for i := range disks {
		disk := rookpods.AddDisk(m.StorageNode)
		disk.Model, disk.SizeBytes, disk.Serial, disk.Slot = "SPIN16", 16_000_900_661_248, fmt.Sprintf("ZL%03dK%02d", number, i), fmt.Sprint("Slot ", i)
		disk.ID = fmt.Sprintf("naa.5000c500%04x%04x", number, i)
		disk.NUMANode, disk.Health = new(int32(2*i/disks)), &v1alpha1.DiskHealth{State: v1alpha1.DiskGood}
	}
	return m
}

// makeOSD puts an OSD's data on a disk.
func (m *machine) makeOSD(disk int, id int32) {
	m.osds = append(m.osds, id)
	addVolume(&m.Status.Disks[disk], id, v1alpha1.RoleData)
}

func addVolume(disk *v1alpha1.Disk, id int32, role v1alpha1.DiskRole) {
	disk.OSDs = append(disk.OSDs, v1alpha1.OSDVolume{ID: &id, UUID: rookpods.OSDUUID(int(id)), Role: role})
	disk.Unavailable = []string{"is used by an OSD"}
}

// addFlash adds an NVMe drive.
func (m *machine) addFlash(number int, node int32) *v1alpha1.Disk {
	disk := rookpods.AddDisk(m.StorageNode)
	disk.Name, disk.Model, disk.Transport, disk.Rotational = fmt.Sprintf("nvme%dn1", number), "FLASH2", "nvme", false
	disk.ID, disk.Links = "ACME_FLASH2_"+disk.Serial, []string{"/dev/disk/by-id/nvme-" + disk.Serial}
	disk.SizeBytes, disk.NUMANode = 1_920_383_410_176, &node
	disk.Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskGood, WearPercent: new(int32(12))}
	return disk
}

// addDBs gives each NUMA node a drive with the DBs of its OSDs.
func (m *machine) addDBs() {
	for node := range int32(2) {
		flash := m.addFlash(int(node), node)
		for _, disk := range m.Status.Disks {
			if disk.Rotational && *disk.NUMANode == node && len(disk.OSDs) > 0 {
				addVolume(flash, *disk.OSDs[0].ID, v1alpha1.RoleDB)
			}
		}
	}
}

// layOutCores divides both sockets alike, pins each OSD beside its disk, and gives a pod two exclusive cores.
func (m *machine) layOutCores() {
	assignment := &v1alpha1.CoreAssignment{Layout: "storage"}
	for _, span := range []struct {
		pool     v1alpha1.CorePoolName
		from, to int32
	}{{v1alpha1.CorePoolInfra, 0, 2}, {v1alpha1.CorePoolStorage, 2, 8}, {v1alpha1.CorePoolExclusive, 8, 12}, {v1alpha1.CorePoolShared, 12, 16}} {
		pool := v1alpha1.CorePool{Name: span.pool}
		for _, core := range m.Status.Topology.Cores {
			if at := core.ID % coresPerSocket; at >= span.from && at < span.to {
				pool.Cores = append(pool.Cores, v1alpha1.PoolCore{CPUs: fmt.Sprintf("%d,%d", core.CPUs[0], core.CPUs[1]), Socket: core.Socket, NUMANode: core.NUMANode})
			}
		}
		assignment.Pools = append(assignment.Pools, pool)
	}
	kept := &v1alpha1.NodeCores{State: v1alpha1.CoresInForce, InForce: assignment, Holders: []v1alpha1.CoreHolder{{
		ContainerName: v1alpha1.ContainerName{Namespace: "shop", Pod: "postgres-0", Container: "db"}, Pool: v1alpha1.CorePoolExclusive, CPUs: "8-9,40-41",
	}}}
	for _, disk := range m.Status.Disks {
		if disk.Rotational && len(disk.OSDs) > 0 {
			name := fmt.Sprint("osd.", *disk.OSDs[0].ID)
			kept.Daemons = append(kept.Daemons, v1alpha1.PinnedDaemon{
				ContainerName: v1alpha1.ContainerName{Namespace: namespace, Pod: name, Container: "osd"},
				Name:          name, Disks: []string{disk.Name}, NUMANode: disk.NUMANode, Local: true, CPUs: []string{"2-7,34-39", "18-23,50-55"}[*disk.NUMANode],
			})
		}
	}
	m.Status.Cores = kept
}
