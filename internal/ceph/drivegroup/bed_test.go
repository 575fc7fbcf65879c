package drivegroup_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(m, &server, apiserver.Options{Stowage: true, Rook: rookcrds.V118})
}

// bed is a cluster on a real API server, where the test plays the agents and Rook.
type bed struct {
	*testing.T
	c         client.WithWatch
	namespace string
	process   faults.Process
	operator  *drivegroup.Reconciler
	now       time.Time
	nextOSD   int32
}

func newBed(t *testing.T, storage string) *bed { return newBedOn(t, server, storage) }

func newBedOn(t *testing.T, s *apiserver.Server, storage string) *bed {
	b := &bed{T: t, c: s.Client, namespace: s.Namespace(t), now: time.Now()}
	cluster := rook.KindCluster.New(b.namespace, "ceph")
	cluster.Object["spec"] = map[string]any{"dataDirHostPath": "/var/lib/rook", "storage": b.yaml(storage)}
	b.must(b.c.Create(t.Context(), cluster))
	t.Cleanup(func() {
		ctx := context.Background()
		b.must(b.c.Delete(ctx, cluster))
		for _, kind := range []client.Object{&v1alpha1.DriveGroup{}, &v1alpha1.StorageNode{}, &corev1.Node{}} {
			b.must(b.c.DeleteAllOf(ctx, kind))
		}
	})
	b.restart()
	return b
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) yaml(text string) map[string]any {
	b.Helper()
	value := map[string]any{}
	b.must(yaml.Unmarshal([]byte(text), &value))
	return value
}

func (b *bed) restart() {
	b.operator = &drivegroup.Reconciler{
		Live: b.process.Client(b.c), Cache: b.c, Events: &events.FakeRecorder{}, Now: func() time.Time { return b.now },
	}
}

func (b *bed) addHost(name string, disks ...v1alpha1.Disk) {
	b.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
	b.must(b.c.Create(b.Context(), node))
	node.Spec.Taints = nil // the API server marks every new Node as not ready
	b.must(b.c.Update(b.Context(), node))
	b.must(b.c.Create(b.Context(), &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	b.report(name, func(n *v1alpha1.StorageNode) { n.Status.Disks, n.Status.ObservedAt = disks, new(metav1.Now()) })
}

func (b *bed) node(name string) *v1alpha1.StorageNode {
	b.Helper()
	var node v1alpha1.StorageNode
	b.must(b.c.Get(b.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

func (b *bed) nodes() []v1alpha1.StorageNode {
	var nodes v1alpha1.StorageNodeList
	b.must(b.c.List(b.Context(), &nodes))
	return nodes.Items
}

// report changes what a host's agent says.
func (b *bed) report(name string, edit func(*v1alpha1.StorageNode)) {
	b.Helper()
	b.must(kube.RetryOnConflict(func() error {
		before := b.node(name)
		after := before.DeepCopy()
		edit(after)
		return reconcile.PatchStatus(b.Context(), b.c, before, after)
	}))
}

func (b *bed) plug(host string, disk v1alpha1.Disk) {
	b.report(host, func(n *v1alpha1.StorageNode) { n.Status.Disks = append(n.Status.Disks, disk) })
}

// answer has the agents of these hosts, or of all, finish the look that was asked for.
func (b *bed) answer(hosts ...string) {
	for _, node := range b.nodes() {
		if len(hosts) == 0 || slices.Contains(hosts, node.Name) {
			b.report(node.Name, func(n *v1alpha1.StorageNode) { n.Status.RefreshToken = n.Annotations[v1alpha1.RefreshAnnotation] })
		}
	}
}

func (b *bed) apply(text string) {
	b.Helper()
	request := drivegroup.Request{Group: group(b, b.namespace, text), FromSpec: true}
	b.must(kube.RetryOnConflict(func() error {
		var groups v1alpha1.DriveGroupList
		b.must(b.c.List(b.Context(), &groups))
		before, after, err := request.Resolve(groups.Items)
		b.must(err)
		return drivegroup.Write(b.Context(), b.c, before, after)
	}))
}

func (b *bed) group(name string) *v1alpha1.DriveGroup {
	b.Helper()
	var g v1alpha1.DriveGroup
	b.must(b.c.Get(b.Context(), client.ObjectKey{Name: name}, &g))
	return &g
}

func (b *bed) cluster() rook.Cluster {
	b.Helper()
	cluster, err := rook.FindCluster(b.Context(), b.c, rook.Selector{Namespace: b.namespace})
	b.must(err)
	return cluster
}

func (b *bed) editCluster(edit func(*unstructured.Unstructured)) {
	b.Helper()
	cluster := b.cluster().Unstructured
	_, err := kube.Update(b.Context(), b.c, cluster, func() error { edit(cluster); return nil })
	b.must(err)
}

func (b *bed) setStorage(text string) {
	b.editCluster(func(c *unstructured.Unstructured) {
		b.must(unstructured.SetNestedField(c.Object, b.yaml(text), "spec", "storage"))
	})
}

func (b *bed) storage() rook.Storage {
	storage, err := b.cluster().Storage()
	b.must(err)
	return storage
}

// pass runs the controller once.
func (b *bed) pass() {
	b.Helper()
	_, err := b.operator.Reconcile(b.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Name: b.namespace}})
	b.must(err)
}

// settle runs the controller and the agents until a whole round writes nothing.
func (b *bed) settle() {
	b.Helper()
	for range 10 {
		b.answer()
		b.process.KillAfter(0)
		if b.pass(); b.process.Writes() == 0 {
			return
		}
	}
	b.Fatal("the controller keeps writing")
}

// prepare does Rook's part: each blank disk that is selected gets a running OSD.
func (b *bed) prepare() {
	storage := b.storage()
	for _, node := range b.nodes() {
		selection := storage.On(rook.Host{Name: node.Name})
		for i, disk := range node.Status.Disks {
			if _, selected := selection.Selects(&disk); selected && disk.Available() {
				uuid := b.startOSD()
				b.report(node.Name, func(n *v1alpha1.StorageNode) { n.Status.Disks[i] = withOSD(disk, uuid) })
			}
		}
	}
}

func (b *bed) startOSD() (uuid string) {
	id := fmt.Sprint(b.nextOSD)
	b.nextOSD++
	labels := map[string]string{"app": "rook-ceph-osd", "ceph-osd-id": id}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: "rook-ceph-osd-" + id, Labels: labels},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       podSpec("ROOK_OSD_UUID", "uuid-"+id),
		}},
	}
	b.must(b.c.Create(b.Context(), deployment))
	deployment.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
	b.must(b.c.Status().Update(b.Context(), deployment))
	return "uuid-" + id
}

func podSpec(variable, value string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "ceph", Env: []corev1.EnvVar{{Name: variable, Value: value}}}}}
}

// listed gives the identities of the disks that the CephCluster names, sorted.
func (b *bed) listed() []string {
	var ids []string
	for _, node := range b.storage().Nodes {
		for _, device := range node.Devices {
			ids = append(ids, strings.TrimPrefix(device.ID(), byID))
		}
	}
	slices.Sort(ids)
	return ids
}

// claims gives "identity:holder" for every claim, sorted.
func (b *bed) claims() []string {
	var all []string
	for _, node := range b.nodes() {
		for _, c := range node.Spec.Claims {
			all = append(all, c.DiskID+":"+c.Name)
		}
	}
	slices.Sort(all)
	return all
}

func (b *bed) expect(what string, got []string, want ...string) {
	b.Helper()
	if diff := cmp.Diff(strings.Join(want, " "), strings.Join(got, " ")); diff != "" {
		b.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (b *bed) expectOutcome(name, reason, phrase string) {
	b.Helper()
	g := b.group(name)
	if got, current := reconcile.Read(g.Status.Conditions, g.Generation); !current || got.Reason != reason || !strings.Contains(got.Message, phrase) {
		b.Fatalf("%s is %+v (current: %t), want %s with %q", name, got, current, reason, phrase)
	}
}

func (b *bed) applyPatch(name string) {
	b.Helper()
	patch, err := yaml.YAMLToJSON([]byte(b.group(name).Status.Patch))
	b.must(err)
	b.must(b.c.Patch(b.Context(), b.cluster().Unstructured, client.RawPatch("application/merge-patch+json", patch)))
}
