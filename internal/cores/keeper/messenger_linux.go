package keeper

import (
	"context"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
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
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("StorageNode"), meta.RESTScopeRoot)
	c, err := client.NewWithWatch(cfg, client.Options{Scheme: scheme, Mapper: mapper, FieldOwner: kube.FieldManager})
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

func (m *messenger) run(ctx context.Context) {
	for {
		pause := 100 * time.Millisecond
		if err := m.follow(ctx); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			slog.Error("cannot follow the StorageNode; keeping to the last layout", "error", err)
			pause = 3 * time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 1)):
		}
	}
}

// follow goes on until the watch ends.
func (m *messenger) follow(ctx context.Context) error {
	// The watch comes first, so that nothing falls between it and the read.
	watcher, err := m.client.Watch(ctx, &v1alpha1.StorageNodeList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}, client.MatchingFields{"metadata.name": m.node})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	node, err := m.fetch(ctx)
	for err == nil {
		if err = m.publish(ctx, node); err != nil {
			break
		}
		select {
		case <-ctx.Done():
			return nil
		case <-m.sent:
		case event := <-watcher.ResultChan():
			seen, ok := event.Object.(*v1alpha1.StorageNode)
			if !ok {
				return nil
			}
			// An event may be older than our own last write, so it is only a cue to read.
			if seen.ResourceVersion != node.ResourceVersion {
				node, err = m.fetch(ctx)
			}
		}
	}
	return err
}

func (m *messenger) fetch(ctx context.Context) (*v1alpha1.StorageNode, error) {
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

// publish writes the report if it differs, and speaks of the node's present orders.
func (m *messenger) publish(ctx context.Context, node *v1alpha1.StorageNode) error {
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
