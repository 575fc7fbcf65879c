package bundle

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/bundle/redact"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/settings"
)

const pageSize = 250

type object = unstructured.Unstructured

// A source is some kinds of one API, and which of their objects to take.
type source struct {
	apiVersion string
	kinds      []string
	keep       func(*object) bool
}

var (
	ofTheCluster = []source{
		{v1alpha1.GroupVersion.String(), []string{"StorageNode", "DriveGroup", "OSDRemoval", "StoragePool", "PoolOperation", "CoreLayout"}, nil},
		{"v1", []string{"Node"}, nil},
		{"v1", []string{"PersistentVolume"}, where(v1alpha1.PoolDriver, "spec", "csi", "driver")},
		{"storage.k8s.io/v1", []string{"StorageClass"}, where(v1alpha1.PoolDriver, "provisioner")},
	}
	// A namespace may be shared with programs whose secrets have shapes that we do not know.
	ofANamespace = []source{
		{"v1", []string{"Pod", "Service"}, isStorage},
		{"apps/v1", []string{"Deployment", "DaemonSet", "StatefulSet"}, isStorage},
		{"batch/v1", []string{"Job"}, isStorage},
		{"policy/v1", []string{"PodDisruptionBudget"}, isStorage},
		{"v1", []string{"ConfigMap"}, func(o *object) bool { return slices.Contains(configMaps, o.GetName()) }},
		{rook.GroupVersion.String(), []string{
			"CephCluster", "CephBlockPool", "CephClient", "CephFilesystem", "CephFilesystemMirror",
			"CephNFS", "CephObjectStore", "CephObjectZone", "CephObjectZoneGroup", "CephRBDMirror",
		}, nil},
	}
	configMaps = []string{settings.ConfigMapName, rook.OperatorConfig, "rook-ceph-mon-endpoints", "rook-config-override"}
)

func text(o *object, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...) // anything else reads as empty
	return value
}

func where(value string, path ...string) func(*object) bool {
	return func(o *object) bool { return text(o, path...) == value }
}

func isStorage(o *object) bool {
	return o.GetLabels()[settings.NameLabel] == settings.Name || isRooks(o.GetName())
}

func isRooks(name string) bool {
	return slices.ContainsFunc([]string{"rook-", "csi-rbdplugin", "csi-cephfsplugin", "csi-nfsplugin"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// namespaces are those of Stowage, the CephClusters and Rook's operator. Stowage's is there even if the install was cut short.
func (a *archive) namespaces() []string {
	s, home := a.State, settings.Default().Namespace
	if s.Settings != nil {
		home = s.Settings.Namespace
	}
	a.leaveOut("Stowage's namespace, unless it is "+home, s.SettingsErr)
	a.leaveOut("the CephClusters' namespaces", s.Clusters.Err)
	a.leaveOut("the namespace of Rook's operator, unless it has a CephCluster", s.RookOperators.Err)
	found := map[string]bool{home: true}
	for i := range s.Clusters.Items {
		found[s.Clusters.Items[i].GetNamespace()] = true
	}
	for i := range s.RookOperators.Items {
		found[s.RookOperators.Items[i].Namespace] = true
	}
	return slices.Sorted(maps.Keys(found))
}

// addObjects returns the pods among them.
func (a *archive) addObjects(ctx context.Context) (pods []corev1.Pod) {
	addAll := func(folder, namespace string, sources []source) {
		for _, s := range sources {
			for _, kind := range s.kinds {
				a.addList(ctx, path.Join(folder, kind+".yaml"), s.apiVersion, kind, func(o *object) bool {
					keep := s.keep == nil || s.keep(o)
					if keep && kind == "Pod" {
						var pod corev1.Pod
						a.leaveOut("the logs of "+o.GetName(), runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &pod))
						pod.ManagedFields, pod.Spec = nil, corev1.PodSpec{}
						pods = append(pods, pod)
					}
					return keep
				}, client.InNamespace(namespace))
			}
		}
	}
	addAll("cluster", "", ofTheCluster)
	// The events of what has no namespace are in the default one.
	a.addList(ctx, "cluster/Event.yaml", "v1", "Event", func(o *object) bool {
		return text(o, "involvedObject", "kind") == "Node" || text(o, "involvedObject", "apiVersion") == v1alpha1.GroupVersion.String()
	}, client.InNamespace(corev1.NamespaceDefault))
	for _, namespace := range a.namespaces() {
		folder := path.Join("namespaces", namespace)
		addAll(folder, namespace, ofANamespace)
		a.addList(ctx, path.Join(folder, "Event.yaml"), "v1", "Event", nil, client.InNamespace(namespace))
	}
	return pods
}

// addList writes no file for a kind that has no objects, or that the cluster lacks.
func (a *archive) addList(ctx context.Context, name, apiVersion, kind string, keep func(*object) bool, in client.ListOption) {
	var documents bytes.Buffer
	for next, more := "", true; more; more = next != "" {
		page := &unstructured.UnstructuredList{}
		page.SetAPIVersion(apiVersion)
		page.SetKind(kind + "List")
		if err := a.Client.List(ctx, page, in, client.Limit(pageSize), client.Continue(next)); !meta.IsNoMatchError(err) {
			a.leaveOut(name, err)
		}
		for i := range page.Items {
			if item := &page.Items[i]; keep == nil || keep(item) {
				document, err := printable.YAML(redact.Value(item.Object))
				a.leaveOut(kind+" "+item.GetName(), err)
				documents.WriteString("---\n")
				documents.Write(document)
			}
		}
		next = page.GetContinue()
	}
	if documents.Len() > 0 {
		a.add(name, documents.Bytes())
	}
}
