package osd

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// die leaves a disk in its bay, with the labels that the agent last read.
func (w *world) die(name string) {
	w.disk(name).Unavailable = []string{"cannot be read: input/output error"}
	w.publish()
	w.round()
}

func (w *world) snapshot(ids ...int32) *Snapshot {
	snapshot, err := Observe(w.Context(), w.kube, client.New(w.ceph), w.cluster(), ids...)
	w.must(err)
	return snapshot
}

func TestADeadDBDiskInItsBayIsTheOneToPull(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0)
	w.die("nvme0n1")
	w.ask(spec{Action: replace, Zap: true})
	w.says(w.until(0, ReasonSwapDisk), "pull /dev/nvme0n1")
	w.pull("nvme0n1")
	w.plug("nvme1n1").Rotational = false
	w.publish()
	w.until(0, ReasonReplaced)
	w.expect("osd.0 [in new up] weight 6401", "disk sda [Data0] DriveGroup", "disk nvme1n1 [DB0] DriveGroup", "absent id-nvme0n1 Held", "selected sda map[deviceClass:hdd]")
}

func TestALeftoverDBKeepsTheIDUntilItIsWiped(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0, w.addOSD("sdc"))
	w.die("sda")
	w.ask(spec{Action: replace, Zap: true})
	w.until(0, ReasonSwapDisk)
	if !Reuses(w.removal(0), w.disk("nvme0n1").OSDs[0]) || len(ranAs[nodetask.Wipe](w)) > 0 {
		t.Fatal("a replacement keeps its DB, and wipes no dead disk")
	}
	w.ask(spec{Action: remove})
	if message := w.until(0, ReasonIDReserved); !strings.Contains(message, "DB volume on /dev/nvme0n1") || strings.Contains(message, "pulled") {
		t.Errorf("the neighbour's DB disk must not be pulled: %s", message)
	}
	w.ask(spec{Action: remove, Zap: true})
	w.until(0, ReasonRemoved)
	w.expect("osd.4 [in up] weight 6401", "disk sda [Data0] Held", "disk sdc [Data4] DriveGroup", "disk nvme0n1 [DB4] ", "selected sdc map[deviceClass:hdd]")
}

func TestZapMayComeAfterTheNewDiskIsReady(t *testing.T) {
	w := newWorld(t, 3)
	w.plug("sdb")
	w.ask(spec{Action: replace, With: "sdb"})
	w.says(w.until(0, ReasonSwapDisk), "the new disk is ready")
	w.ask(spec{Action: replace, With: "sdb", Zap: true})
	w.until(0, ReasonReplaced)
	w.expect(append(replaced, "disk sda [] Held")...)
	if w.snapshot(0).Repeated(0, replace, w.clock) == nil || w.snapshot(0).Repeated(0, replace, w.clock.Add(25*time.Hour)) != nil {
		t.Error("the same command counts as a repeat for a day")
	}
}

func TestDeletingSeesAPreparedOSDThrough(t *testing.T) {
	w := newWorld(t, 3)
	w.plug("sdb")
	w.ask(spec{Action: replace, With: "sdb"})
	w.until(0, ReasonSwapDisk)
	w.must(w.kube.Delete(t.Context(), w.removal(0)))
	w.round()
	w.pull("sda")
	w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
	w.expect(replaced...)
}

func TestDeletingGivesUpOnANewOSDThatNeverStarts(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: replace})
	w.swap(0, "sda", "sdb")
	w.rookStaysAway = true
	w.until(0, ReasonWaitOnRook)
	w.must(w.kube.Delete(t.Context(), w.removal(0)))
	w.clock = w.clock.Add(rookPatience + time.Minute)
	w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
	if left := w.leftovers(); len(left) > 0 || w.deployment(0) != nil {
		t.Errorf("left %v, or the old Deployment", left)
	}
}

func TestADiskThatAnswersAgainIsStillWiped(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0)
	w.die("sda")
	w.ask(spec{Action: replace, Zap: true, WithDB: "nvme1n1"})
	w.until(0, ReasonSwapDisk)
	w.disk("sda").Unavailable = nil
	w.publish()
	w.ask(spec{Action: remove, Zap: true})
	w.until(0, ReasonRemoved)
	w.expect("disk sda [] Held", "disk nvme0n1 [] Held")
}

func TestDeletingUnderAnotherClusterLeavesNothingBehind(t *testing.T) {
	w := newWorld(t, 3)
	w.useAllDevices()
	w.ask(spec{Action: replace})
	w.until(0, ReasonDraining)
	cluster := w.cluster()
	cluster.Object["status"] = map[string]any{"ceph": map[string]any{"fsid": newUUID(9)}}
	w.must(w.kube.Status().Update(t.Context(), cluster.Unstructured))
	told := len(w.ceph.changes)
	w.must(w.kube.Delete(t.Context(), w.removal(0)))
	w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
	if left := w.leftovers(); len(left) > 0 || len(w.ceph.changes) != told {
		t.Errorf("left %v, and told the other cluster %v", left, w.ceph.changes[told:])
	}
}

func TestNothingIsWipedUnderARunningPrepareJob(t *testing.T) {
	w := newWorld(t, 3)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: "prepare", Labels: map[string]string{"app": rook.PrepareApp}},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: w.deployment(0).Spec.Template.Spec}},
	}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	w.must(w.kube.Create(t.Context(), job))
	w.ask(spec{Action: remove, Zap: true})
	if w.until(0, ReasonWaitOnRook); len(ranAs[nodetask.Wipe](w)) > 0 {
		t.Fatal("it was wiped")
	}
	job.Status.Succeeded = 1
	w.must(w.kube.Status().Update(t.Context(), job))
	w.until(0, ReasonRemoved)
}

func TestTwoForcedOSDsAreAskedAboutTogether(t *testing.T) {
	w := newWorld(t, 3)
	second := w.addOSD("sdb")
	w.ceph.oneAtATime, w.ceph.unfound = true, 1
	w.ask(spec{Action: remove, Force: true})
	w.ask(spec{OSDID: second, Action: remove, Force: true})
	w.says(w.until(second, ReasonNotSafe), "cannot be stopped")
	if !w.ceph.osds[second].Up {
		t.Error("both were stopped")
	}
}

func TestWhatCannotBeFinishedIsRefusedAtTheStart(t *testing.T) {
	w := newWorld(t, 3)
	second := w.addOSD("sdc")
	w.plug("sdb")
	for phrase, c := range map[string]struct {
		with   string
		both   bool
		change func(disks []v1alpha1.Disk, metadata *client.Metadata)
	}{
		"claimed by DriveGroup": {with: "sdc"},
		"do not share a disk":   {with: "sdb", both: true},
		"the partition sda2":    {change: func(disks []v1alpha1.Disk, _ *client.Metadata) { disks[0].OSDs[0].Partition = "sda2" }},
		"is up, yet its DB disk": {change: func(disks []v1alpha1.Disk, _ *client.Metadata) {
			disks[2].OSDs, disks[2].Unavailable = []v1alpha1.OSDVolume{{UUID: newUUID(0), Role: v1alpha1.RoleDB}}, []string{"cannot be read"}
		}},
		"RAID or multipath":                    {change: func(_ []v1alpha1.Disk, m *client.Metadata) { m.DBDevices = "md0" }},
		"on something other than a plain disk": {change: func(_ []v1alpha1.Disk, m *client.Metadata) { m.DBDevices = "sdx,sdy" }},
		"its disk was pulled":                  {change: func(disks []v1alpha1.Disk, _ *client.Metadata) { disks[0] = v1alpha1.Disk{Name: "sdz"} }},
		"no logical volume": {change: func(disks []v1alpha1.Disk, _ *client.Metadata) {
			disks[2].OSDs = []v1alpha1.OSDVolume{{UUID: newUUID(0), Role: v1alpha1.RoleDB, Partition: "sdb1"}}
		}},
	} {
		snapshot, specs := w.snapshot(0, second), removalsOf(0, second)
		if c.change != nil {
			c.change(snapshot.Subjects[0].Disks.Status.Disks, &snapshot.Metadata[0])
		}
		for i := range specs {
			specs[i].Action, specs[i].With = replace, c.with
		}
		if refusal := Preflight(snapshot, specs[:1+bit(c.both)]...)[0].Refusal; refusal == nil || !strings.Contains(refusal.Message, phrase) {
			t.Errorf("got %+v, want %q", refusal, phrase)
		}
	}
}

func TestANewDiskMayBeNamedWithItsHost(t *testing.T) {
	node := &v1alpha1.StorageNode{Status: v1alpha1.StorageNodeStatus{Disks: []v1alpha1.Disk{{Name: "sdb", ID: "loop:/b"}}}}
	node.Name = "a"
	snapshot := &Snapshot{Subjects: map[int32]Subject{0: {Disks: node}}}
	for name, want := range map[string]string{"a:/dev/sdb": "loop:/b", "a:loop:/b": "loop:/b", "loop:/b": "loop:/b", "a:/dev/sdc": "/dev/sdc", "b:/dev/sdb": ""} {
		asked := spec{With: name, WithDB: name}
		if err := snapshot.ResolveDisks(&asked, []string{"a", "b"}); (err != nil) != (want == "") || err == nil && (asked.With != want || asked.WithDB != want) {
			t.Errorf("%s gives %+v, %v", name, asked, err)
		}
	}
}

func TestAVanishedDiskIsKnownByCephsSerialAndNotByItsName(t *testing.T) {
	ceph := cephOf(2, 10, "a", "a", "b", "c")
	for id := range int32(2) {
		ceph.osds[id].Up, ceph.osds[id].device = false, "sdc"
	}
	snapshot := ceph.snapshot()
	snapshot.Metadata[0].DeviceIDs, snapshot.Metadata[1].DeviceIDs = "sdc=ACME_X1_ZC11", "sdc=ACME_X1_ZC22"
	volume := Preflight(snapshot, removalsOf(0)...)[0].OSD.Volumes[0]
	if got := DescribeDisk(volume); got != "the disk that was /dev/sdc (serial ZC11, dead or gone)" || len(volume.Neighbours) > 0 {
		t.Errorf("got %q, shared with %v", got, volume.Neighbours)
	}
}

func TestMaintenanceClearsItsFlagFromAReplacedOSD(t *testing.T) {
	w := newWorld(t, 3)
	byHand := w.addOSD("sdc")
	w.ceph.osds[byHand].noOut = true
	maintenance := Maintenance{Kube: w.kube, Ceph: client.New(w.ceph), ClusterNamespace: w.name, Host: w.name}
	for range 2 {
		_, err := maintenance.Enter(t.Context())
		w.must(err)
	}
	w.ask(spec{Action: replace})
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonReplaced)
	cleared, was, err := maintenance.Exit(t.Context())
	w.must(err)
	if !was || !slices.Equal(cleared, []int32{0}) || w.ceph.osds[0].noOut || !w.ceph.osds[byHand].noOut || len(w.node().Annotations) > 0 {
		t.Errorf("cleared %v, and left %v", cleared, w.node().Annotations)
	}
}

func TestAnOSDThatCephTakesForEmptyRunsOnUntilItsPGsHaveRecovered(t *testing.T) {
	w := newWorld(t, 3)
	w.ceph.osds[0].PGs, w.ceph.pgState = 0, "active+recovering+degraded"
	w.ask(spec{Action: replace})
	w.until(0, ReasonDraining)
	for range 5 {
		w.round()
	}
	if step := w.removal(0).Status.Step; step != v1alpha1.StepDraining || !w.ceph.osds[0].Up {
		t.Fatalf("the removal is at %s, and the OSD is up: %t", step, w.ceph.osds[0].Up)
	}
	w.ceph.pgState = ""
	w.untilTrue(0, "the destroy", func() bool { return w.ceph.osds[0].Freed })
}
