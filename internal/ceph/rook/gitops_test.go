package rook

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestGitOpsOwnership(t *testing.T) {
	tests := map[string]struct {
		metadata, owner string
		storage         bool
	}{
		"nobody":            {metadata: `{labels: {app.kubernetes.io/instance: rook}, managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {"f:storage": {}}}}]}`},
		"Argo CD":           {`{annotations: {argocd.argoproj.io/tracking-id: "rook:ceph.rook.io/CephCluster:a/b"}}`, "Argo CD application rook", true},
		"Argo CD by fields": {`{managedFields: [{manager: argocd-controller, fieldsV1: {"f:spec": {"f:storage": {"f:nodes": {}}}}}]}`, "Argo CD", true},
		"Argo CD, whose field another writer took": {
			`{annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"storage": {"nodes": []}}}'}, managedFields: [{manager: argocd-controller, fieldsV1: {"f:spec": {}}}]}`, "Argo CD", true},
		"Flux, other fields": {`{labels: {kustomize.toolkit.fluxcd.io/name: infra}, managedFields: [{manager: kustomize-controller, fieldsV1: {"f:spec": {"f:mon": {}}}}]}`, "Flux Kustomization infra", false},
		"Flux, switched off": {metadata: `{labels: {kustomize.toolkit.fluxcd.io/name: infra}, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}`},
		"Flux over Helm":     {`{labels: {helm.toolkit.fluxcd.io/name: ceph}, annotations: {meta.helm.sh/release-name: ceph}}`, "Flux HelmRelease ceph", true},
		"Helm":               {`{annotations: {meta.helm.sh/release-name: ceph}}`, "Helm release ceph", true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			object := &metav1.ObjectMeta{}
			if err := yaml.Unmarshal([]byte(test.metadata), object); err != nil {
				t.Fatal(err)
			}
			if owner, owned := ManagedBy(object); owner.String() != test.owner || owned != (test.owner != "") {
				t.Errorf("owner = %q, %t; want %q", owner, owned, test.owner)
			}
			if _, owned := FieldManagedBy(object, "spec", "storage"); owned != test.storage {
				t.Errorf("owns spec.storage = %t, want %t", owned, test.storage)
			}
		})
	}
}
