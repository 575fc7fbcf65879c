package install

import (
	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func storageNodes() []string { return []string{"storagenodes", "storagenodes/status"} }

func agentPolicies() []policy {
	return []policy{{group: ours, resources: storageNodes(), checks: []check{
		{"object.metadata.name in " + tokenNodes, "an agent may write only the StorageNode of the node that its pod runs on"},
		{
			"request.?subResource.orValue('') == 'status' || !has(object.spec) || size(object.spec) == 0",
			"an agent may write only the status of its StorageNode",
		},
		{keeps("?status.?cores"), "an agent may not write status.cores, which is the core keeper's"},
	}}}
}

func keeperPolicies() []policy {
	return []policy{{group: ours, resources: storageNodes(), checks: []check{
		{"object.metadata.name in " + tokenNodes, "a core keeper may write only the StorageNode of the node that its pod runs on"},
		{changesOnly("status", "cores"), "a core keeper may write only status.cores"},
	}}}
}

func nodePluginPolicies() []policy {
	return []policy{{group: "events.k8s.io", resources: []string{"events"}, checks: []check{{
		// The field is too short for the longest names of nodes.
		"object.reportingController == '" + v1alpha1.PoolDriver + "' && object.regarding.kind == 'Pod' && " + tokenNodes +
			".exists(node, object.reportingInstance == (size(node) > 128 ? node.substring(0, 128) : node))",
		"a node plugin may report only on pods, and in the name of the node that it runs on",
	}}}}
}

func provisionerPolicies() []policy {
	return []policy{{
		subject: "volumes", group: core, resources: []string{"persistentvolumes"},
		checks: []check{{hasDriver(v1alpha1.PoolDriver), "Stowage's provisioner may write only the PersistentVolumes of pools"}},
	}, {
		subject: "claims", group: core, resources: []string{"persistentvolumeclaims"},
		checks: []check{{keeps("spec"), "Stowage's provisioner may not change a claim's spec"}},
	}}
}
