package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// appliedAnnotation holds a hash of what was last applied, which shows a field that is no longer wanted.
const appliedAnnotation = "stowage.dev/applied"

// Apply makes an object that is wholly ours, or sets it to these fields. It writes nothing if the object has them.
func Apply(ctx context.Context, c client.Client, object client.Object) error {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	text, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(fields, fmt.Sprintf("%.8x", sha256.Sum256(text)), "metadata", "annotations", appliedAnnotation); err != nil {
		return err
	}
	have := &unstructured.Unstructured{}
	have.SetGroupVersionKind(kind)
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), have); client.IgnoreNotFound(err) != nil {
		return err
	}
	if equality.Semantic.DeepDerivative(fields, have.Object) && !slices.ContainsFunc(have.GetManagedFields(), isAnothersSpec) {
		return nil
	}
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}),
		client.FieldOwner(FieldManager), client.ForceOwnership)
}

// isAnothersSpec finds what DeepDerivative overlooks: something that was added to one of our lists or maps.
// An apply undoes that in an atomic one. Elsewhere it stays, and each pass sends an apply that changes nothing.
func isAnothersSpec(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager != FieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:spec"`)
}
