package takeover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
)

const awaitsUser = "start your pods"

func TestAnAdoptionSurvivesADeathAfterEachWrite(t *testing.T) {
	w := withKadalu(t)
	before, pod := w.kadalu(), w.user()
	w.until("stop the pods that use the pool: " + w.name + "/app")
	if diff := cmp.Diff(before, w.kadalu()); diff != "" {
		t.Fatalf("something was changed under a running pod:\n%s", diff)
	}
	w.must(server.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	w.until(awaitsUser)

	var (
		pool  v1alpha1.StoragePool
		pv    corev1.PersistentVolume
		class storagev1.StorageClass
	)
	if w.get(w.name, &pool); pool.Spec.Bricks[1] != (v1alpha1.Brick{Node: "node-h1", Path: w.path(1)}) || len(pool.Annotations) > 0 {
		t.Errorf("the pool is %+v", pool)
	}
	if w.get(w.name, &pv); pv.Spec.CSI.VolumeHandle != w.name+"/pvc-1" || pv.Spec.ClaimRef.UID != "1" || w.volumes[0].Origin != "subvol/aa/bb/pvc-1" {
		t.Errorf("the volume is %+v, with the records %+v", pv.Spec, w.volumes)
	}
	if w.get(pool.ClassName(), &class); class.Provisioner != v1alpha1.PoolDriver || class.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" {
		t.Errorf("the class is %+v", class)
	}
	if w.visit(); w.process.Writes() > 0 {
		t.Error("the operation writes while it waits for its user")
	}

	w.op.Spec.Confirmed = true
	w.must(server.Client.Update(t.Context(), w.op))
	w.until("is Stowage's for good")
	var info corev1.ConfigMap
	var operator appsv1.Deployment
	if !w.get("kadalu-info", &info) || !w.get("operator", &operator) || len(info.Data) != 1 || *operator.Spec.Replicas != 1 || w.get(w.serverName(1), &appsv1.StatefulSet{}) {
		t.Errorf("Kadalu is left with %v, and %d operators", info.Data, *operator.Spec.Replicas)
	}
}

func TestGoingBackAfterAnyWriteRestoresKadalu(t *testing.T) {
	const most = 31
	for writes := 4; writes <= most; writes++ {
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			w := withKadalu(t)
			before := w.kadalu()
			for w.life = writes; w.life > 0 && !strings.Contains(w.visit(), awaitsUser); {
				w.life -= w.process.Writes()
			}
			if writes == most && !w.op.AwaitsConfirmation() {
				t.Fatalf("%d writes reach only %s", most, w.op.Status.Step)
			}
			// The longest way back is taken one write at a time.
			w.life = writes / most
			w.must(server.Client.Delete(t.Context(), w.op))
			w.until("gone")
			if diff := cmp.Diff(before, w.kadalu()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestGoingBackWaitsForPodsAndNewerVolumes(t *testing.T) {
	w := withKadalu(t)
	w.until(awaitsUser)
	pod, newer := w.user(), w.kadaluVolume(w.name+"-newer", "")
	newer.Spec.CSI.Driver, newer.Spec.CSI.VolumeHandle = v1alpha1.PoolDriver, w.name+"/newer"
	w.create(newer)
	w.must(server.Client.Delete(t.Context(), w.op))
	w.until("made since the adoption")
	w.must(server.Client.Delete(t.Context(), newer))
	w.must(server.Client.Patch(t.Context(), newer, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`))))
	w.until("stop the pods that use the pool")
	w.must(server.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	w.until("gone")
}

func TestAnUnsafeAdoptionChangesNothing(t *testing.T) {
	second := func(w *world) *brick.Finding { return w.storage[w.path(1)] }
	for reason, spoil := range map[string]func(*world){
		"it is empty":                    func(w *world) { *second(w) = brick.Finding{Blank: true} },
		"put the pool's own storage":     func(w *world) { second(w).VolumeID = uuid.NewString() },
		"which is no brick of its set":   func(w *world) { second(w).Blames = []string{w.name + "-replicate-0-client-0"} },
		"a heal could erase theirs":      func(w *world) { second(w).Names = 0 },
		"would be erased with it":        func(w *world) { w.create(w.kadaluVolume(w.name+"-in", "subvol/aa/bb/pvc-1/sub")) },
		"is not the path of one volume":  func(w *world) { w.create(w.kadaluVolume(w.name+"-out", "../outside")) },
		"which has other volumes too":    func(w *world) { w.create(w.kadaluVolume(w.name+"-all", "")) },
		`"subvol/aa" is not the path of`: func(w *world) { w.create(w.kadaluVolume(w.name+"-hash", "subvol/aa")) },
		"deployment/operator app.kubernetes.io/part-of=kadalu": func(w *world) {
			var operator appsv1.Deployment
			w.get("operator", &operator)
			operator.Labels = nil
			w.must(server.Client.Update(w.Context(), &operator))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := withKadalu(t)
			spoil(w)
			before := w.kadalu()
			w.until(reason)
			if diff := cmp.Diff(before, w.kadalu()); diff != "" || !slices.Contains([]string{"Queued", "CheckingBricks"}, w.op.Status.Step) {
				t.Errorf("at %s:\n%s", w.op.Status.Step, diff)
			}
		})
	}
}

func TestABrickWithFewerFilesNeedsAMarkOnTheRoot(t *testing.T) {
	const refused = "a heal could erase theirs"
	for name, c := range map[string]struct {
		spoil func(good, poor *brick.Finding, goodName, poorName []string)
		want  string
	}{
		"blamed for a file":   {func(good, poor *brick.Finding, _, name []string) { poor.Names, good.Blames = 0, name }, refused},
		"with one name":       {func(_, poor *brick.Finding, _, _ []string) { poor.Names = 1 }, refused},
		"blaming the other":   {func(_, poor *brick.Finding, name, _ []string) { poor.Names, poor.RootBlames = 1, name }, refused},
		"blamed for the root": {func(good, poor *brick.Finding, _, name []string) { poor.Names, good.RootBlames = 3, name }, awaitsUser},
		"only behind":         {func(good, _ *brick.Finding, _, name []string) { good.Blames = name }, awaitsUser},
	} {
		t.Run(name, func(t *testing.T) {
			w := withKadalu(t)
			w.life = 0
			c.spoil(w.storage[w.path(0)], w.storage[w.path(1)], []string{w.name + "-client-0"}, []string{w.name + "-client-1"})
			w.until(c.want)
		})
	}
}

func TestABrickEmptiedWhileThePodsRunIsNotTaken(t *testing.T) {
	w := withKadalu(t)
	pod := w.user()
	w.until("stop the pods that use the pool")
	w.storage[w.path(1)].Names = 0
	before := w.kadalu()
	w.must(server.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	w.until("No brick has been changed")
	w.must(server.Client.Delete(t.Context(), w.op))
	w.until("gone")
	if diff := cmp.Diff(before, w.kadalu()); diff != "" {
		t.Error(diff)
	}
}

func TestAnEditToAVolumeOutlivesItsSwap(t *testing.T) {
	for name, begun := range map[string]bool{"before its deletion": false, "during its deletion": true} {
		t.Run(name, func(t *testing.T) {
			w := withKadalu(t)
			pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: w.name}}
			reclaim := func(policy string) {
				patch := fmt.Appendf(nil, `{"spec":{"persistentVolumeReclaimPolicy":%q}}`, policy)
				w.must(server.Client.Patch(t.Context(), pv, client.RawPatch("application/merge-patch+json", patch)))
			}
			reclaim("Delete")
			for w.op.Status.Step != "SwitchingVolumes" || !w.hasJournal() || begun && pv.DeletionTimestamp == nil {
				if strings.Contains(w.visit(), awaitsUser) {
					t.Fatal("the swap was not caught halfway")
				}
				w.get(w.name, pv)
			}
			reclaim("Retain")
			w.until(awaitsUser)
			if w.get(w.name, pv); pv.Spec.CSI.Driver != v1alpha1.PoolDriver || pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
				t.Errorf("the volume is %+v", pv.Spec)
			}
		})
	}
}

func TestAPartOfASingleVolumePoolIsRefused(t *testing.T) {
	w := withKadalu(t)
	var info corev1.ConfigMap
	w.get("kadalu-info", &info)
	info.Data[w.name+".info"] = strings.Replace(info.Data[w.name+".info"], `"single_pv_per_pool":false`, `"single_pv_per_pool":true`, 1)
	w.must(server.Client.Update(t.Context(), &info))
	w.until("would show the whole pool")
}

func TestGoingBackIgnoresAnotherPoolOfTheName(t *testing.T) {
	w := withKadalu(t)
	before := w.kadalu()
	for range 100 {
		if w.visit(); w.storage[w.path(1)].Stamp != nil {
			break
		}
	}
	w.react = func() {}
	other := &v1alpha1.StoragePool{
		ObjectMeta: metav1.ObjectMeta{Name: w.name},
		Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "node-h0", Path: w.path(9)}}},
	}
	w.create(other)
	w.must(server.Client.Delete(t.Context(), w.op))
	w.until("waiting for Kadalu's pod")
	w.must(server.Client.Delete(t.Context(), other)) // fails if going back has deleted it
	w.react = w.runServers
	w.until("gone")
	if diff := cmp.Diff(before, w.kadalu()); diff != "" {
		t.Error(diff)
	}
}

func TestABrickLostDuringTheSwitchKeepsNoClaimDown(t *testing.T) {
	w := withKadalu(t)
	for w.op.Status.Step != "SwitchingVolumes" {
		if strings.Contains(w.visit(), awaitsUser) {
			t.Fatal("the switch was not caught")
		}
	}
	var pool v1alpha1.StoragePool
	w.get(w.name, &pool)
	pool.Status.Health, pool.Status.Bricks[1].State = v1alpha1.PoolDegraded, v1alpha1.BrickDown
	w.must(server.Client.Status().Update(t.Context(), &pool))
	w.until(awaitsUser)
}
