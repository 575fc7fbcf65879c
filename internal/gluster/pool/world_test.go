package pool_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var (
	server    *apiserver.Server
	installed = settings.Default()
	worlds    int
)

func TestMain(m *testing.M) {
	apiserver.Main(m, &server, apiserver.Options{Stowage: true, Rook: rookcrds.V118})
}

// operator is a client with the rights that `stowage install` gives the operator, and no more.
var operator = sync.OnceValues(func() (client.WithWatch, error) {
	objects, err := install.Objects(installed)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := server.Client.Create(context.Background(), object); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
	}
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + installed.Namespace + ":" + installed.ServiceAccounts.Operator
	return client.NewWithWatch(config, client.Options{Scheme: kube.Scheme()})
})

// fakeBrick stands in for the brick role, whose own tests use real storage.
type fakeBrick struct {
	stamps        int
	stamped, down bool
	// unreachable keeps its pod from ever stopping.
	unreachable bool
	refusal     string
	sweeps      int
	usage       v1alpha1.PoolUsage
	// started is zero for a brick of a release that does not count its seconds.
	started time.Time
}

// world is one pool, with three nodes of its own. It plays the StatefulSet controller, the kubelets and the bricks.
type world struct {
	*testing.T
	name       string
	nodes      []string
	reconciler *pool.Reconciler
	process    faults.Process
	now        time.Time

	mu     sync.Mutex
	bricks map[int]*fakeBrick
}

func newWorld(t *testing.T) *world {
	t.Helper()
	worlds++
	w := &world{T: t, name: fmt.Sprintf("p%d", worlds), bricks: map[int]*fakeBrick{}, now: time.Now()}
	c, err := operator()
	w.must(err)
	w.reconciler = &pool.Reconciler{
		Live: w.process.Client(c), Settings: installed, Bricks: w, Others: rook.DiskUsers{Live: c},
		Events: &events.FakeRecorder{}, Now: func() time.Time { return w.now },
	}
	for _, letter := range []string{"a", "b", "c"} {
		meta := metav1.ObjectMeta{Name: w.name + letter}
		w.nodes = append(w.nodes, meta.Name)
		w.must(server.Client.Create(t.Context(), &corev1.Node{ObjectMeta: meta}))
		w.must(server.Client.Create(t.Context(), &v1alpha1.StorageNode{ObjectMeta: meta}))
		w.setDisks(meta.Name, v1alpha1.Disk{Name: "sdb", ID: "naa." + meta.Name, SizeBytes: 1 << 40})
	}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) storageNode(name string) *v1alpha1.StorageNode {
	w.Helper()
	var node v1alpha1.StorageNode
	w.must(server.Client.Get(w.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

func (w *world) setDisks(name string, disks ...v1alpha1.Disk) {
	w.Helper()
	node := w.storageNode(name)
	node.Status.Disks = disks
	w.must(server.Client.Status().Update(w.Context(), node))
}

// replica3 has a disk, and two directories.
func (w *world) replica3() v1alpha1.StoragePoolSpec {
	return v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3, Bricks: []v1alpha1.Brick{
		{Node: w.nodes[0], Device: "/dev/sdb"}, {Node: w.nodes[1], Path: "/srv"}, {Node: w.nodes[2], Path: "/srv"},
	}}
}

func (w *world) create(spec v1alpha1.StoragePoolSpec) {
	w.Helper()
	w.must(server.Client.Create(w.Context(), &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: spec}))
}

// healthyWorld has a Replica3 pool that is ready.
func healthyWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.create(w.replica3())
	w.settle(pool.ReasonHealthy)
	return w
}

func (w *world) pool() *v1alpha1.StoragePool {
	w.Helper()
	var p v1alpha1.StoragePool
	w.must(server.Client.Get(w.Context(), client.ObjectKey{Name: w.name}, &p))
	return &p
}

func (w *world) edit(change func(*v1alpha1.StoragePool)) {
	w.Helper()
	p := w.pool()
	change(p)
	w.must(server.Client.Update(w.Context(), p))
}

// get reads an object in Stowage's namespace, with the pool's name for each P in its own, and tells whether it exists.
func (w *world) get(name string, into client.Object) bool {
	w.Helper()
	err := server.Client.Get(w.Context(), client.ObjectKey{Namespace: installed.Namespace, Name: strings.ReplaceAll(name, "P", w.name)}, into)
	w.must(client.IgnoreNotFound(err))
	return err == nil
}

func (w *world) brick(index int) *fakeBrick {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bricks[index] == nil {
		w.bricks[index] = &fakeBrick{usage: v1alpha1.PoolUsage{CapacityBytes: 100 << 30, FreeBytes: 90 << 30}}
	}
	return w.bricks[index]
}

func indexAt(address string) int {
	host, _, _ := net.SplitHostPort(address)
	return int(net.ParseIP(host).To4()[3]) - 10
}

func (w *world) secondsUp(b *fakeBrick) int64 { return int64(w.now.Sub(b.started).Seconds()) }

func (w *world) Report(_ context.Context, address string) (brick.Report, error) {
	report := brick.Report{VolumeID: w.pool().Status.VolumeID, Index: indexAt(address), State: v1alpha1.BrickBlank}
	switch b := w.brick(report.Index); {
	case b.down:
		return report, errors.New("no route")
	case b.refusal != "":
		report.State, report.Message = v1alpha1.BrickRefused, b.refusal
	case b.stamped:
		report.State, report.Stamped, report.PoolUsage = v1alpha1.BrickUp, true, b.usage
		if !b.started.IsZero() {
			report.Protocol, report.UpSeconds = brick.Protocol, w.secondsUp(b)
		}
	}
	return report, nil
}

func (w *world) Order(_ context.Context, address string, order brick.Order, _, _ string) error {
	b := w.brick(indexAt(address))
	return w.process.Write(func() error {
		if order == brick.OrderHeal {
			b.sweeps++
		} else {
			b.stamped = true
			b.stamps++
		}
		return nil
	})
}

// pass reconciles once, and then gives each StatefulSet its pod.
func (w *world) pass() {
	w.Helper()
	if _, err := w.reconciler.Reconcile(w.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Name: w.name}}); !w.process.Dead() {
		w.must(err)
	}
	w.runPods()
}

func (w *world) runPods() {
	w.Helper()
	var p v1alpha1.StoragePool
	if !w.get("P", &p) {
		return
	}
	for _, m := range pool.Members(&p) {
		var set appsv1.StatefulSet
		if !w.get(m.Name, &set) {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
		pod.Namespace, pod.Name = set.Namespace, m.PodName()
		if set.Status.ObservedGeneration < set.Generation {
			set.Status.ObservedGeneration = set.Generation
			w.must(server.Client.Status().Update(w.Context(), &set))
		}
		if *set.Spec.Replicas == 0 {
			if !w.brick(m.Index).unreachable {
				w.must(client.IgnoreNotFound(server.Client.Delete(w.Context(), pod)))
			}
			continue
		}
		if !w.get(pod.Name, &corev1.Pod{}) {
			w.must(server.Client.Create(w.Context(), pod))
			pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: fmt.Sprintf("127.0.0.%d", 10+m.Index)}
			w.must(server.Client.Status().Update(w.Context(), pod))
		}
	}
}

// settle reconciles until a pass writes nothing, and checks the reason and phrases of the outcome.
func (w *world) settle(reason string, phrases ...string) {
	w.Helper()
	for round := 0; ; round++ {
		w.process.KillAfter(0)
		if w.pass(); w.process.Writes() == 0 {
			break
		} else if round == 10 {
			w.Fatalf("the controller goes on writing: %+v", w.pool().Status)
		}
	}
	p := w.pool()
	said, _ := reconcile.Read(p.Status.Conditions, p.Generation)
	if said.Reason != reason {
		w.Fatalf("the outcome is %+v, want the reason %s", said, reason)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said.Message, phrase) {
			w.Errorf("the message lacks %q: %s", phrase, said.Message)
		}
	}
}

func (w *world) wantStamps(each int) {
	w.Helper()
	for index := range w.pool().Spec.Bricks {
		if got := w.brick(index).stamps; got != each {
			w.Errorf("brick %d was stamped %d times, want %d", index, got, each)
		}
	}
}
