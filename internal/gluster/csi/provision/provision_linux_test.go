package provision

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/faults"
)

var server *apiserver.Server

// AccountClient is accounts.Client, which imports this package by way of the install.
var AccountClient func(testing.TB, *apiserver.Server, string) client.WithWatch

// Main is the rest of TestMain, once that has set AccountClient from outside.
func Main(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Stowage: true}) }

// world is a provisioner over two pools that, unlike real ones, can die right after a write.
type world struct {
	csi.UnimplementedControllerServer
	*testing.T
	provisioner *provisioner
	process     faults.Process
	sizes       map[string]int64
	choices     int
	policy      v1alpha1.ReclaimPolicy
	namespace   string
}

// Choose never gives the same answer twice running.
func (w *world) Choose(*csi.CreateVolumeRequest) (string, error) {
	w.choices++
	return fmt.Sprint("pool", w.choices%2), nil
}

func (w *world) CreateVolume(_ context.Context, r *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	id, size := r.Parameters["pool"]+"/"+r.Name, r.CapacityRange.RequiredBytes
	made := &csi.Volume{VolumeId: id, CapacityBytes: size, VolumeContext: map[string]string{"pool": r.Parameters["pool"], "volumeKind": "Directory"}}
	return &csi.CreateVolumeResponse{Volume: made}, w.process.Write(func() error { w.sizes[id] = size; return nil })
}

func (w *world) ControllerExpandVolume(_ context.Context, r *csi.ControllerExpandVolumeRequest) (*csi.ControllerExpandVolumeResponse, error) {
	size := r.CapacityRange.RequiredBytes
	return &csi.ControllerExpandVolumeResponse{CapacityBytes: size}, w.process.Write(func() error { w.sizes[r.VolumeId] = size; return nil })
}

func (w *world) Reclaim(_ context.Context, id string, policy v1alpha1.ReclaimPolicy) error {
	w.policy = policy
	return w.process.Write(func() error { delete(w.sizes, id); return nil })
}

func (w *world) Abandon(_ context.Context, id volume.ID) error {
	return w.process.Write(func() error { delete(w.sizes, id.String()); return nil })
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, sizes: map[string]int64{}, namespace: server.Namespace(t)}
	own := AccountClient(t, server, settings.Default().ServiceAccounts.Provisioner)
	w.provisioner = &provisioner{cached: own, live: w.process.Client(own), events: &events.FakeRecorder{}, service: w}
	objects := []client.Object{&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "any"}, Provisioner: v1alpha1.PoolDriver, AllowVolumeExpansion: new(true)}}
	for _, name := range []string{"pool0", "pool1"} {
		objects = append(objects, &v1alpha1.StoragePool{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n", Path: "/" + name}}},
		})
	}
	for _, object := range objects {
		w.must(client.IgnoreAlreadyExists(server.Client.Create(t.Context(), object)))
	}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	expect.NoError(w.T, err)
}

func (w *world) claim(name string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name, Annotations: map[string]string{provisionerAnnotation: v1alpha1.PoolDriver}},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("any"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources: corev1.VolumeResourceRequirements{Requests: storage(1 << 20)},
		},
	}
	w.must(server.Client.Create(w.Context(), claim))
	return claim
}

// pass runs a reconciler once.
func (w *world) pass(work reconcile.Func, object client.Object) {
	w.Helper()
	_, err := work(w.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	w.must(err)
}

func (w *world) exists(object client.Object) bool {
	w.Helper()
	err := server.Client.Get(w.Context(), client.ObjectKeyFromObject(object), object)
	w.must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

// remove deletes an object, and does the part of Kubernetes' protection controllers.
func (w *world) remove(object client.Object) {
	w.must(client.IgnoreNotFound(server.Client.Delete(w.Context(), object)))
	if w.exists(object) {
		controllerutil.RemoveFinalizer(object, "kubernetes.io/pvc-protection")
		controllerutil.RemoveFinalizer(object, "kubernetes.io/pv-protection")
		w.must(server.Client.Update(w.Context(), object))
	}
}

func (w *world) setPhase(pv *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) {
	pv.Status.Phase = phase
	w.must(server.Client.Status().Update(w.Context(), pv))
}

func volumeOf(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)}}
}

func (w *world) bound(name string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim := w.claim(name)
	w.pass(w.provisioner.provision, claim)
	pv := volumeOf(claim)
	if !w.exists(pv) || !w.exists(claim) {
		w.Fatal("the claim got no volume")
	}
	w.bind(claim, pv)
	return claim, pv
}

func (w *world) bind(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) {
	w.setPhase(pv, corev1.VolumeBound)
	claim.Spec.VolumeName = pv.Name
	w.must(server.Client.Update(w.Context(), claim))
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: pv.Spec.Capacity}
	w.must(server.Client.Status().Update(w.Context(), claim))
}

func TestAVolumeOfAPoolThatWentMeanwhileIsNotHandedOut(t *testing.T) {
	w := newWorld(t)
	claim := w.claim("claim")
	w.remove(&v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: "pool1"}})
	_, err := w.provisioner.provision(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(claim)})
	if len(w.sizes) != 1 || w.exists(volumeOf(claim)) {
		t.Errorf("the pools have %v, and the claim got a PersistentVolume: %t (error %v)", w.sizes, w.exists(volumeOf(claim)), err)
	}
}

func TestARefusedClaimDoesNotWakeTheProvisioner(t *testing.T) {
	w := newWorld(t)
	claim := w.claim("claim")
	wakes := func(change func() error) bool {
		before := claim.DeepCopy()
		w.must(change())
		w.exists(claim)
		return beyondIntent(event.UpdateEvent{ObjectOld: before, ObjectNew: claim})
	}
	if wakes(func() error { return w.provisioner.recordIntent(t.Context(), claim, nil) }) {
		t.Error("recording the intent wakes it")
	}
	if wakes(func() error { return w.provisioner.abandon(t.Context(), claim.DeepCopy()) }) {
		t.Error("clearing the intent wakes it")
	}
	if !wakes(func() error { return server.Client.Delete(t.Context(), claim.DeepCopy()) }) {
		t.Error("the claim's deletion does not wake it")
	}
}

func TestOnlyAReleasedVolumeWithThePolicyDeleteIsErased(t *testing.T) {
	w := newWorld(t)
	_, inUse := w.bound("in-use")
	w.remove(inUse)

	claim, retained := w.bound("retained")
	retained.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	w.must(server.Client.Update(t.Context(), retained))
	w.remove(claim)
	w.setPhase(retained, corev1.VolumeReleased)
	w.remove(retained)

	_, stale := w.bound("stale-phase")
	w.setPhase(stale, corev1.VolumeReleased)

	for _, pv := range []*corev1.PersistentVolume{inUse, retained, stale} {
		w.pass(w.provisioner.reclaim, pv)
	}
	if len(w.sizes) != 3 || !w.exists(inUse) || w.exists(retained) {
		t.Errorf("the pools have %v; the volume in use exists: %t; the retained one: %t", w.sizes, w.exists(inUse), w.exists(retained))
	}
}

func TestAVolumeStaysWhileASecondPersistentVolumeNamesIt(t *testing.T) {
	w := newWorld(t)
	claim, pv := w.bound("claim")
	second := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "second-" + pv.Name}, Spec: *pv.Spec.DeepCopy()}
	second.Spec.ClaimRef = nil
	w.must(server.Client.Create(t.Context(), second))
	w.remove(claim)
	w.setPhase(pv, corev1.VolumeReleased)

	_, err := w.provisioner.reclaim(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pv)})
	if err == nil || !strings.Contains(err.Error(), second.Name) || len(w.sizes) != 1 {
		t.Fatalf("with a second PersistentVolume, the pools have %v (error %v)", w.sizes, err)
	}
	w.remove(second)
	w.pass(w.provisioner.reclaim, pv)
	if len(w.sizes) != 0 {
		t.Errorf("without it, the pools still have %v", w.sizes)
	}
}

func TestThePoolsReclaimPolicyIsReadLive(t *testing.T) {
	w := newWorld(t)
	claim, pv := w.bound("claim")
	w.remove(claim)
	w.setPhase(pv, corev1.VolumeReleased)
	w.provisioner.cached = nil
	pool := &v1alpha1.StoragePool{}
	w.must(server.Client.Get(t.Context(), client.ObjectKey{Name: pv.Spec.CSI.VolumeAttributes["pool"]}, pool))
	pool.Spec.ReclaimPolicy = v1alpha1.ReclaimArchive
	w.must(server.Client.Update(t.Context(), pool))
	w.pass(w.provisioner.reclaim, pv)
	if w.policy != v1alpha1.ReclaimArchive {
		t.Errorf("the volume was reclaimed by the policy %q", w.policy)
	}
}

func TestAClaimThatOnlyNamesAnothersVolumeCannotBeCloned(t *testing.T) {
	w := newWorld(t)
	owner, pv := w.bound("owner")
	other := w.claim("other")
	other.Spec.VolumeName = pv.Name
	w.must(server.Client.Update(t.Context(), other))
	for source, want := range map[string]string{owner.Name: pv.Spec.CSI.VolumeHandle, other.Name: ""} {
		clone := owner.DeepCopy()
		clone.Spec.DataSourceRef = &corev1.TypedObjectReference{Kind: "PersistentVolumeClaim", Name: source}
		if got, err := w.provisioner.sourceOf(t.Context(), clone); got != want || (err == nil) != (want != "") {
			t.Errorf("cloning %s gave %q, error %v", source, got, err)
		}
	}
}

func TestANodeIsLostOnlyWhenGivenUp(t *testing.T) {
	w := newWorld(t)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "holder"}}
	node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
	w.must(server.Client.Create(t.Context(), node))
	holder := volume.Holder{Node: node.Name, UID: string(node.UID)}
	expect := func(want bool, when string) {
		if got, err := w.provisioner.Lost(t.Context(), holder); got != want || err != nil {
			t.Errorf("%s: lost is %t, error %v", when, got, err)
		}
	}
	expect(false, "unreachable")
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
	w.must(server.Client.Update(t.Context(), node))
	expect(true, "out of service")
	w.must(server.Client.Delete(t.Context(), node))
	expect(true, "deleted")
	w.must(server.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "holder"}}))
	expect(true, "registered anew")
}
