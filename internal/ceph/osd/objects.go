package osd

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// get reads an object, and returns nil if there is none.
func get[T any, P interface {
	*T
	kubeclient.Object
}](ctx context.Context, c kubeclient.Reader, namespace, name string) (P, error) {
	if name == "" {
		return nil, nil
	}
	object := P(new(T))
	if err := c.Get(ctx, kubeclient.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
		return nil, kubeclient.IgnoreNotFound(err)
	}
	return object, nil
}

// nodeGone tells whether an administrator has given a node up, so that nothing can be left to do on it.
func nodeGone(node *corev1.Node) bool {
	return node == nil || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

func nodeReady(node *corev1.Node) bool {
	return !nodeGone(node) && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
