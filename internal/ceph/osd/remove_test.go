package osd

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func TestRemoveWithZapLeavesAHeldBlankDisk(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: remove, Zap: true})
	w.until(0, ReasonRemoved)
	w.expect("disk sda [] Held")
}

func TestAnUnwipedDiskDoesNotComeBack(t *testing.T) {
	reserved := func(t *testing.T) *world {
		w := newWorld(t, 3)
		w.ask(spec{Action: remove})
		w.until(0, ReasonIDReserved)
		w.process.KillAfter(0)
		w.round()
		w.expect("osd.0 [destroyed] weight 0", `deployment 0 replicas 0 fence "true" map[]`, "disk sda [Data0] Held")
		if w.process.Writes() > 0 {
			t.Errorf("waiting made %d writes", w.process.Writes())
		}
		return w
	}
	t.Run("wiped later", func(t *testing.T) {
		w := reserved(t)
		w.ask(spec{Action: remove, Zap: true})
		w.until(0, ReasonRemoved)
		w.expect("disk sda [] Held")
	})
	t.Run("pulled and put back", func(t *testing.T) {
		w := reserved(t)
		old := *w.disk("sda")
		w.pull("sda")
		w.until(0, ReasonRemoved)
		w.expect("absent id-sda Held")
		w.disks = append(w.disks, old)
		w.publish()
		w.until(0, ReasonCameBack)
		w.expect(`deployment 0 replicas 0 fence "true" map[]`, "disk sda [Data0] Held")
	})
}

func TestADiskThatStaysSelectedIsNotWiped(t *testing.T) {
	for want, keep := range map[string]func(*world){
		"useAllDevices selects it": (*world).useAllDevices,
		"deviceFilter": func(w *world) {
			w.setInSpec([]any{map[string]any{"name": w.name, "deviceFilter": "^sd"}}, "storage", "nodes")
		},
		"Flux": func(w *world) {
			w.editCluster(func(c rook.Cluster) error {
				c.SetLabels(map[string]string{"kustomize.toolkit.fluxcd.io/name": "storage"})
				return nil
			})
		},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, 3)
			keep(w)
			w.ask(spec{Action: remove, Zap: true})
			w.says(w.until(0, ReasonStillSelected), want)
			if len(ranAs[nodetask.Wipe](w)) > 0 {
				t.Fatal("it was wiped")
			}
			w.setInSpec(map[string]any{"useAllNodes": false, "useAllDevices": false}, "storage")
			w.until(0, ReasonRemoved)
			w.expect("disk sda [] Held")
		})
	}
}

func TestRemovingOneOSDOfADiskLeavesTheOther(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0, w.addOSD("sda"))
	w.ask(spec{Action: remove, Zap: true})
	w.until(0, ReasonRemoved)
	w.expect("osd.4 [in up] weight 6401", "disk sda [Data4] DriveGroup", "disk nvme0n1 [DB4] ", "selected sda map[deviceClass:hdd]")
}

func TestAnOSDOnALostHost(t *testing.T) {
	w := newWorld(t, 3)
	w.useLVM()
	w.setReady(corev1.ConditionUnknown)
	w.ask(spec{Action: remove, Zap: true})
	w.says(w.until(0, ReasonHostDown), "delete its Node")
	w.must(w.kube.Delete(t.Context(), w.node()))
	w.until(0, ReasonRemoved)
	w.says(strings.Join(w.removal(0).Status.Notes, "\n"), "nothing was wiped")
	w.expect("disk sda [Data0] Held")
}

// putOnClaim has the Deployment of osd.0 mount a claim of a device set.
func (w *world) putOnClaim() *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: "set-data-0", Labels: map[string]string{deviceSetLabel: "set-data-0"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Ti")}},
		},
	}
	w.must(w.kube.Create(w.Context(), claim))
	w.editDeployment(0, func(d *appsv1.Deployment) {
		d.Labels[pvcLabel] = claim.Name
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		d.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	})
	w.rookStaysAway = true
	return claim
}

func TestAnOSDOnAClaim(t *testing.T) {
	for _, zap := range []bool{false, true} {
		w := newWorld(t, 3)
		claim := w.putOnClaim()
		w.ask(spec{Action: replace})
		w.says(w.until(0, ReasonUnsupported), "stowage osd rm 0")
		w.ask(spec{Action: remove, Zap: zap})
		w.until(0, ReasonRemoved)
		claim, err := get[corev1.PersistentVolumeClaim](t.Context(), w.kube, w.name, claim.Name)
		w.must(err)
		if deleted := claim == nil || claim.DeletionTimestamp != nil; deleted != zap || claim != nil && claim.Labels[deviceSetLabel] != "" {
			t.Errorf("with zap %v the claim is %+v", zap, claim)
		}
		if w.ceph.osds[0] != nil || w.deployment(0) != nil {
			t.Error("the OSD is still there")
		}
		w.forgetRemovals()
	}
}

func TestRemovalsQueueUnderTheCap(t *testing.T) {
	w := newWorld(t, 3)
	second := w.addOSD("sdb")
	w.ask(spec{Action: remove, Zap: true})
	w.ask(spec{OSDID: second, Action: remove, Zap: true, MaxParallel: 1})
	w.says(w.until(second, ReasonQueued), "at most 1")
	if w.ceph.osds[second].Weight == 0 {
		t.Fatal("it drains while queued")
	}
	w.until(second, ReasonRemoved)
	w.expect("disk sda [] Held", "disk sdb [] Held")
}

func TestStoppingPutsEverythingBack(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*world)
		want    spec
		at      string
	}{
		"a removal in mid-drain":     {func(*world) {}, spec{Action: remove}, ReasonDraining},
		"a replacement in mid-drain": {(*world).useAllDevices, spec{Action: replace}, ReasonDraining},
		"Rook's own flow":            {(*world).upgradeRook, spec{Action: replace}, ReasonDraining},
		"a stopped daemon":           {func(w *world) { w.ceph.unfound = 1 }, spec{Action: replace, Force: true}, ReasonNotSafe},
		"one that was out and fenced": {func(w *world) {
			w.ceph.osds[0].In, w.ceph.osds[0].PGs = false, 9
			w.editDeployment(0, func(d *appsv1.Deployment) { d.Labels[rook.FenceLabel] = "by-hand" })
		}, spec{Action: remove}, ReasonDraining},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 3)
			c.prepare(w)
			before := w.state()
			for _, deleted := range []bool{false, true} {
				w.ask(c.want)
				if w.until(0, c.at); slices.Equal(before, w.state()) {
					t.Fatal("nothing had changed")
				}
				if deleted {
					w.must(w.kube.Delete(t.Context(), w.removal(0)))
					w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
				} else {
					_, err := Stop(t.Context(), w.kube, w.removal(0))
					w.must(err)
					w.until(0, ReasonStopped)
				}
				w.expect(before...)
			}
		})
	}
}

func TestThereIsNoStopAfterTheDestroy(t *testing.T) {
	w := newWorld(t, 3)
	w.useAllDevices()
	w.ask(spec{Action: replace})
	w.until(0, ReasonSwapDisk)
	if _, err := Stop(t.Context(), w.kube, w.removal(0)); err == nil {
		t.Error("the stop was accepted")
	}
	w.must(w.kube.Delete(t.Context(), w.removal(0)))
	w.untilTrue(0, "its deletion", func() bool { return w.removal(0) == nil })
	w.expect("osd.0 [destroyed] weight 6401", `deployment 0 replicas 0 fence "true" map[]`, "disk sda [Data0] Held")
}

func TestASuspendedRemovalDoesNothing(t *testing.T) {
	w := newWorld(t, 3)
	before := w.state()
	w.ask(spec{Action: remove, Suspend: true})
	w.until(0, ReasonSuspended)
	w.expect(before...)
	if w.removal(0).Status.Step == v1alpha1.StepDraining {
		t.Error("it drains")
	}
}

func TestARemovalLeavesADiskToThePoolThatHasItNow(t *testing.T) {
	w := newWorld(t, 3)
	w.beginDrain()
	// The disk is wiped by hand in mid-drain, and becomes a brick.
	w.rookStaysAway = true
	w.disk("sda").OSDs, w.disk("sda").Unavailable = nil, []string{"has a file system"}
	w.publish()
	w.must(claim.Change(t.Context(), w.kube, w.name, func(node *v1alpha1.StorageNode) error {
		claim.Transfer(node, v1alpha1.Claim{DiskID: "id-sda", Kind: v1alpha1.ClaimStoragePool, Name: "shared"})
		return nil
	}))
	w.ceph.stuck = false
	w.until(0, ReasonRemoved)
	w.expect("disk sda [] StoragePool")
}
