package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// frozen is a cache that has stopped at the present.
func (b bed) frozen() client.Reader {
	var (
		nodes  corev1.NodeList
		stored v1alpha1.StorageNodeList
	)
	b.must(server.Client.List(b.Context(), &nodes))
	b.must(server.Client.List(b.Context(), &stored))
	return interceptor.NewClient(server.Client, interceptor.Funcs{List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
		if list, ok := list.(*corev1.NodeList); ok {
			nodes.DeepCopyInto(list)
			return nil
		}
		stored.DeepCopyInto(list.(*v1alpha1.StorageNodeList))
		return nil
	}})
}

func (b bed) passOnce() {
	b.Helper()
	_, err := b.Reconcile(b.Context(), ctrl.Request{})
	b.must(err)
}

func TestALayoutOutlastsACacheThatMissedItsNodes(t *testing.T) {
	b := newBed(t)
	b.Cache = b.frozen()
	defer func() { b.Cache = nil }()
	layout := b.create("l", 1, 1)
	b.passOnce()
	b.must(server.Client.Delete(t.Context(), layout))
	b.passOnce()
	if cores := b.stored().Spec.Cores; cores == nil || !cores.Release || len(get(b, layout).Finalizers) == 0 {
		t.Errorf("the node has %+v, and the layout the finalizers %v", cores, layout.Finalizers)
	}
	get(b, keepers(b.Settings))
	b.patch(layout, `{"metadata": {"finalizers": null}}`)
}

func TestASettledPassReadsNoNodeLive(t *testing.T) {
	b := newBed(t)
	b.create("l", 1, 1)
	b.passOnce()
	refuseNodes := func(object any) {
		if kind := fmt.Sprintf("%T", object); strings.Contains(kind, "Node") {
			t.Errorf("a live read of %s", kind)
		}
	}
	b.Cache = server.Client
	b.Live = interceptor.NewClient(server.Client, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
			refuseNodes(object)
			return c.Get(ctx, key, object, opts...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			refuseNodes(list)
			return c.List(ctx, list, opts...)
		},
	})
	b.passOnce()
}

func TestTheStatusOfTheLargestLayoutCanBeStored(t *testing.T) {
	nodes := make([]v1alpha1.CoreLayoutNode, 5000)
	for i := range nodes {
		nodes[i] = v1alpha1.CoreLayoutNode{
			Name: fmt.Sprintf("%063d", i), State: v1alpha1.CoresBlocked, Message: strings.Repeat("m", 2048),
			Warnings: []v1alpha1.CoreProblem{{Reason: "AllocatableCPU", Message: strings.Repeat("w", 2048)}},
		}
	}
	shorten(nodes)
	stored, err := json.Marshal(nodes)
	if last := nodes[len(nodes)-1]; err != nil || len(stored) > 1400<<10 || len(nodes[0].Message) != 2048 || last.Warnings[0].Message != "AllocatableCPU" {
		t.Errorf("%d bytes, which end with %+v: %v", len(stored), last, err)
	}
}
