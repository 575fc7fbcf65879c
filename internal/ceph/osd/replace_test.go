package osd

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// replaced is the host once osd.0 has moved to sdb.
var replaced = []string{"osd.0 [in new up] weight 6401", "disk sdb [Data0] DriveGroup", "selected sdb map[deviceClass:hdd]"}

func (w *world) swap(id int32, old, successor string) {
	w.Helper()
	w.until(id, ReasonSwapDisk)
	w.pull(old)
	w.plug(successor)
}

func TestReplaceKeepsTheIDAndSaysWhichDiskToPull(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: replace})
	w.untilTrue(0, "a lit disk", func() bool { return strings.Contains(w.outcome(0).Message, "light is on") })
	w.says(w.outcome(0).Message, "pull /dev/sda", "serial SN-sda", "slot bay-sda", w.name)
	w.says(strings.Join(w.leftovers(), ","), "light bay-sda", w.removal(0).Name)
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
	if diff := cmp.Diff([]string{"osd out 0", "osd destroy 0", "osd in 0"}, slices.DeleteFunc(w.ceph.changes, func(c string) bool { return c == "osd down 0" })); diff != "" {
		t.Errorf("Ceph was told (-want +got):\n%s", diff)
	}
	w.process.KillAfter(0)
	if w.round(); w.process.Writes() > 0 {
		t.Errorf("a finished removal made %d writes", w.process.Writes())
	}
}

func TestReplaceBeatsARookThatUsesAllDevices(t *testing.T) {
	w := newWorld(t, 3)
	w.useAllDevices()
	generation := w.cluster().GetGeneration()
	w.ask(spec{Action: replace})
	w.until(0, ReasonDraining)
	w.plug("sdb").SizeBytes *= 2 // long before it is needed, and with the old disk still in
	w.publish()
	w.untilTrue(0, "a prepared disk", func() bool { return strings.Contains(w.outcome(0).Message, "the new disk is ready") })
	w.pull("sda")
	w.until(0, ReasonReplaced)
	w.expect("osd.0 [in new up] weight 12802", "disk sdb [Data0] DriveGroup")
	if w.cluster().GetGeneration() != generation {
		t.Error("the CephCluster was changed")
	}
}

func TestADiskSwappedBeforeTheCommandMustBeNamed(t *testing.T) {
	w := newWorld(t, 3)
	w.pull("sda")
	w.plug("sdb")
	w.round()
	w.ask(spec{Action: replace})
	w.says(w.until(0, ReasonSwapDisk), "/dev/sdb is blank but was there before", "--with /dev/sdb")
	w.ask(spec{Action: replace, With: "/dev/sdb"})
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}

func TestOneDeadOSDOfThreeNeedsForce(t *testing.T) {
	w := newWorld(t, 2)
	w.pull("sda")
	w.round()
	w.ask(spec{Action: replace})
	w.says(w.until(0, ReasonCannotDrain), "pool data keeps 3 copies", "up and in", "--force")
	if len(w.ceph.changes) > 0 {
		t.Fatalf("a refused drain told Ceph %v", w.ceph.changes)
	}
	w.ceph.unfound = 1
	w.ask(spec{Action: replace, Force: true})
	w.says(w.until(0, ReasonNotSafe), "unfound")
	w.ceph.unfound, w.ceph.osds[1].Up = 0, false
	w.round()
	w.says(w.until(0, ReasonNotSafe), "1 current copies elsewhere")
	w.ceph.osds[1].Up = true
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}

func TestAnEncryptedOSDReusesItsDBAndLeavesItsNeighbour(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0, w.addOSD("sdc"))
	w.failing[nodetask.CloseEncrypted{}.Task()] = true
	w.ask(spec{Action: replace, Zap: true})
	w.says(w.until(0, ReasonTaskFailed), "the device is busy")
	if w.ceph.osds[0].Freed {
		t.Fatal("destroyed with its mappings open")
	}
	job := w.jobs()[0]
	pod := job.Spec.Template.Spec
	if pod.NodeSelector[corev1.LabelHostname] != w.hostname() || pod.PriorityClassName != "system-node-critical" || len(job.OwnerReferences) != 1 ||
		!slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.Key == "storage" }) {
		t.Errorf("the Job is not placed and owned like the OSD: %+v", job)
	}
	clear(w.failing)
	w.ask(spec{Action: replace, Zap: true})
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	w.expect(append(replaced, "osd.4 [in up] weight 6401", "absent id-sda Held", "disk nvme0n1 [DB0 DB4] ", "disk sdc [Data4] DriveGroup", "selected sdc map[deviceClass:hdd]")...)
	if got := ranAs[nodetask.CloseEncrypted](w)[0].VolumeUUIDs; !slices.Equal(got, []string{"lv-sda/0", "lv-nvme0n1/0"}) {
		t.Errorf("closed %v", got)
	}
	if wipe := ranAs[nodetask.Wipe](w)[0]; len(wipe.Disks) != 1 {
		t.Errorf("the DB disk was wiped: %+v", wipe)
	}
	if made := ranAs[nodetask.Prepare](w)[0]; !made.Encrypted || !made.LVM || made.DeviceClass != "hdd" || made.DB.Reuse.LogicalVolume != "nvme0n1/0" {
		t.Errorf("the new OSD is unlike the old: %+v", made)
	}
}

func TestOSDsOnOneDiskAreReplacedTogether(t *testing.T) {
	w := newWorld(t, 3)
	second := w.addOSD("sda")
	w.ceph.osds[0].bytes, w.ceph.osds[second].bytes = diskSize/2, diskSize/2
	w.useLVM()
	w.ask(spec{Action: replace})
	w.says(w.until(0, ReasonSharedDisk), "stowage osd replace 0 4")
	w.ask(spec{OSDID: second, Action: replace})
	w.until(second, ReasonSwapDisk)
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	w.until(second, ReasonReplaced)
	w.expect("osd.0 [in new up] weight 6401", "osd.4 [in new up] weight 6401", "disk sdb [Data0 Data4] DriveGroup", "selected sdb map[deviceClass:hdd]")
}

func TestADeadDBDiskRebuildsItsOSDsOnTheirOwnDisks(t *testing.T) {
	w := newWorld(t, 3)
	second := w.addOSD("sdc")
	w.addDB(0, second)
	w.pull("nvme0n1")
	w.round()
	w.ask(spec{Action: replace})
	w.until(0, ReasonNeedsZap)
	w.ask(spec{Action: replace, Zap: true})
	w.until(0, ReasonSharedDisk)
	w.ask(spec{OSDID: second, Action: replace, Zap: true})
	w.until(0, ReasonSwapDisk)
	w.plug("nvme1n1").Rotational = false
	w.publish()
	w.until(0, ReasonReplaced)
	w.until(second, ReasonReplaced)
	w.expect("osd.0 [in new up] weight 6401", "osd.4 [in new up] weight 6401",
		"disk sda [Data0] DriveGroup", "disk sdc [Data4] DriveGroup", "disk nvme1n1 [DB0 DB4] DriveGroup",
		"selected sda map[deviceClass:hdd]", "selected sdc map[deviceClass:hdd]")
}

func TestAFailedPrepareThatLostTheIDIsTriedAgainOnlyWhenAsked(t *testing.T) {
	w := newWorld(t, 3)
	w.failing[nodetask.Prepare{}.Task()] = true
	w.ask(spec{Action: replace})
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonTaskFailed)
	if left := strings.Join(w.leftovers(), ","); strings.Contains(left, "secret") || strings.Contains(left, "user") {
		t.Errorf("the bootstrap key outlasts the prepare: %s", left)
	}
	delete(w.ceph.osds, 0)
	clear(w.failing)
	w.round()
	w.until(0, ReasonTaskFailed)
	w.ask(spec{Action: replace})
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}

func TestAReplacementCanBecomeARemoval(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: replace})
	w.until(0, ReasonSwapDisk)
	w.pull("sda")
	w.ask(spec{Action: remove})
	w.until(0, ReasonRemoved)
	w.expect()
}

func (w *world) upgradeRook() {
	w.rookVersion = "v1.21.0"
	w.editDeployment(0, func(d *appsv1.Deployment) { d.Labels[rook.VersionLabel] = w.rookVersion })
}

func TestARookWithItsOwnFlowDrainsAndDestroys(t *testing.T) {
	w := newWorld(t, 3)
	w.upgradeRook()
	w.ask(spec{Action: replace})
	w.until(0, ReasonDraining)
	w.swap(0, "sda", "sdb")
	if len(w.ceph.changes) > 0 {
		t.Errorf("Rook's work was done for it: %v", w.ceph.changes)
	}
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}

func TestARookThatIgnoresTheRequestIsRelieved(t *testing.T) {
	w := newWorld(t, 3)
	w.upgradeRook()
	w.rookVersion = "deaf"
	w.ask(spec{Action: replace})
	w.until(0, ReasonWaitOnRook)
	w.clock = w.clock.Add(rookPatience + pollSlow)
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}

func TestAnOSDThatRooksFlowOwnsIsLeftAlone(t *testing.T) {
	w := newWorld(t, 3)
	w.editDeployment(0, func(d *appsv1.Deployment) {
		d.Annotations = map[string]string{rook.ReplaceRequested: "yes-really-replace-osd-0"}
	})
	before := w.state()
	w.ask(spec{Action: replace, Force: true})
	w.until(0, ReasonOwnedByRook)
	w.expect(before...)
	if step := w.removal(0).Status.Step; step != "" && step != v1alpha1.StepPreflight {
		t.Errorf("it reached %s", step)
	}
}
