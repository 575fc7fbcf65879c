package kube

import corev1 "k8s.io/api/core/v1"

// TrimNode is a cache's transform. It drops the lists that make up most of a Node, and that no role reads.
func TrimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields, node.Status.Images, node.Status.VolumesInUse, node.Status.VolumesAttached = nil, nil, nil, nil
	}
	return object, nil
}
