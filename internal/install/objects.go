// Package install holds Stowage's manifests, and puts them into a cluster or takes them out.
package install

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/deploy/crds"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	// installedLabel marks what an upgrade may prune and uninstall deletes. The namespace and the CRDs never have it.
	installedLabel = "stowage.dev/installed"
	// EnforceLabel gives a namespace's pod security level.
	EnforceLabel = "pod-security.kubernetes.io/enforce"
	privileged   = "privileged"

	operatorName = "stowage-operator"
	agentName    = "stowage-agent"
)

// Objects returns an installation's manifests, each after those it needs.
func Objects(s settings.Settings) ([]*unstructured.Unstructured, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	definitions, err := crds.All()
	if err != nil {
		return nil, err
	}
	stored, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return nil, err
	}
	typed := []client.Object{
		namespace(s),
		&corev1.ConfigMap{
			ObjectMeta: objectMeta(s.Namespace, settings.ConfigMapName, "settings"),
			Data:       map[string]string{settings.ConfigMapKey: string(stored) + "\n"},
		},
	}
	for _, definition := range definitions {
		typed = append(typed, definition)
	}
	// An account is fenced in before it gets its rights.
	typed = slices.Concat(typed, policies(s), access(s), workloads(s, stored))

	scheme := kube.Scheme()
	objects := make([]*unstructured.Unstructured, len(typed))
	for i, object := range typed {
		if objects[i], err = manifest(object, scheme); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Export writes the manifests as YAML documents.
func Export(w io.Writer, s settings.Settings) error {
	objects, err := Objects(s)
	if err != nil {
		return err
	}
	for _, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

func manifest(object client.Object, scheme *runtime.Scheme) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(object, scheme)
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, err
}

func namespace(s settings.Settings) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace, Labels: namespaceLabels()}}
}

func namespaceLabels() map[string]string {
	return map[string]string{
		settings.NamespaceLabel:            "true",
		EnforceLabel:                       privileged,
		"pod-security.kubernetes.io/audit": privileged,
		"pod-security.kubernetes.io/warn":  privileged,
	}
}

func objectMeta(namespace, name, component string) metav1.ObjectMeta {
	labels := map[string]string{installedLabel: "true"}
	maps.Copy(labels, settings.Labels(component))
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
}
