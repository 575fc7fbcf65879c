package service

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Pools outlive a removed service, and Rook would resize them to whatever the
// next object of that name says. So a removal leaves their definitions in a
// ConfigMap, and the next apply takes them from there.

const keptKey = "pools.json"

var poolFields = []field{metadataPool, dataPool, dataPools, preservePoolNames}

func keptRecord(object *unstructured.Unstructured) *corev1.ConfigMap {
	name := "stowage-kept-" + strings.ToLower(object.GetKind()) + "-" + object.GetName()
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: name}}
}

func rememberPools(ctx context.Context, c client.Client, cluster rook.Cluster, object *unstructured.Unstructured) error {
	pools := &unstructured.Unstructured{Object: map[string]any{}}
	copyPools(pools, object)
	text, err := json.Marshal(pools.Object)
	if err != nil {
		return err
	}
	record := corev1apply.ConfigMap(keptRecord(object).Name, object.GetNamespace()).
		WithOwnerReferences(metav1apply.OwnerReference().
			WithAPIVersion(cluster.GetAPIVersion()).WithKind(cluster.GetKind()).WithName(cluster.GetName()).WithUID(cluster.GetUID())).
		WithData(map[string]string{keptKey: string(text)})
	if err := c.Apply(ctx, record, client.ForceOwnership); err != nil {
		return fmt.Errorf("record the pools that stay: %w", err)
	}
	return nil
}

// keptPools returns an object that has only the pools left by a removed one of this name, or nil.
func keptPools(ctx context.Context, c client.Reader, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	record := keptRecord(object)
	err := c.Get(ctx, client.ObjectKeyFromObject(record), record)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	pools := &unstructured.Unstructured{Object: map[string]any{}}
	if err == nil {
		err = json.Unmarshal([]byte(record.Data[keptKey]), &pools.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("look in ConfigMap %s for pools left by an earlier service: %w", record.Name, err)
	}
	return pools, nil
}

func forgetPools(ctx context.Context, c client.Writer, object *unstructured.Unstructured) error {
	return client.IgnoreNotFound(c.Delete(ctx, keptRecord(object)))
}

func copyPools(to, from *unstructured.Unstructured) {
	from = from.DeepCopy()
	for _, f := range poolFields {
		if value := f.get(from); value != nil {
			f.set(to, value)
		}
	}
}
