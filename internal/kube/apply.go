package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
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
	if equality.Semantic.DeepDerivative(fields, have.Object) && !extended(fields, have) {
		return nil
	}
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}),
		client.FieldOwner(FieldManager), client.ForceOwnership)
}

// extended finds what DeepDerivative overlooks: an addition to one of our atomic lists or maps, which its writer then owns whole.
// An addition anywhere else, such as the annotation of `kubectl rollout restart`, is one that no apply would remove.
func extended(want map[string]any, have *unstructured.Unstructured) bool {
	for _, entry := range have.GetManagedFields() {
		var theirs fieldpath.Set
		if entry.Manager == FieldManager || entry.FieldsV1 == nil || theirs.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		for field := range theirs.Leaves().All() {
			if ours := valueAt(want, field); ours != nil && !equality.Semantic.DeepEqual(ours, valueAt(have.Object, field)) {
				return true
			}
		}
	}
	return false
}

// valueAt returns a field of an object, or nil. A member of a set is never found, and needs no apply.
func valueAt(value any, field fieldpath.Path) any {
	for _, step := range field {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		at := slices.IndexFunc(items, func(item any) bool { return hasKey(item, step) })
		switch {
		case step.FieldName != nil:
			value = fields[*step.FieldName]
		case at >= 0:
			value = items[at]
		default:
			return nil
		}
	}
	return value
}

func hasKey(item any, step fieldpath.PathElement) bool {
	fields, isObject := item.(map[string]any)
	if !isObject || step.Key == nil {
		return false
	}
	for _, key := range *step.Key {
		if fmt.Sprint(fields[key.Name]) != fmt.Sprint(key.Value.Unstructured()) { // a number may be of either type
			return false
		}
	}
	return true
}
