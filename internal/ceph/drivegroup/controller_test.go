package drivegroup_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const spinning = "service_id: bulk, data_devices: {rotational: 1}"

func TestAGroupStaysInForce(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), ssd("sdc", "fast"))
	b.addHost("n2", hdd("sdb", "b"))
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "a", "b")
	if generation := b.cluster().GetGeneration(); generation != 2 {
		t.Errorf("the CephCluster was written %d times, want once", generation-1)
	}
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "0 of 2 OSDs running")
	b.prepare()
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "2 of 2")

	b.plug("n2", hdd("sdc", "c"))
	b.addHost("n3", hdd("sdb", "d"))
	b.settle()
	b.expect("listed", b.listed(), "a", "b", "c", "d")

	b.apply(spinning + ", unmanaged: true")
	b.plug("n1", hdd("sdd", "e"))
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupPaused, "2 of 4")
	b.must(b.c.Delete(t.Context(), b.group("bulk")))
	b.settle()
	b.expect("listed after the deletion", b.listed(), "a", "b", "c", "d")
}

func TestAnOSDStaysInItsGroupWhileItsDiskIsMissing(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"))
	b.apply(spinning)
	b.settle()
	b.prepare()
	b.settle()
	before := b.group("bulk").Status.Hosts[0].OSDs

	b.report("n1", func(n *v1alpha1.StorageNode) { n.Status.Disks = n.Status.Disks[1:] })
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "disk a is missing")
	if after := b.group("bulk").Status.Hosts[0].OSDs; len(before) != 2 || !slices.Equal(before, after) {
		t.Errorf("the group had the OSDs %v, and has %v without a disk", before, after)
	}
}

func TestNothingIsHandedOverWithoutAFreshLook(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"), hdd("sdd", "c"))
	b.apply(spinning)
	b.pass()
	b.pass()
	b.expect("claims", b.claims(), "a:bulk", "b:bulk", "c:bulk")
	b.expect("listed before the look", b.listed())
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingAgent, "n1")

	// The look finds that one disk has got a file system, and another has been swapped.
	b.report("n1", func(n *v1alpha1.StorageNode) {
		n.Status.Disks[0].Unavailable = []string{"has an ext4 file system"}
		n.Status.Disks[1] = hdd("sdc", "swapped")
	})
	b.answer()
	b.pass()
	b.expect("listed after a look that differed", b.listed())
	b.expect("claims", b.claims(), "c:bulk", "swapped:bulk")

	b.answer()
	b.now = b.now.Add(time.Hour)
	b.pass()
	b.expect("listed after a look that grew old", b.listed())
	b.answer()
	b.restart()
	b.pass()
	b.expect("listed after a restart", b.listed())
	b.answer()
	b.pass()
	b.expect("listed", b.listed(), "c", "swapped")
}

func TestASilentAgentHoldsUpOnlyItsHost(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.addHost("n2", hdd("sdb", "b"))
	b.apply(spinning)
	b.pass()
	b.answer("n2")
	b.now = b.now.Add(15 * time.Second)
	b.pass()
	b.expect("listed", b.listed(), "b")
}

func TestADeletedGroupKeepsOnlyWhatRookHas(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"), hdd("sdd", "c"))
	b.apply("service_id: bulk, data_devices: {all: true, limit: 1}")
	b.settle()
	b.apply("service_id: bulk, data_devices: {all: true}")
	b.pass()
	b.must(b.c.Delete(t.Context(), b.group("bulk")))
	b.settle()
	b.expect("claims", b.claims(), "a:bulk")
	b.apply("service_id: bulk, data_devices: {all: true, limit: 1}")
	b.settle()
	b.expect("listed", b.listed(), "a")
}

func TestOncePausesWhenDone(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	g := group(t, b.namespace, spinning)
	g.Spec.Once = true
	b.must(b.c.Create(t.Context(), g))
	b.settle()
	b.prepare()
	b.settle()
	b.plug("n1", hdd("sdc", "b"))
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupPaused, "1 of 1")
}

func TestTwoClustersInOneNamespaceStallItsGroups(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	second := rook.KindCluster.New(b.namespace, "second")
	second.Object["spec"] = map[string]any{}
	b.must(b.c.Create(t.Context(), second))
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupNoCluster, "more than one CephCluster")
	b.expect("claims", b.claims())
	b.must(b.c.Delete(t.Context(), second))
	b.settle()
	b.expect("listed", b.listed(), "a")
}

func TestANewDiskWaitsForItsStableName(t *testing.T) {
	b := newBed(t, "{}")
	old, plugged, loop := hdd("sdb", "a"), hdd("sdc", "b"), hdd("loop0", "c")
	old.Transport, plugged.Transport, loop.Transport = "sas", "sas", "loop"
	plugged.Links, loop.Links = nil, nil
	b.addHost("n1", old, plugged, loop)
	b.apply(spinning)
	b.settle()
	b.expect("listed before udev is done", b.listed(), "/dev/loop0", "a")
	b.report("n1", func(n *v1alpha1.StorageNode) { n.Status.Disks[1].Links = []string{byID + "b"} })
	b.settle()
	b.expect("listed", b.listed(), "/dev/loop0", "a", "b")
}

func TestAKernelNameThatHasLostItsDiskIsCalledOut(t *testing.T) {
	b := newBed(t, "{}")
	loop := hdd("loop0", "a")
	loop.Links = nil
	b.addHost("n1", loop)
	b.apply(spinning)
	b.settle()
	b.prepare()
	expectCalm := func() {
		t.Helper()
		b.settle()
		if outcome, _ := reconcile.Read(b.group("bulk").Status.Conditions, 1); outcome.Message != "1 of 1 OSDs running" {
			t.Fatalf("got %+v", outcome)
		}
	}
	expectCalm()

	const warning = "on n1 the CephCluster lists /dev/loop0, where"
	b.report("n1", func(n *v1alpha1.StorageNode) { n.Status.Disks[0].Name = "loop7" })
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, warning)
	b.expect("listed", b.listed(), "/dev/loop0")
	b.applyPatch("bulk")
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, warning)
	b.setStorage("nodes: [{name: n1, devices: [{name: /dev/loop7}]}]")
	expectCalm()
}
