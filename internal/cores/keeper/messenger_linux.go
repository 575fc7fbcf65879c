package keeper

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ownnode"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// messenger carries orders from the StorageNode, and reports to it.
type messenger struct {
	client client.WithWatch
	node   string
	wake   func()
	sent   chan struct{}
	// earlier is the drift that keepers before this one counted. It is nil until the StorageNode has been read.
	earlier *v1alpha1.CoreDrift

	mu     sync.Mutex
	wanted orders
	report *v1alpha1.NodeCores
}

func newMessenger(cfg *rest.Config, node string, wake func()) (*messenger, error) {
	c, err := ownnode.Connect(cfg)
	return &messenger{client: c, node: node, wake: wake, sent: make(chan struct{}, 1)}, err
}

func (m *messenger) orders() orders {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wanted
}

// send replaces a report that has yet to go out.
func (m *messenger) send(report *v1alpha1.NodeCores) {
	m.mu.Lock()
	m.report = report
	m.mu.Unlock()
	select {
	case m.sent <- struct{}{}:
	default:
	}
}

// follow goes on until the watch ends.
func (m *messenger) follow(ctx context.Context) error {
	return ownnode.Follow(ctx, m.client, m.node, m, m.sent)
}

// Fetch reads the StorageNode, and passes its orders on.
func (m *messenger) Fetch(ctx context.Context) (*v1alpha1.StorageNode, error) {
	node := &v1alpha1.StorageNode{}
	if err := m.client.Get(ctx, client.ObjectKey{Name: m.node}, node); err != nil {
		return nil, err
	}
	if node.Status.Cores == nil || m.earlier == nil {
		m.earlier = &v1alpha1.CoreDrift{}
		if node.Status.Cores != nil {
			m.earlier = node.Status.Cores.Drift.DeepCopy()
		}
	}
	own := node.DeepCopy()
	wanted := orders{Assignment: own.Spec.Cores, Overrides: own.Spec.Overrides}
	if own.Status.Topology != nil {
		wanted.Topology = *own.Status.Topology
	}
	m.mu.Lock()
	m.wanted = wanted
	m.mu.Unlock()
	m.wake()
	return node, nil
}

// Publish writes the report if it differs, and speaks of the node's present orders.
func (m *messenger) Publish(ctx context.Context, node *v1alpha1.StorageNode) error {
	m.mu.Lock()
	report := m.report.DeepCopy()
	m.mu.Unlock()
	if report == nil || node.Spec.Cores == nil || report.Observed != Digest(node.Spec.Cores) {
		return nil
	}
	if report.Drift.Found == 0 {
		report.Drift = *m.earlier
	} else {
		report.Drift.Found += m.earlier.Found
		report.Drift.Repaired += m.earlier.Repaired
	}
	before := node.DeepCopy()
	node.Status.Cores = report
	return reconcile.PatchStatus(ctx, m.client, before, node)
}
