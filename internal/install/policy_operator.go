package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu/adopt"
)

const operatorMay = "Stowage's operator may "

// operatorPolicies narrow the rights that it has everywhere because Rook and Kadalu may be anywhere.
func operatorPolicies(home string) []policy {
	return slices.Concat([]policy{nodePolicy(), cephClientPolicy(), {
		subject: "ceph-clusters", group: rooks, resources: []string{"cephclusters"},
		checks: []check{{changesOnly("spec", "storage"), operatorMay + "change only spec.storage of a CephCluster"}},
	}, {
		subject: "configmaps", group: core, resources: []string{"configmaps"},
		checks: []check{{
			fmt.Sprintf("request.name == '%s' || request.name.matches('^pool-.+-adoption$')", adopt.ConfigMapName),
			operatorMay + "write only Kadalu's ConfigMap, and the journal of an adoption",
		}},
	}}, workloadPolicies(home), storagePolicies())
}

func nodePolicy() policy {
	const message = operatorMay + "change only a Node's taints and labels under stowage.dev/, and CMK's"
	return policy{group: core, resources: []string{"nodes"}, checks: []check{
		{keeps(
			"spec.?taints.orValue([]).filter(t, !t.key.startsWith('stowage.dev/') && !(t.key == '"+v1alpha1.CMKTaint+"' && t.effect == 'NoSchedule'))",
			"spec.?unschedulable", "spec.?providerID", "spec.?podCIDRs",
			"metadata.?annotations", "metadata.?finalizers", "metadata.?ownerReferences",
		), message},
		{
			"[object, oldObject].all(node, node.metadata.?labels.orValue({}).all(key, " +
				"key.startsWith('stowage.dev/') || key == '" + v1alpha1.CMKNodeLabel + "' || object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))",
			message,
		},
	}}
}

// cephClientPolicy is needed because Rook grants whatever caps a CephClient asks for, to whichever user it names.
func cephClientPolicy() policy {
	var users []string
	for _, user := range []cephclient.User{cephclient.Stowage, cephclient.Bootstrap} {
		var caps []string
		for _, daemon := range slices.Sorted(maps.Keys(user.Caps)) {
			caps = append(caps, fmt.Sprintf("%q: %q", daemon, user.Caps[daemon]))
		}
		users = append(users, fmt.Sprintf("request.name == '%s' && object.spec.caps == {%s}", user.Name, strings.Join(caps, ", ")))
	}
	const message = operatorMay + "give its Ceph users only their fixed caps and names"
	return policy{subject: "ceph-clients", group: rooks, resources: []string{"cephclients"}, when: "request.operation != 'DELETE'", checks: []check{
		{strings.Join(users, " || "), message},
		{on(admissionv1.Create, "['name', 'secretName'].all(key, !(key in dyn(object.spec)))"), message},
		{changesOnly("spec", "caps"), message},
	}}
}

func workloadPolicies(home string) []policy {
	abroad, kadalus := fmt.Sprintf("request.namespace != '%s'", home), hasLabel(kadalu.PartOfLabel, kadalu.PartOf)
	onlyScales := check{changesOnly("spec", "replicas"), operatorMay + "only scale a workload outside its own namespace"}
	return []policy{{
		subject: "deployments", group: "apps", resources: []string{"deployments"}, when: abroad,
		checks: []check{onlyScales, {
			fmt.Sprintf("request.name.matches('^%s-[0-9]+$') || request.name == 'operator' && request.operation == 'UPDATE' && %s", rook.OSDApp, kadalus),
			operatorMay + "touch no Deployment outside its own namespace but Rook's OSDs, and Kadalu's operator with the label app.kubernetes.io/part-of=kadalu",
		}},
	}, {
		subject: "statefulsets", group: "apps", resources: []string{"statefulsets"}, when: abroad,
		checks: []check{onlyScales, {
			"request.name.matches('^server-.+-[0-9]+$') && " + kadalus,
			operatorMay + "touch no StatefulSet outside its own namespace but Kadalu's servers, with the label app.kubernetes.io/part-of=kadalu",
		}},
	}, {
		subject: "jobs", group: "batch", resources: []string{"jobs"}, when: abroad,
		checks: []check{{hasLabel("app", rook.PrepareApp), operatorMay + "delete no Job outside its own namespace but those that prepare Rook's OSDs"}},
	}}
}

func storagePolicies() []policy {
	drivers := []string{v1alpha1.PoolDriver, kadalu.Driver}
	return []policy{{
		subject: "volumes", group: core, resources: []string{"persistentvolumes"},
		checks: []check{
			{hasDriver(drivers...), operatorMay + "write only the PersistentVolumes of pools and of Kadalu"},
			{keeps("spec"), operatorMay + "not change a PersistentVolume's spec"},
		},
	}, {
		subject: "classes", group: "storage.k8s.io", resources: []string{"storageclasses"},
		checks: []check{{oneOf(written+".provisioner", drivers...), operatorMay + "write only the StorageClasses of pools and of Kadalu"}},
	}, {
		subject: "claims", group: core, resources: []string{"persistentvolumeclaims"},
		checks: []check{
			{on(admissionv1.Create, "object.spec.?volumeName.orValue('') != ''"), operatorMay + "make only a claim that names its volume"},
			{
				"oldObject == null || oldObject.metadata.?labels.orValue({}).exists(key, key.startsWith('ceph.rook.io/'))",
				operatorMay + "change or delete only the claims of Rook's OSDs",
			},
			{keeps("spec"), operatorMay + "not change a claim's spec"},
		},
	}}
}
