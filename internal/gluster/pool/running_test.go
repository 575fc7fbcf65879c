package pool_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

func (w *world) wantBudget(name string, available int) {
	w.Helper()
	var budget policyv1.PodDisruptionBudget
	if !w.get(name, &budget) || budget.Spec.MinAvailable.IntValue() != available {
		w.Errorf("%s wants %v pods available, not %d", name, budget.Spec.MinAvailable, available)
	}
}

func (w *world) secret(name string) map[string][]byte {
	w.Helper()
	var secret corev1.Secret
	w.get(name, &secret)
	return secret.Data
}

func TestAnEmptiedBrickIsNeverStampedAgain(t *testing.T) {
	w := healthyWorld(t)
	w.brick(1).stamped = false
	w.settle(pool.ReasonBrickRefused, "brick 1", "empty but held data")

	p := w.pool()
	p.Status = v1alpha1.StoragePoolStatus{}
	w.must(server.Client.Status().Update(t.Context(), p))
	w.settle(pool.ReasonBrickRefused, "brick 1", "empty but held data")
	w.wantStamps(1)
	if p := w.pool(); !p.Serving() {
		t.Errorf("after the status was lost, two good bricks give %s", p.Status.Health)
	}
}

func TestTheBudgetStaysShutUntilTheSetHasHealed(t *testing.T) {
	w := healthyWorld(t)
	w.wantBudget("pool-P-set-0", 2)
	w.brick(0).down = true
	w.settle(pool.ReasonBrickDown, "brick 0", "does not answer")
	w.wantBudget("pool-P-set-0", 3)
	w.brick(1).down = true
	w.settle(pool.ReasonNoQuorum, "set 0", "and 1 more")
	w.brick(0).down, w.brick(1).down, w.brick(2).usage.PendingHeals = false, false, 36
	w.settle(pool.ReasonHealing, "healed: 36")
	w.wantBudget("pool-P-set-0", 3)
	w.brick(2).usage.SplitBrains = 2
	w.settle(pool.ReasonSplitBrain, "2 files")
	w.brick(2).usage = w.brick(0).usage
	w.settle(pool.ReasonHealthy)
	w.wantBudget("pool-P-set-0", 2)
}

func TestTheBudgetStaysShutUntilClientsCanHaveReconnected(t *testing.T) {
	w := healthyWorld(t)
	w.brick(0).started = w.now
	w.pass()
	w.wantBudget("pool-P-set-0", 2) // a new pool's bricks are young, and were never lost

	for _, seenDown := range []bool{true, false} {
		w.now = w.now.Add(time.Hour)
		w.brick(0).down = seenDown
		w.pass()
		w.brick(0).down, w.brick(0).started = false, w.now.Add(-3*time.Second)
		w.pass()
		w.wantBudget("pool-P-set-0", 3)
		if status := w.pool().Status; status.Health != v1alpha1.PoolDegraded || !strings.Contains(status.Bricks[0].Message, "reconnect") {
			t.Errorf("3 s after a restart the pool is %s, and the brick says %q", status.Health, status.Bricks[0].Message)
		}
		w.now = w.now.Add(2 * time.Second)
		w.pass()
		w.wantBudget("pool-P-set-0", 2)
	}
}

func TestATiebreakerIsEvictedOnlyAloneAndWithoutBlame(t *testing.T) {
	w := newWorld(t)
	w.create(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2, Bricks: w.replica3().Bricks[1:], Tiebreaker: &v1alpha1.Tiebreaker{Node: w.nodes[0], Path: "/srv"}})
	w.settle(pool.ReasonHealthy)
	w.wantBudget("tiebreaker-P", 1)
	w.wantBudget("pool-P-set-0", 1)

	// A drain of its node shuts the sets' budgets one look before it opens the tiebreaker's.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.nodes[0]}}
	w.must(server.Client.Patch(t.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))))
	w.pass()
	w.wantBudget("tiebreaker-P", 1)
	w.wantBudget("pool-P-set-0", 2)
	w.pass()
	w.wantBudget("tiebreaker-P", 0)
	w.wantBudget("pool-P-set-0", 2)

	w.brick(volfile.Tiebreaker).usage.PendingHeals = 1
	w.settle(pool.ReasonHealing)
	w.wantBudget("tiebreaker-P", 1)
	w.wantBudget("pool-P-set-0", 2)
}

func TestDriftingFreeRoomCausesNoWrite(t *testing.T) {
	w := healthyWorld(t)
	w.brick(0).usage.FreeBytes -= 1 << 20
	if w.pass(); w.process.Writes() != 0 {
		t.Error("one MiB of 100 GiB was recorded")
	}
	w.brick(0).usage.FreeBytes = 5 << 30
	if w.pass(); w.pool().Status.FreeBytes != 5<<30 {
		t.Errorf("free = %d", w.pool().Status.FreeBytes)
	}
}

func TestAnUpgradeLeavesRunningBricksAndTheirSecretsAlone(t *testing.T) {
	w := healthyWorld(t)
	var running, stuck, pod corev1.Pod
	w.get("brick-P-0-0", &running)
	w.get("brick-P-1-0", &stuck)
	stuck.Status.Phase = corev1.PodPending
	w.must(server.Client.Status().Update(t.Context(), &stuck))
	secret := w.secret("brick-P-0")

	w.reconciler.Settings.Image = "stowage:next"
	w.settle(pool.ReasonHealthy)
	var set appsv1.StatefulSet
	if w.get("brick-P-0", &set); set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType || set.Spec.Template.Spec.Containers[0].Image != "stowage:next" {
		t.Errorf("StatefulSet = %+v", set.Spec)
	}
	if w.get("brick-P-0-0", &pod); pod.UID != running.UID || !cmp.Equal(secret, w.secret("brick-P-0")) {
		t.Error("the running brick was disturbed")
	}
	if w.get("brick-P-1-0", &pod); pod.UID == stuck.UID {
		t.Error("the pod that had not started keeps the old template")
	}
}

func TestADeletedServiceGetsItsAddressBack(t *testing.T) {
	w := healthyWorld(t)
	var before, after corev1.Service
	w.get("brick-P-1", &before)
	w.must(server.Client.Delete(t.Context(), &before))
	w.settle(pool.ReasonHealthy)
	if w.get("brick-P-1", &after); after.Spec.ClusterIP != before.Spec.ClusterIP {
		t.Errorf("the address was %s, and is %q", before.Spec.ClusterIP, after.Spec.ClusterIP)
	}
}

func TestABadOptionChangesNothingAndCanBeUndone(t *testing.T) {
	w := healthyWorld(t)
	before := w.secret("pool-P-client")
	w.edit(func(p *v1alpha1.StoragePool) { p.Spec.Options = map[string]string{"network.ping-timeout": "0"} })
	w.settle(pool.ReasonInvalidOptions, "network.ping-timeout")
	if !cmp.Equal(before, w.secret("pool-P-client")) || !w.pool().Serving() {
		t.Error("the bad option reached the clients")
	}
	w.edit(func(p *v1alpha1.StoragePool) { p.Spec.Options["network.ping-timeout"] = "25" })
	w.settle(pool.ReasonHealthy)
	if !bytes.Contains(w.secret("pool-P-client")[volfile.ClientKey], []byte("ping-timeout 25")) {
		t.Error("the good option did not reach the clients")
	}
}

func TestAHealRequestIsPassedOnOnce(t *testing.T) {
	w := healthyWorld(t)
	w.edit(func(p *v1alpha1.StoragePool) { p.Annotations = map[string]string{v1alpha1.HealAnnotation: "now"} })
	w.settle(pool.ReasonHealthy)
	if w.brick(2).sweeps != 1 || w.pool().Status.HealToken != "now" {
		t.Errorf("%d sweeps, token %q", w.brick(2).sweeps, w.pool().Status.HealToken)
	}
}

func TestCertificatesAreRenewedUnderTheSameAuthority(t *testing.T) {
	w := newWorld(t)
	spec := w.replica3()
	spec.TLS = true
	w.create(spec)
	w.settle(pool.ReasonHealthy)
	before := map[string]map[string][]byte{"pool-P-client": w.secret("pool-P-client"), "brick-P-2": w.secret("brick-P-2")}
	w.now = w.now.AddDate(0, 9, 0)
	w.settle(pool.ReasonHealthy)
	for name, old := range before {
		for key, now := range w.secret(name) {
			if changed := !bytes.Equal(old[key], now); changed != (key == volfile.CertificateKey) {
				t.Errorf("%s of %s: changed = %t", key, name, changed)
			}
		}
	}
	if left := w.pool().Status.CertificatesExpireAt.Sub(w.now); left < 360*24*time.Hour {
		t.Errorf("the new certificates last %s", left)
	}
}

func TestDeletionWaitsForVolumesOfAnyClassAndThenForPods(t *testing.T) {
	w := healthyWorld(t)
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "left-" + w.name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: "another", AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
			Driver: v1alpha1.PoolDriver, VolumeHandle: w.name + "/left", VolumeAttributes: map[string]string{v1alpha1.PoolParameter: "mistaken"},
		}},
	}}
	w.must(server.Client.Create(t.Context(), volume))
	w.must(server.Client.Delete(t.Context(), w.pool()))
	w.settle(pool.ReasonVolumesRemain, volume.Name)
	w.wantCreated()

	volume.Finalizers = nil
	w.must(server.Client.Update(t.Context(), volume))
	w.must(server.Client.Delete(t.Context(), volume))
	w.settle(pool.ReasonStopping)
	if len(w.storageNode(w.nodes[0]).Spec.Claims) != 1 {
		t.Error("the disk was released under its running brick")
	}
	ours := client.MatchingLabels{v1alpha1.PoolLabel: w.name}
	w.must(server.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(installed.Namespace), ours))
	w.pass()
	if w.get("P", &v1alpha1.StoragePool{}) || len(w.storageNode(w.nodes[0]).Spec.Claims) != 0 {
		t.Error("the pool or its claim remains")
	}
	for _, list := range []client.ObjectList{
		&appsv1.StatefulSetList{}, &corev1.ServiceList{}, &corev1.SecretList{}, &policyv1.PodDisruptionBudgetList{}, &storagev1.StorageClassList{},
	} {
		if w.must(server.Client.List(t.Context(), list, ours)); meta.LenList(list) > 0 {
			t.Errorf("%d of %T remain", meta.LenList(list), list)
		}
	}
}
