package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/corenode"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Stowage: true}) }

// bed is a cluster with one node of eight cores, n. The tests call the controller, and run a real keeper.
type bed struct {
	*testing.T
	*Reconciler
	node *corenode.Node
}

func newBed(t *testing.T) bed {
	installed := settings.Default()
	installed.Namespace = server.Namespace(t)
	b := bed{t, &Reconciler{
		Live: server.Client, Settings: installed, Events: &events.FakeRecorder{},
		CephNamespaces: func(context.Context) ([]string, error) { return nil, nil },
	}, corenode.New(t, "n", 8)}
	node, stored := &corev1.Node{ObjectMeta: named("n")}, &v1alpha1.StorageNode{ObjectMeta: named("n")}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16")}
	b.must(server.Client.Create(t.Context(), node))
	b.must(server.Client.Create(t.Context(), stored))
	stored.Status.Topology = b.node.Topology()
	b.must(server.Client.Status().Update(t.Context(), stored))
	t.Cleanup(func() {
		ctx := context.Background()
		b.must(server.Client.Delete(ctx, node))
		b.must(server.Client.Delete(ctx, stored))
		b.must(server.Client.DeleteAllOf(ctx, &v1alpha1.CoreLayout{}))
		b.Live = server.Client
		_, err := b.Reconcile(ctx, ctrl.Request{})
		b.must(err)
	})
	return b
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (b bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bed) create(name string, exclusive, shared int32) *v1alpha1.CoreLayout {
	b.Helper()
	layout := &v1alpha1.CoreLayout{ObjectMeta: named(name), Spec: v1alpha1.CoreLayoutSpec{
		Nodes: []string{"n"}, Exclusive: v1alpha1.CorePoolSpec{Cores: exclusive}, Shared: v1alpha1.CorePoolSpec{Cores: shared},
	}}
	b.must(server.Client.Create(b.Context(), layout))
	return layout
}

func (b bed) patch(object client.Object, patch string) {
	b.Helper()
	b.must(server.Client.Patch(b.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func get[T client.Object](b bed, object T) T {
	b.Helper()
	b.must(server.Client.Get(b.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func (b bed) stored() *v1alpha1.StorageNode {
	return get(b, &v1alpha1.StorageNode{ObjectMeta: named("n")})
}

// until runs the controller until what look returns has every one of the texts.
func (b bed) until(look func() string, texts ...string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
		_, err := b.Reconcile(b.Context(), ctrl.Request{})
		got, all := look(), true
		for _, text := range texts {
			all = all && strings.Contains(got, text)
		}
		if all {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("want %q, got %s (the last pass returned %v)", texts, got, err)
		}
	}
}

// says waits until a layout's outcome and nodes have the texts, or until it is "gone".
func (b bed) says(name string, texts ...string) {
	b.Helper()
	b.until(func() string {
		var layout v1alpha1.CoreLayout
		if server.Client.Get(b.Context(), client.ObjectKey{Name: name}, &layout) != nil {
			return "gone"
		}
		if outcome, current := reconcile.Read(layout.Status.Conditions, layout.Generation); current {
			return fmt.Sprint(outcome, layout.Status.Nodes)
		}
		return "unseen"
	}, texts...)
}

func (b bed) run(pod corenode.Pod) string {
	b.Helper()
	adjust, _, err := b.node.Run(pod)
	b.must(err)
	return strings.Join(strings.Fields(adjust.String()), " ")
}

func (b bed) admit(name, resource string, count int) corenode.Pod {
	b.Helper()
	b.until(func() string { return fmt.Sprint(len(b.node.Free(resource)) >= count) }, "true")
	pod, err := b.node.Admit(name, resource, count)
	b.must(err)
	return pod
}

func (b bed) wantCPUs(want map[string]string) {
	b.Helper()
	for name, cpus := range want {
		if got := b.node.CPUs(name); got != cpus {
			b.Errorf("%s is on CPUs %s, want %s", name, got, cpus)
		}
	}
}
