package rook

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The value of the label "app" on Rook's operator, and the ConfigMap of its settings.
const (
	OperatorApp    = "rook-ceph-operator"
	OperatorConfig = "rook-ceph-operator-config"
)

const (
	hostnameSetting  = "ROOK_CUSTOM_HOSTNAME_LABEL"
	operatorLabelKey = "rook.io/operator-namespace"
)

// OperatorNamespace finds the namespace of the operator that runs a cluster, which labels its monitors with it.
// Before there is a monitor it is taken to be the cluster's own, as in Rook's examples.
func OperatorNamespace(ctx context.Context, c client.Reader, cluster Cluster) (string, error) {
	var monitors corev1.PodList
	err := c.List(ctx, &monitors, client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{"app": "rook-ceph-mon"})
	if err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("find the namespace of Rook's operator: %w", err)
	}
	for i := range monitors.Items {
		if namespace := monitors.Items[i].Labels[operatorLabelKey]; namespace != "" {
			return namespace, nil
		}
	}
	return cluster.GetNamespace(), nil
}

// HostnameLabel is the Node label by which Rook pins pods. An empty operatorNamespace is found from the cluster.
// A user who may not read the operator's settings gets Rook's default.
func HostnameLabel(ctx context.Context, c client.Reader, operatorNamespace string, cluster Cluster) (string, error) {
	if operatorNamespace == "" {
		var err error
		if operatorNamespace, err = OperatorNamespace(ctx, c, cluster); err != nil {
			return "", err
		}
	}
	label, err := operatorSetting(ctx, c, operatorNamespace, hostnameSetting)
	if err != nil {
		return "", fmt.Errorf("read the settings of Rook's operator in namespace %s: %w", operatorNamespace, err)
	}
	return cmp.Or(label, corev1.LabelHostname), nil
}

// operatorSetting reads a setting as the operator does: from its ConfigMap, else from its environment,
// which is where the Helm chart puts some.
func operatorSetting(ctx context.Context, c client.Reader, namespace, name string) (string, error) {
	var config corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: OperatorConfig}, &config)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return "", err
	}
	if value, set := config.Data[name]; set {
		return value, nil
	}
	var operators corev1.PodList
	err = c.List(ctx, &operators, client.InNamespace(namespace), client.MatchingLabels{"app": OperatorApp})
	if err != nil && !apierrors.IsForbidden(err) {
		return "", err
	}
	for i := range operators.Items {
		if value := Variable(&operators.Items[i].Spec, name); value != "" {
			return value, nil
		}
	}
	return "", nil
}
