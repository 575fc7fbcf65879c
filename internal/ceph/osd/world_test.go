package osd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(m, &server, apiserver.Options{Stowage: true, Rook: rookcrds.V118})
}

// world is the controller on a real API server, with a model of all that lies behind it.
// One host is modelled in full; the others have an OSD in Ceph and nothing else.
type world struct {
	*testing.T
	// name is that of the namespace, which Rook and Stowage share, and of the host.
	name       string
	kube       kubeclient.WithWatch
	ceph       *fakeCeph
	disks      []v1alpha1.Disk
	process    faults.Process
	reconciler *Reconciler
	clock      time.Time
	// run, if set, drives the controller.
	run *faults.Run

	rookVersion string
	// rookStaysAway keeps Rook off the host, as when its disk is a local PersistentVolume.
	rookStaysAway bool
	// failing names the tasks that fail, and ran lists those that were carried out.
	failing map[string]bool
	ran     []nodetask.Request
}

// newWorld has osd.0 on the host's sda, and some other hosts, under a pool of three replicas.
func newWorld(t *testing.T, otherHosts int) *world {
	t.Helper()
	w := &world{T: t, name: server.Namespace(t), kube: server.Client, clock: time.Now(), rookVersion: "v1.18.11", failing: map[string]bool{}}
	w.ceph = &fakeCeph{osds: map[int32]*fakeOSD{}, size: 3, usedKB: 1 << 20, process: &w.process}
	installed := settings.Default()
	installed.Namespace = w.name
	w.reconciler = &Reconciler{
		Live: w.process.Client(w.kube), Settings: installed, Events: &events.FakeRecorder{}, Now: func() time.Time { return w.clock },
		Connect: func(context.Context, client.User, string) (*client.Client, error) { return client.New(w.ceph), nil },
	}
	cluster := rook.KindCluster.New(w.name, "ceph")
	w.must(unstructured.SetNestedField(cluster.Object, "ceph:v18", "spec", "cephVersion", "image"))
	own := metav1.ObjectMeta{Name: w.name}
	for _, object := range []kubeclient.Object{
		cluster,
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.name, Labels: map[string]string{corev1.LabelHostname: w.hostname()}}},
		&v1alpha1.StorageNode{ObjectMeta: own},
		&v1alpha1.DriveGroup{ObjectMeta: own, Spec: v1alpha1.DriveGroupSpec{
			ClusterNamespace: w.name, Placement: v1alpha1.HostSelector{HostPattern: "*"}, DataDevices: v1alpha1.DeviceSelector{All: true},
		}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: client.ConfigSecret}, StringData: map[string]string{"mon_host": "mon"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: client.Bootstrap.Secret()}, StringData: map[string]string{client.Bootstrap.Name: "key"}},
	} {
		w.must(w.kube.Create(t.Context(), object))
	}
	w.setReady(corev1.ConditionTrue)
	w.addOSD("sda")
	for i := range otherHosts {
		w.ceph.add(fmt.Sprint("other", i), newUUID(100+i), "sda")
	}
	t.Cleanup(w.forgetRemovals)
	return w
}

func (w *world) hostname() string { return w.name + ".example" }

func (w *world) host() rook.Host { return rook.Host{Name: w.name, Hostname: w.hostname()} }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) node() *corev1.Node {
	node, err := get[corev1.Node](w.Context(), w.kube, "", w.name)
	w.must(err)
	return node
}

func (w *world) setReady(status corev1.ConditionStatus) {
	node := w.node()
	node.Spec.Taints = nil // admission adds not-ready, and no controller is here to remove it
	w.must(w.kube.Update(w.Context(), node))
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	w.must(w.kube.Status().Update(w.Context(), node))
}

func (w *world) cluster() rook.Cluster {
	cluster, err := rook.FindCluster(w.Context(), w.kube, rook.Selector{Namespace: w.name})
	w.must(err)
	return cluster
}

func (w *world) editCluster(edit func(rook.Cluster) error) {
	cluster := w.cluster()
	_, err := kube.Update(w.Context(), w.kube, cluster.Unstructured, func() error { return edit(cluster) })
	w.must(err)
}

func (w *world) setInSpec(value any, path ...string) {
	w.editCluster(func(c rook.Cluster) error {
		return unstructured.SetNestedField(c.Object, value, append([]string{"spec"}, path...)...)
	})
}

func (w *world) useAllDevices() {
	w.setInSpec(map[string]any{"useAllNodes": true, "useAllDevices": true}, "storage")
}

// plug gives the host a blank disk, whose identity is "id-" and its name.
func (w *world) plug(name string) *v1alpha1.Disk {
	w.disks = append(w.disks, v1alpha1.Disk{
		Name: name, ID: "id-" + name, Serial: "SN-" + name, Slot: "bay-" + name, Links: []string{"/dev/disk/by-id/wwn-" + name},
		SizeBytes: diskSize, Rotational: true,
	})
	w.publish()
	return &w.disks[len(w.disks)-1]
}

func (w *world) pull(name string) {
	w.disks = slices.DeleteFunc(w.disks, func(d v1alpha1.Disk) bool { return d.Name == name })
	w.publish()
}

func (w *world) disk(id string) *v1alpha1.Disk {
	for i := range w.disks {
		if w.disks[i].Named(id) {
			return &w.disks[i]
		}
	}
	return nil
}

// addOSD makes an OSD as a drive group would. A disk that has one already gets another.
func (w *world) addOSD(device string) int32 {
	disk := w.disk(device)
	if disk == nil {
		disk = w.plug(device)
		w.must(claim.Change(w.Context(), w.kube, w.name, func(node *v1alpha1.StorageNode) error {
			return claim.Take(node, v1alpha1.Claim{DiskID: disk.ID, Kind: v1alpha1.ClaimDriveGroup, Name: w.name, Role: v1alpha1.RoleData})
		}))
		w.editCluster(func(c rook.Cluster) error {
			return c.AddDevices(w.host(), rook.Device{Name: disk.StablePath(), Config: map[string]string{rook.ConfigDeviceClass: "hdd"}})
		})
	}
	id := w.ceph.add(w.name, newUUID(len(w.ceph.osds)), device)
	w.label(disk, id, v1alpha1.RoleData)
	w.playRook()
	return id
}

func (w *world) label(disk *v1alpha1.Disk, id int32, role v1alpha1.DiskRole) {
	disk.OSDs = append(disk.OSDs, v1alpha1.OSDVolume{ID: &id, UUID: w.ceph.osds[id].UUID, ClusterFSID: testFSID, Role: role})
	w.publish()
}

// useLVM puts every volume on the host into LVM, under dm-crypt.
func (w *world) useLVM() {
	for _, disk := range w.disks {
		for i := range disk.OSDs {
			osd := &disk.OSDs[i]
			osd.LogicalVolume, osd.Encrypted = fmt.Sprintf("%s/%d", disk.Name, *osd.ID), true
			osd.LogicalVolumeUUID = "lv-" + osd.LogicalVolume
		}
	}
	w.publish()
}

func (w *world) addDB(ids ...int32) {
	disk := w.plug("nvme0n1")
	disk.Rotational = false
	for _, id := range ids {
		w.ceph.osds[id].db = disk.Name
		w.label(disk, id, v1alpha1.RoleDB)
	}
	w.useLVM()
}

// publish plays the agent.
func (w *world) publish() {
	for i := range w.disks {
		if disk := &w.disks[i]; len(disk.OSDs) > 0 && disk.Available() {
			disk.Unavailable = []string{"is used by an OSD"}
		}
	}
	node := w.storageNode()
	before := node.DeepCopy()
	node.Status = v1alpha1.StorageNodeStatus{Disks: w.disks, ObservedAt: &node.CreationTimestamp}
	w.must(reconcile.PatchStatus(w.Context(), w.kube, before, node.DeepCopy()))
}

func (w *world) storageNode() *v1alpha1.StorageNode {
	node, err := get[v1alpha1.StorageNode](w.Context(), w.kube, "", w.name)
	w.must(err)
	return node
}

func (w *world) deployment(id int32) *appsv1.Deployment {
	deployment, err := get[appsv1.Deployment](w.Context(), w.kube, w.name, deploymentName(id))
	w.must(err)
	return deployment
}

func (w *world) editDeployment(id int32, edit func(*appsv1.Deployment)) {
	deployment := w.deployment(id)
	edit(deployment)
	w.must(w.kube.Update(w.Context(), deployment))
}

func (w *world) removals() []*v1alpha1.OSDRemoval {
	removals, err := List(context.Background(), w.kube, w.name)
	w.must(err)
	return removals
}

func (w *world) removal(id int32) *v1alpha1.OSDRemoval {
	for _, removal := range w.removals() {
		if removal.Spec.OSDID == id {
			return removal
		}
	}
	return nil
}

func (w *world) forgetRemovals() {
	for _, removal := range w.removals() {
		removal.Finalizers = nil
		w.must(w.kube.Update(context.Background(), removal))
		w.must(kubeclient.IgnoreNotFound(w.kube.Delete(context.Background(), removal)))
	}
}

func (w *world) runner() nodetask.Runner {
	return nodetask.Runner{Live: w.kube, Settings: w.reconciler.Settings}
}

type spec = v1alpha1.OSDRemovalSpec

const (
	remove  = v1alpha1.ActionRemove
	replace = v1alpha1.ActionReplace
)

// ask submits a removal of the OSD that has the id now, or changes the one that is open.
func (w *world) ask(want spec) {
	w.Helper()
	want.ClusterNamespace, want.MaxParallel = w.name, cmp.Or(want.MaxParallel, 3)
	if open := Open(w.removals(), want.OSDID); open != nil {
		want.OSDUUID = open.Spec.OSDUUID
	} else if want.OSDUUID == "" {
		want.OSDUUID = w.ceph.osds[want.OSDID].UUID
	}
	_, err := Submit(w.Context(), w.runner(), want)
	w.must(err)
}

func (w *world) outcome(id int32) reconcile.Outcome {
	removal := w.removal(id)
	if removal == nil {
		return reconcile.Outcome{}
	}
	outcome, _ := reconcile.Read(removal.Status.Conditions, removal.Generation)
	return outcome
}

// round gives every removal a pass, and then everything else a turn.
func (w *world) round() {
	for _, removal := range w.removals() {
		if _, err := w.reconciler.Reconcile(w.Context(), request(removal.Name)); !w.process.Dead() {
			w.must(err)
		}
	}
	w.clock = w.clock.Add(time.Second)
	w.move()
}

func (w *world) move() {
	w.playTasks()
	w.playRook()
	w.ceph.recover()
	if len(w.ceph.harm) > 0 {
		w.Fatal(w.ceph.harm)
	}
}

// until runs rounds until a removal gives this reason, and returns its message.
func (w *world) until(id int32, reason string) string {
	w.Helper()
	w.untilTrue(id, reason, func() bool { return w.outcome(id).Reason == reason })
	return w.outcome(id).Message
}

func (w *world) untilTrue(id int32, what string, reached func() bool) {
	w.Helper()
	if w.run != nil {
		w.run.Until(what, reached)
		return
	}
	for range 40 {
		if w.round(); reached() {
			return
		}
	}
	w.Fatalf("osd.%d never reached %s; it is at %s: %+v", id, what, w.removal(id).Status.Step, w.outcome(id))
}
