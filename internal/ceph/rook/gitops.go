package rook

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GitOps is a tool that keeps an object equal to a source held elsewhere, and so undoes our changes.
type GitOps struct {
	// Tool is "Argo CD", "Flux" or "Helm".
	Tool string
	// Source is the tool's name for where the object comes from, such as "application rook". It may be empty.
	Source string
}

func (g GitOps) String() string { return strings.TrimSpace(g.Tool + " " + g.Source) }

const (
	argoCD = "Argo CD"
	flux   = "Flux"
	helm   = "Helm"
)

// marks are the labels and annotations that name a source. Argo CD and Flux
// come first, because the charts that they install carry Helm's marks too.
var marks = []struct{ key, tool, noun string }{
	{"argocd.argoproj.io/tracking-id", argoCD, "application"},
	{"argocd.argoproj.io/instance", argoCD, "application"},
	{"kustomize.toolkit.fluxcd.io/name", flux, "Kustomization"},
	{"helm.toolkit.fluxcd.io/name", flux, "HelmRelease"},
	{"meta.helm.sh/release-name", helm, "release"},
}

var fieldManagers = map[string]string{
	"argocd-controller":             argoCD,
	"argocd-application-controller": argoCD,
	"kustomize-controller":          flux,
	"helm-controller":               flux,
	"helm":                          helm,
}

// ManagedBy tells which GitOps tool, if any, owns an object.
func ManagedBy(object metav1.Object) (GitOps, bool) {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	const fluxSwitch = "kustomize.toolkit.fluxcd.io/reconcile"
	if labels[fluxSwitch] == "disabled" || annotations[fluxSwitch] == "disabled" {
		return GitOps{}, false
	}
	for _, mark := range marks {
		for _, value := range []string{annotations[mark.key], labels[mark.key]} {
			// A tracking id goes on with ":group/kind:namespace/name".
			if name, _, _ := strings.Cut(value, ":"); name != "" {
				return GitOps{mark.tool, mark.noun + " " + name}, true
			}
		}
	}
	for _, entry := range object.GetManagedFields() {
		if tool := fieldManagers[entry.Manager]; tool != "" {
			return GitOps{Tool: tool}, true
		}
	}
	if labels["app.kubernetes.io/managed-by"] == "Helm" {
		return GitOps{Tool: helm}, true
	}
	return GitOps{}, false
}

// FieldManagedBy tells which GitOps tool, if any, sets the field at path or
// anything below it. Where the tool left no record of its fields, it may set any.
func FieldManagedBy(object metav1.Object, path ...string) (GitOps, bool) {
	owner, owned := ManagedBy(object)
	if !owned {
		return GitOps{}, false
	}
	records := fieldRecords(object)
	if len(records) == 0 || slices.ContainsFunc(records, func(r fieldSet) bool { return r.has(path) }) {
		return owner, true
	}
	return GitOps{}, false
}

// fieldSet is a tree of field names, from a manifest or from managed fields.
type fieldSet struct {
	tree   json.RawMessage
	prefix string
}

func fieldRecords(object metav1.Object) []fieldSet {
	var records []fieldSet
	for _, entry := range object.GetManagedFields() {
		if fieldManagers[entry.Manager] != "" && entry.FieldsV1 != nil {
			records = append(records, fieldSet{entry.FieldsV1.GetRawBytes(), "f:"})
		}
	}
	// Argo CD applies on the client's side by default. This record outlasts another writer's taking a field over.
	if applied := object.GetAnnotations()["kubectl.kubernetes.io/last-applied-configuration"]; applied != "" {
		records = append(records, fieldSet{tree: []byte(applied)})
	}
	return records
}

func (s fieldSet) has(path []string) bool {
	tree := s.tree
	for _, name := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(tree, &fields) != nil {
			return false
		}
		if tree = fields[s.prefix+name]; tree == nil {
			return false
		}
	}
	return true
}
