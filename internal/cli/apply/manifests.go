package apply

import (
	"fmt"
	"io"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/kube"
)

// revision is the manifest of one object before and after a whole run. Before is nil for a new object.
type revision struct {
	name          string
	before, after *unstructured.Unstructured
}

// revisions sums up the edits of each object. A later step has planned on top of an earlier one.
func revisions(previews []change.Preview) ([]revision, error) {
	var all []revision
	for _, preview := range previews {
		for _, edit := range preview.Edits {
			after, err := manifestOf(edit.After)
			if err != nil {
				return nil, err
			}
			name := path.Join(after.GetKind(), after.GetNamespace(), after.GetName())
			if i := slices.IndexFunc(all, func(r revision) bool { return r.name == name }); i >= 0 {
				if preview.Outcome != change.Unchanged {
					all[i].after = after
				}
				continue
			}
			r := revision{name: name, after: after}
			if edit.Before != nil {
				if r.before, err = manifestOf(edit.Before); err != nil {
					return nil, err
				}
			}
			all = append(all, r)
		}
	}
	return all, nil
}

// manifestOf is an object as it would be kept in Git, without what the cluster adds.
func manifestOf(object client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(object, kube.Scheme())
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	delete(fields, "metadata")
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(kind)
	manifest.SetNamespace(object.GetNamespace())
	manifest.SetName(object.GetName())
	manifest.SetLabels(object.GetLabels())
	manifest.SetAnnotations(object.GetAnnotations())
	unstructured.RemoveNestedField(fields, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if len(manifest.GetAnnotations()) == 0 {
		manifest.SetAnnotations(nil)
	}
	return manifest, nil
}

// printManifests writes what kubectl reads: YAML documents, or a List in JSON.
func printManifests(w io.Writer, format output.Format, previews []change.Preview) error {
	all, err := revisions(previews)
	if err != nil {
		return err
	}
	if format != output.YAML {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("List"))
		for _, r := range all {
			list.Items = append(list.Items, *r.after)
		}
		return format.Encode(w, list)
	}
	for i, r := range all {
		if i > 0 {
			fmt.Fprint(w, format.Separator())
		}
		if err := format.Encode(w, r.after); err != nil {
			return err
		}
	}
	return nil
}
