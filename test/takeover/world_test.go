// Package takeover_test runs adoptions and imports against a real API server, with the operator killed after each write, and under the fault harness.
package takeover_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/accounts"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/faults"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Stowage: true}) }

// world plays the nodes, the provisioner and the pool's controller, for one pool with a name of its own.
type world struct {
	*testing.T
	name    string
	process faults.Process
	// operator has the rights that an installation gives the operator, and no more.
	operator client.WithWatch
	op       *v1alpha1.PoolOperation
	// storage is keyed by path.
	storage map[string]*brick.Finding
	volumes []volume.Record
	// life is how many writes the operator makes before it dies. With 0 it lives on.
	life int
	// react is called after each visit.
	react func()
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, name: server.Namespace(t), storage: map[string]*brick.Finding{}, life: 1, react: func() {}}
	w.operator = accounts.Client(t, server, settings.Default().ServiceAccounts.Operator)
	for _, host := range []string{"h0", "h1"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-" + host, Labels: map[string]string{corev1.LabelHostname: host}}}
		w.must(client.IgnoreAlreadyExists(server.Client.Create(t.Context(), node)))
	}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(server.Client.Create(w.Context(), object))
	}
}

// get reads an object, and tells whether it exists. The namespace is ignored for kinds that have none.
func (w *world) get(name string, object client.Object) bool {
	w.Helper()
	err := server.Client.Get(w.Context(), client.ObjectKey{Namespace: w.name, Name: name}, object)
	w.must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.name, Name: name}
}

func (w *world) path(i int) string { return fmt.Sprintf("/%s/%d", w.name, i) }

func (w *world) begin(id string, work v1alpha1.PoolWork) {
	w.op = &v1alpha1.PoolOperation{ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: v1alpha1.PoolOperationSpec{Pool: w.name, VolumeID: id, Work: work}}
	w.create(w.op)
}

func (w *world) reconciler(live client.Client, now func() time.Time) *operation.Reconciler {
	return &operation.Reconciler{Events: &events.FakeRecorder{}, Cluster: operation.Cluster{Live: live, Settings: settings.Default(), Records: w, Visitor: w, Now: now}}
}

// visit runs an operator for one life, and returns what the operation then says, or "gone".
func (w *world) visit() string {
	w.Helper()
	w.process.KillAfter(w.life)
	if _, err := w.reconciler(w.process.Client(w.operator), time.Now).Reconcile(w.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Name: w.name}}); !w.process.Dead() {
		w.must(err)
	}
	w.servePool()
	w.react()
	return w.said()
}

// said reads the operation again.
func (w *world) said() string {
	w.Helper()
	if w.op = (&v1alpha1.PoolOperation{}); !w.get(w.name, w.op) {
		return "gone"
	}
	said, _ := reconcile.Read(w.op.Status.Conditions, w.op.Generation)
	return said.Message
}

// until visits until the operation says something.
func (w *world) until(text string) {
	w.Helper()
	var said string
	for range 100 {
		if said = w.visit(); strings.Contains(said, text) {
			return
		}
	}
	w.Fatalf("at %s the operation says %q, and not %q", w.op.Status.Step, said, text)
}

func (w *world) servePool() {
	var pool v1alpha1.StoragePool
	if w.get(w.name, &pool) && !pool.Serving() {
		pool.Status.Health, pool.Status.VolumeID = v1alpha1.PoolHealthy, pool.Spec.VolumeID
		for range pool.Spec.Bricks {
			pool.Status.Bricks = append(pool.Status.Bricks, v1alpha1.BrickStatus{State: v1alpha1.BrickUp})
		}
		w.must(server.Client.Status().Update(w.Context(), &pool))
	}
}

// change is a write that is not to the API server.
func (w *world) change(do func()) error { return w.process.Write(func() error { do(); return nil }) }

func (w *world) Run(_ context.Context, _ string, tasks []visit.Task) (outputs []string, _ string, err error) {
	for _, task := range tasks {
		found := w.storage[task.Brick.Path]
		if move, ok := task.Request.(brick.TakeOver); ok && move.Undo != (found.Stamp == nil) {
			return nil, "waiting for the other bricks", w.change(func() {
				if found.Stamp, found.VolumeID = &move.Stamp, move.Stamp.VolumeID; move.Undo {
					found.Stamp, found.VolumeID = nil, move.KadaluID
				}
			})
		}
		text, err := json.Marshal(found)
		w.must(err)
		outputs = append(outputs, string(text))
	}
	return outputs, "", nil
}

func (*world) End(context.Context, string, int) (bool, error) { return true, nil }

func (w *world) Adopt(_ context.Context, _ *v1alpha1.StoragePool, claimed []volume.Record) error {
	if len(w.volumes) > 0 || len(claimed) == 0 {
		return nil
	}
	return w.change(func() { w.volumes = claimed })
}

func (w *world) HandBack(context.Context, *v1alpha1.StoragePool) error {
	if len(w.volumes) == 0 {
		return nil
	}
	return w.change(func() { w.volumes = nil })
}

func (w *world) List(context.Context, *v1alpha1.StoragePool) (listing csi.Listing, _ error) {
	for _, record := range w.volumes {
		listing.Volumes = append(listing.Volumes, volume.Report{Record: record})
	}
	return listing, nil
}
