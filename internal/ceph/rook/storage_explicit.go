package rook

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// HostDisks are the disks on which a host has OSD data.
type HostDisks struct {
	Host  Host
	Disks []v1alpha1.Disk
}

// ListExplicitly overrides useAllNodes, filters and useAllDevices by lists of the
// disks in use. The same OSDs stay under Rook's care, and it takes no others.
func (c Cluster) ListExplicitly(hosts []HostDisks) error {
	before, err := c.Storage()
	if err != nil {
		return err
	}
	fields := c.storageFields()
	nodes, _ := fields["nodes"].([]any)
	if before.UseAllNodes {
		nodes = nil
	}
	listed := before.entries()
	for _, host := range hosts {
		at := listed.of(host.Host)
		selection := before.at(at)
		var node map[string]any
		switch {
		case before.UseAllNodes:
			node = map[string]any{"name": host.Host.Hostname}
			nodes = append(nodes, node)
		case selection.Rule != "":
			node, _ = nodes[at].(map[string]any)
		}
		if selection.Rule != "" {
			node["devices"] = inUse(host.Disks)
		}
	}
	fields["useAllNodes"], fields["nodes"] = false, nodes
	return unstructured.SetNestedField(c.Object, fields, "spec", "storage")
}

// inUse is never empty, so the host's rule stays switched off. An OSD on a
// partition is named by it: the whole disk's name would select more than before.
func inUse(disks []v1alpha1.Disk) []any {
	var names []string
	for i := range disks {
		for _, osd := range disks[i].OSDs {
			if osd.Role == v1alpha1.RoleData {
				names = append(names, BlockDevice(&disks[i], osd.Partition).StablePath())
			}
		}
	}
	if len(names) == 0 {
		names = []string{NoDevice}
	}
	var devices []any
	for _, name := range slices.Compact(names) {
		devices = append(devices, map[string]any{"name": name})
	}
	return devices
}

// NodesPatch is a merge patch, in YAML, that gives a cluster this one's list of nodes.
func (c Cluster) NodesPatch() (string, error) {
	storage := map[string]any{"useAllNodes": false, "nodes": c.storageFields()["nodes"]}
	text, err := yaml.Marshal(map[string]any{"spec": map[string]any{"storage": storage}})
	return string(text), err
}
