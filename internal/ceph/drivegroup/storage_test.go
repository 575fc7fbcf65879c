package drivegroup_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/shared"
)

func TestNothingIsPrunedOrLost(t *testing.T) {
	const before = `
useAllDevices: true
flappingRestartIntervalHours: 3
nodes:
- {name: n1, resources: {limits: {memory: 8Gi}}, config: {initialWeight: "0"}, devices: [{fullpath: /dev/theirs, config: {x: "y"}}]}`
	const after = `
useAllDevices: true
flappingRestartIntervalHours: 3
nodes:
- name: n1
  resources: {limits: {memory: 8Gi}}
  config: {initialWeight: "0"}
  devices: [{fullpath: /dev/theirs, config: {x: "y"}}, {name: /dev/disk/by-id/a}]
- name: n2
  useAllDevices: false
  config: {encryptedDevice: "true"}
  devices:
  - name: /dev/disk/by-id/b
    config: {deviceClass: cold, osdsPerDevice: "2", metadataDevice: /dev/disk/by-id/fast, databaseSizeMB: "65536"}`
	for _, version := range []rookcrds.Version{rookcrds.V118, rookcrds.V120} {
		t.Run(string(version), func(t *testing.T) {
			shared.Path(t, version.File())
			s := server
			if version != rookcrds.V118 {
				s = apiserver.New(t, apiserver.Options{Stowage: true, Rook: version})
			}
			b := newBedOn(t, s, before)
			b.addHost("n1", hdd("sdb", "a"))
			b.addHost("n2", hdd("sdb", "b"), ssd("sdc", "fast"))
			b.apply("service_id: plain, placement: {hosts: [n1]}, data_devices: {all: true}")
			b.apply(spinning + ", placement: {hosts: [n2]}, db_devices: {rotational: 0}, block_db_size: 64G, encrypted: true, osds_per_device: 2, crush_device_class: cold")
			b.settle()
			got, _, err := unstructured.NestedFieldNoCopy(b.cluster().Object, "spec", "storage")
			b.must(err)
			want := b.yaml(after)
			want["flappingRestartIntervalHours"] = int64(3)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("spec.storage (-want +got):\n%s", diff)
			}
		})
	}
}

func TestGitOpsGetsAPatch(t *testing.T) {
	b := newBed(t, "nodes: [{name: other, devices: [{name: theirs}]}]")
	b.editCluster(func(c *unstructured.Unstructured) {
		c.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": "rook:x"})
	})
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "theirs")
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "Argo CD application rook owns spec.storage")
	b.now = b.now.Add(time.Hour)
	b.process.KillAfter(0)
	if b.pass(); b.process.Writes() > 0 {
		t.Error("the controller writes while it waits for the patch")
	}
	b.applyPatch("bulk")
	b.prepare()
	b.settle()
	b.expect("listed", b.listed(), "a", "theirs")
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "1 of 1")
	if patch := b.group("bulk").Status.Patch; patch != "" {
		t.Errorf("the patch stays:\n%s", patch)
	}
}

func TestAWriterThatRevertsUsIsNotFought(t *testing.T) {
	for _, rookWasQuicker := range []bool{false, true} {
		t.Run(fmt.Sprint(rookWasQuicker), func(t *testing.T) {
			b := newBed(t, "{}")
			b.addHost("n1", hdd("sdb", "a"))
			b.apply(spinning)
			b.settle()
			if rookWasQuicker {
				b.prepare()
			}
			b.setStorage("{}")
			b.settle()
			b.expect("listed", b.listed())
			b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "status.patch")
			b.applyPatch("bulk")
			b.prepare()
			b.settle()
			b.expect("listed", b.listed(), "a")
			b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "1 of 1")
		})
	}
}

func TestUseAllNodesIsRefusedWithTheExplicitList(t *testing.T) {
	b := newBed(t, "{useAllNodes: true, useAllDevices: true, nodes: [{name: ignored}]}")
	b.addHost("n1", withOSD(hdd("sdb", "old"), "u"), hdd("sdc", "a"), ssd("sdd", "fast"))
	b.addHost("n2", ssd("sdb", "spare"))
	b.apply(spinning)
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupRookSelects, "useAllNodes")
	b.expect("claims", b.claims())
	b.applyPatch("bulk")
	b.settle()
	b.prepare()
	b.expect("listed", b.listed(), "a", "old", "stowage-no-device")
	if b.nextOSD != 1 {
		t.Errorf("Rook made %d OSDs, want 1", b.nextOSD)
	}
}
