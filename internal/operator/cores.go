package operator

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cores/controller"
	"github.com/stowage-dev/stowage/internal/settings"
)

func addCoreController(mgr manager.Manager, live client.Client, installed settings.Settings) error {
	return (&controller.Reconciler{
		Live: live, Cache: mgr.GetCache(), Settings: installed, Events: mgr.GetEventRecorder("stowage"),
		CephNamespaces: func(ctx context.Context) ([]string, error) { return cephNamespaces(ctx, live) },
	}).Register(mgr)
}

func cephNamespaces(ctx context.Context, live client.Reader) (namespaces []string, err error) {
	clusters := rook.KindCluster.NewList()
	if err := live.List(ctx, clusters); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for _, cluster := range clusters.Items {
		namespaces = append(namespaces, cluster.GetNamespace())
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), nil
}
