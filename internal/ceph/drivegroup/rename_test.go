package drivegroup_test

import (
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestTheClusterFollowsADiskToItsNewKernelName(t *testing.T) {
	b := newBed(t, "{}")
	disk, spare := hdd("sdb", "a"), ssd("sdc", "spare")
	disk.Links, spare.Links = nil, nil
	b.addHost("n1", disk, spare)
	b.apply(spinning)
	b.settle()
	b.prepare()
	b.setStorage("{nodes: [{name: n1, devices: [{name: /dev/sdb, config: {deviceClass: big}}]}]}")
	b.settle()

	b.report("n1", func(node *v1alpha1.StorageNode) {
		disks := node.Status.Disks
		disks[0].Name, disks[1].Name = disks[1].Name, disks[0].Name
	})
	b.settle()
	devices := b.storage().Nodes[0].Devices
	if len(devices) != 1 || devices[0].Name != "/dev/sdc" || devices[0].Config["deviceClass"] != "big" {
		t.Errorf("the blank disk is now sdb, and the cluster lists %+v", devices)
	}
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "1 of 1")

	// Someone takes the disk out, and names two others.
	b.setStorage("{nodes: [{name: n1, devices: [{name: sdb}, {name: sdz}]}]}")
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "have gone from spec.storage")
}
