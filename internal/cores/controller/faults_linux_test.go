package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/corenode"
	"github.com/stowage-dev/stowage/test/faults"
)

// stage has two nodes of sixteen cores, whose keepers do as they are told once they run.
type stage struct {
	bed
	run *faults.Run
}

var stageNodes = []string{"m", "n"}

func newStage(r *faults.Run) stage {
	s := stage{bed{T: r.T, Reconciler: &Reconciler{
		Settings: settings.Default(), Events: &events.FakeRecorder{},
		CephNamespaces: func(context.Context) ([]string, error) { return nil, nil },
	}}, r}
	s.Settings.Namespace = server.Namespace(r)
	for _, name := range stageNodes {
		stored := &v1alpha1.StorageNode{ObjectMeta: named(name)}
		s.must(server.Client.Create(r.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}}))
		s.must(server.Client.Create(r.Context(), stored))
		stored.Status.Topology = (&corenode.Node{Cores: 16}).Topology()
		for i := range stored.Status.Topology.Cores {
			stored.Status.Topology.Cores[i].BaseFrequencyKHz = 2e6 + int64(i%2)*1e6
		}
		s.must(server.Client.Status().Update(r.Context(), stored))
	}
	r.Start(faults.Cast{
		Register: func(mgr manager.Manager, live client.Client) error {
			fresh := *s.Reconciler
			fresh.Live, fresh.Cache = live, mgr.GetCache()
			return fresh.Register(mgr)
		},
		Move: s.answer, Always: s.leavesNoKeeperWithoutOrders, Outcome: s.outcome,
		MayChange: map[string][]string{
			"Node":        {"metadata.labels.stowage.dev/", "metadata.labels." + v1alpha1.CMKNodeLabel, "spec.taints"},
			"StorageNode": {"spec.cores", "status.cores"},
		},
		Restored: []string{"DaemonSet", "Node", "StorageNode"}, Reapplied: []string{"CoreLayout"},
	})
	return s
}

func (s stage) has(object client.Object) bool {
	return s.run.State().Get(s.Context(), client.ObjectKeyFromObject(object), object) == nil
}

func (s stage) pair(name string) (*corev1.Node, *v1alpha1.StorageNode) {
	node, stored := &corev1.Node{ObjectMeta: named(name)}, &v1alpha1.StorageNode{ObjectMeta: named(name)}
	s.has(node)
	s.has(stored)
	return node, stored
}

func (s stage) answer() {
	for _, name := range stageNodes {
		node, stored := s.pair(name)
		if node.Labels[v1alpha1.CoreLayoutLabel] == "" || !s.has(keepers(s.Settings)) {
			continue
		}
		before := stored.DeepCopy()
		stored.Status.Cores = &v1alpha1.NodeCores{Observed: keeper.Digest(stored.Spec.Cores), State: v1alpha1.CoresInForce}
		if stored.Spec.Cores.Release {
			stored.Status.Cores.State = v1alpha1.CoresReleased
		}
		s.must(reconcile.PatchStatus(s.Context(), server.Client, before, stored))
	}
}

func (s stage) leavesNoKeeperWithoutOrders(write faults.Write) error {
	for _, name := range stageNodes {
		node, stored := s.pair(name)
		marked, report := node.Labels[v1alpha1.CoreLayoutLabel] != "", stored.Status.Cores
		switch {
		case marked && stored.Spec.Cores == nil:
			return fmt.Errorf("the keeper of %s has no orders", name)
		case report != nil && report.State == v1alpha1.CoresInForce && (!marked || write.Kind == "DaemonSet" && !write.After(&appsv1.DaemonSet{})):
			return errors.New("a keeper is taken away before it has let go")
		}
	}
	return nil
}

func (s stage) outcome() []string {
	lines := []string{fmt.Sprint("keepers: ", s.has(keepers(s.Settings)))}
	for _, name := range stageNodes {
		node, stored := s.pair(name)
		lines = append(lines, fmt.Sprint(node.Labels, len(node.Spec.Taints), keeper.Digest(stored.Spec.Cores), stored.Status.Cores != nil))
	}
	if layout := (&v1alpha1.CoreLayout{ObjectMeta: named("fast")}); s.has(layout) {
		said, _ := reconcile.Read(layout.Status.Conditions, layout.Generation)
		lines = append(lines, said.Message)
	}
	return lines
}

func (s stage) untilInForce(layout *v1alpha1.CoreLayout, where string) {
	s.Helper()
	s.run.Until("a layout on "+where, func() bool {
		s.has(layout)
		said, current := reconcile.Read(layout.Status.Conditions, layout.Generation)
		return current && said.Message == "in force on "+where
	})
}

func TestALayoutUnderFaults(t *testing.T) {
	faults.Sweep(t, server, func(r *faults.Run) {
		s := newStage(r)
		layout := s.create("fast", 1, 0)
		s.patch(layout, `{"spec":{"nodes":["m","n"],"taint":true,"cmk":{}}}`)
		s.untilInForce(layout, "2 nodes")
		s.must(server.Client.Delete(r.Context(), layout))
		r.Until("a clean cluster", func() bool { return !s.has(layout) && !s.has(keepers(s.Settings)) })

		layout = s.create("fast", 2, 1)
		s.untilInForce(layout, "n")
		r.Reapply(layout)
		s.untilInForce(layout, "n")
		s.patch(layout, `{"spec":{"nodes":["m"]}}`)
		s.untilInForce(layout, "m")
	})
}

func TestEveryEditOfALayout(t *testing.T) {
	fields := map[string]faults.Edit{
		"nodes":                {To: "nodes: [m]"},
		"nodeSelector":         {To: "nodes: null, nodeSelector: {}"},
		"exclusiveNonIsolcpus": {To: "exclusiveNonIsolcpus: '15'"},
		"coreClasses":          {To: "coreClasses: SST-BF"},
		"taint":                {To: "taint: true"},
		"cmk.installDir":       {From: "cmk: {}", To: "cmk: {installDir: /host/bin}"},
		"storage.mode":         {To: "storage: {mode: packed}"},
	}
	for _, pool := range []string{"exclusive", "shared", "storage"} {
		for field, value := range map[string]string{"cores": "3", "mode": "spread", "socket": "1", "numaNode": "1"} {
			if _, special := fields[pool+"."+field]; !special {
				fields[pool+"."+field] = faults.Edit{To: fmt.Sprintf("%s: {%s: %s}", pool, field, value)}
			}
		}
	}
	faults.Specs{
		Begin: func(r *faults.Run) client.Object {
			newStage(r)
			two := v1alpha1.CorePoolSpec{Cores: 2}
			return &v1alpha1.CoreLayout{ObjectMeta: named("fast"), Spec: v1alpha1.CoreLayoutSpec{Nodes: []string{"n"}, Exclusive: two, Shared: two, Storage: two}}
		},
		Fields: fields,
		Bad:    []string{"exclusive: {cores: 99}", "nodes: [typo]", "nodes: null, nodeSelector: {matchLabels: {not a key: x}}", "shared: {socket: 7}"},
	}.Check(t, server)
}
