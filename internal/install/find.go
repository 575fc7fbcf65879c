package install

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
)

// installedKinds are all that any release has installed, in the order in which to delete them.
var installedKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
	rbacv1.SchemeGroupVersion.WithKind("Role"),
	rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"),
	rbacv1.SchemeGroupVersion.WithKind("ClusterRole"),
	corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
	admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"),
	admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
	corev1.SchemeGroupVersion.WithKind("ConfigMap"),
}

// installed lists what earlier installs made.
func installed(ctx context.Context, c client.Reader) ([]*unstructured.Unstructured, error) {
	found, err := list(ctx, c, installedKinds, client.HasLabels{installedLabel})
	return found, tooOld(err)
}

// checkNotHelms keeps two installers from undoing each other's work.
func checkNotHelms(objects []*unstructured.Unstructured, instead string) error {
	for _, object := range objects {
		if marks := object.GetAnnotations(); marks["meta.helm.sh/release-name"] != "" {
			return fmt.Errorf("this Stowage is the Helm release %q in namespace %q; use %s",
				marks["meta.helm.sh/release-name"], marks["meta.helm.sh/release-namespace"], instead)
		}
	}
	return nil
}

func list(ctx context.Context, c client.Reader, kinds []schema.GroupVersionKind, options ...client.ListOption) (found []*unstructured.Unstructured, err error) {
	for _, kind := range kinds {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := c.List(ctx, &page, options...); err != nil {
			return nil, fmt.Errorf("look for Stowage's objects of kind %s: %w", kind.Kind, err)
		}
		for i := range page.Items {
			found = append(found, &page.Items[i])
		}
	}
	return found, nil
}

// namespaces lists those marked as Stowage's: one, or none.
func namespaces(ctx context.Context, c client.Reader) ([]corev1.Namespace, error) {
	var marked corev1.NamespaceList
	if err := c.List(ctx, &marked, client.HasLabels{settings.NamespaceLabel}); err != nil {
		return nil, fmt.Errorf("find Stowage's namespace: %w", err)
	}
	return marked.Items, nil
}

func nameOf(object *unstructured.Unstructured) string {
	return strings.ToLower(object.GetKind()) + "/" + object.GetName()
}
