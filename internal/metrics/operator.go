package metrics

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
)

var (
	podsWanted = gauge("stowage_node_pods_wanted", "Pods that one of Stowage's DaemonSets should have. Only mount holders have a pool.", "role", "pool")
	podsReady  = gauge("stowage_node_pods_ready", "Those that are ready.", "role", "pool")
)

// Operator has what Stowage's resources say. The cache must hold no DaemonSets but those of Stowage's namespace.
func Operator(cache client.Reader) Source {
	return Source{"operator", func(ctx context.Context, s sheet) error {
		for _, list := range []client.ObjectList{
			&v1alpha1.StorageNodeList{}, &v1alpha1.DriveGroupList{}, &v1alpha1.OSDRemovalList{},
			&v1alpha1.StoragePoolList{}, &v1alpha1.PoolOperationList{}, &v1alpha1.CoreLayoutList{}, &appsv1.DaemonSetList{},
		} {
			if err := cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
				return fmt.Errorf("read the cache's %T: %w", list, err)
			}
			if err := meta.EachListItem(list, func(object runtime.Object) error { s.object(object); return nil }); err != nil {
				return err
			}
		}
		return nil
	}}
}

// object must not change what it is given, which is the cache's own.
func (s sheet) object(object runtime.Object) {
	switch o := object.(type) {
	case *v1alpha1.StorageNode:
		s.disks(o)
		s.cores(o)
	case *v1alpha1.DriveGroup:
		s.driveGroup(o)
	case *v1alpha1.OSDRemoval:
		s.removal(o)
	case *v1alpha1.StoragePool:
		s.pool(o)
	case *v1alpha1.PoolOperation:
		s.operation(o)
	case *v1alpha1.CoreLayout:
		s.layout(o)
	case *appsv1.DaemonSet:
		s.nodePods(o)
	}
}

func (s sheet) nodePods(set *appsv1.DaemonSet) {
	if set.Labels[settings.NameLabel] != settings.Name {
		return
	}
	role, pool := set.Labels[settings.ComponentLabel], set.Labels[v1alpha1.PoolLabel]
	s.add(podsWanted, float64(set.Status.DesiredNumberScheduled), role, pool)
	s.add(podsReady, float64(set.Status.NumberReady), role, pool)
}
