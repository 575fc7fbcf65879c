package doctor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/version"
)

// Seen is the objects of a kind, or why they could not be read. A kind that the cluster lacks has none.
type Seen[T any] struct {
	Items []T
	Err   error
}

// State is one look at a cluster.
type State struct {
	Now             time.Time
	CLI, Kubernetes string

	// Settings is nil if Stowage is not installed, or if SettingsErr is not.
	Settings    *settings.Settings
	SettingsErr error
	// Denied are the rights that the user lacks: to install, or once installed, for everyday work.
	Denied Seen[Right]
	// Home is Stowage's namespace, or the one that it would get, if that exists.
	Home Seen[corev1.Namespace]
	// Drift, Deployments, DaemonSets and Pods are Stowage's own.
	Drift       Seen[Drift]
	Deployments Seen[appsv1.Deployment]
	DaemonSets  Seen[appsv1.DaemonSet]
	Pods        Seen[corev1.Pod]

	Nodes         Seen[corev1.Node]
	Clusters      Seen[Cluster]
	RookOperators Seen[corev1.Pod]

	StorageNodes Seen[v1alpha1.StorageNode]
	DriveGroups  Seen[v1alpha1.DriveGroup]
	Removals     Seen[v1alpha1.OSDRemoval]
	Pools        Seen[v1alpha1.StoragePool]
	Operations   Seen[v1alpha1.PoolOperation]
	Layouts      Seen[v1alpha1.CoreLayout]

	// only is the choice of CephClusters.
	only rook.Selector
}

// Observe reads the cluster, and of its CephClusters those that the selector matches. It stores nothing there,
// and reads no Secret. It fails only if the server does not answer or does not know the user.
func Observe(ctx context.Context, config *rest.Config, c client.Client, only rook.Selector) (*State, error) {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	release, err := server.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	s := &State{Now: time.Now(), CLI: version.String(), Kubernetes: release.GitVersion, only: only}
	var reads sync.WaitGroup
	reads.Go(func() { s.observeStowage(ctx, c) })
	reads.Go(func() { s.observeRook(ctx, c) })
	reads.Go(func() { s.Nodes = list[corev1.Node](ctx, c, &corev1.NodeList{}) })
	reads.Go(func() { s.StorageNodes = list[v1alpha1.StorageNode](ctx, c, &v1alpha1.StorageNodeList{}) })
	s.DriveGroups = list[v1alpha1.DriveGroup](ctx, c, &v1alpha1.DriveGroupList{})
	s.Removals = list[v1alpha1.OSDRemoval](ctx, c, &v1alpha1.OSDRemovalList{})
	s.Pools = list[v1alpha1.StoragePool](ctx, c, &v1alpha1.StoragePoolList{})
	s.Operations = list[v1alpha1.PoolOperation](ctx, c, &v1alpha1.PoolOperationList{})
	s.Layouts = list[v1alpha1.CoreLayout](ctx, c, &v1alpha1.CoreLayoutList{})
	reads.Wait()
	return s, ctx.Err()
}

func (s *State) observeStowage(ctx context.Context, c client.Client) {
	installed, err := settings.Find(ctx, c)
	if errors.Is(err, settings.ErrNotInstalled) {
		installed = settings.Default()
	} else if s.SettingsErr = err; err != nil {
		return
	}
	s.Home = list[corev1.Namespace](ctx, c, &corev1.NamespaceList{}, client.MatchingFields{"metadata.name": installed.Namespace})
	if err != nil {
		s.Denied = deniedToInstall(ctx, c, installed)
		return
	}
	s.Settings = &installed
	s.Denied = denied(ctx, c, everydayRights(installed.Namespace))
	s.Drift = drift(ctx, c, installed)
	ours := []client.ListOption{client.InNamespace(installed.Namespace), client.MatchingLabels{settings.NameLabel: settings.Name}}
	s.Deployments = list[appsv1.Deployment](ctx, c, &appsv1.DeploymentList{}, ours...)
	s.DaemonSets = list[appsv1.DaemonSet](ctx, c, &appsv1.DaemonSetList{}, ours...)
	s.Pods = list[corev1.Pod](ctx, c, &corev1.PodList{}, ours...)
}

func list[T any](ctx context.Context, c client.Reader, into client.ObjectList, options ...client.ListOption) Seen[T] {
	if err := c.List(ctx, into, options...); meta.IsNoMatchError(err) {
		return Seen[T]{}
	} else if err != nil {
		return Seen[T]{Err: err}
	}
	items, err := meta.GetItemsPtr(into)
	if typed, ok := items.(*[]T); ok {
		return Seen[T]{Items: *typed}
	}
	return Seen[T]{Err: errors.Join(fmt.Errorf("%T holds other items", into), err)}
}

// reporting are the StorageNodes of the Nodes that still exist.
func (s *State) reporting() (nodes []*v1alpha1.StorageNode) {
	exists := map[string]bool{}
	for i := range s.Nodes.Items {
		exists[s.Nodes.Items[i].Name] = true
	}
	for i := range s.StorageNodes.Items {
		if node := &s.StorageNodes.Items[i]; node.Status.ObservedAt != nil && (exists[node.Name] || s.Nodes.Err != nil) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// withoutAgents tells whether a check that rests on the agents has nothing to go by, and records why.
func (s *State) withoutAgents(r *Result) bool {
	if r.blind(s.SettingsErr, s.StorageNodes.Err) || r.skipIf(s.Settings == nil, "it takes Stowage's agents; run this again after `stowage install`") {
		return true
	}
	return len(s.reporting()) == 0 && r.blind(errors.New("no agent has reported yet"))
}
