package operator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// pruneStorageNodes deletes the StorageNodes of Nodes that are gone. An owner
// reference would not do: claims must outlive a Node that is registered anew.
func pruneStorageNodes(mgr manager.Manager, live client.Client) error {
	noUpdates := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return builder.ControllerManagedBy(mgr).
		WithOptions(controller.Options{SkipNameValidation: new(true)}).
		For(&v1alpha1.StorageNode{}, builder.WithPredicates(reconcile.SpecChanged)).
		Watches(&corev1.Node{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(noUpdates)).
		Complete(ctrl.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			if mgr.GetCache().Get(ctx, request.NamespacedName, &corev1.Node{}) == nil {
				return ctrl.Result{}, nil // if the Node has gone after all, its event is still to come
			}
			return ctrl.Result{}, client.IgnoreNotFound(pruneStorageNode(ctx, live, request.NamespacedName))
		}))
}

func pruneStorageNode(ctx context.Context, live client.Client, key client.ObjectKey) error {
	var node v1alpha1.StorageNode
	if err := live.Get(ctx, key, &node); err != nil || len(node.Spec.Claims) > 0 || len(node.Spec.AwaitingDisk) > 0 {
		return err
	}
	if err := live.Get(ctx, key, &corev1.Node{}); !apierrors.IsNotFound(err) {
		return err
	}
	// A claim made since the read fails the precondition.
	return live.Delete(ctx, &node, client.Preconditions{UID: &node.UID, ResourceVersion: &node.ResourceVersion})
}
