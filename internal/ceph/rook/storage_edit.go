package rook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// NoDevice names no disk. It fills a list that would otherwise be empty, since
// a node without devices falls back on filters and on the cluster's selection.
const NoDevice = "stowage-no-device"

// ErrUseAllNodes says that the list of nodes cannot be edited, because Rook ignores it.
var ErrUseAllNodes = errors.New("spec.storage.useAllNodes is true, so Rook ignores any list of nodes and disks")

// RuleError says that a host's disks are chosen by a rule, which naming one disk would switch off.
type RuleError struct {
	Host, Rule string
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("Rook chooses the disks of %s by %s, which a list of disks would switch off", e.Host, e.Rule)
}

// AddDevices names more disks for a host, and leaves every other field as it is.
// Like the other edits it changes only c: call it within kube.Update.
func (c Cluster) AddDevices(host Host, devices ...Device) error {
	return c.editNode(host, func(node *nodeEntry) error {
		for _, device := range devices {
			if slices.ContainsFunc(node.selection.Devices, func(d Device) bool { return d.ID() == device.ID() }) {
				continue
			}
			entry, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&device)
			if err != nil {
				return err
			}
			node.drop(func(d Device) bool { return d.ID() == NoDevice })
			node.devices, node.selection.Devices = append(node.devices, entry), append(node.selection.Devices, device)
			node.fields["devices"] = node.devices
		}
		return nil
	})
}

// RemoveDevice makes Rook stop selecting a disk, and never lets the host inherit
// another selection in its place. The disk needs only its Name and Links.
func (c Cluster) RemoveDevice(host Host, disk *v1alpha1.Disk) error {
	storage, err := c.Storage()
	if err != nil {
		return err
	}
	if _, selected := storage.On(host).Selects(disk); !selected {
		return nil
	}
	return c.editNode(host, func(node *nodeEntry) error {
		node.drop(func(d Device) bool { return Names(d.ID(), disk) })
		node.fields["devices"] = node.devices
		if len(node.devices) > 0 {
			return nil
		}
		delete(node.fields, "devices")
		bare := storage.Nodes[storage.index(host)]
		bare.Devices = nil
		if !storage.resolve(bare).Empty() {
			node.fields["devices"] = []any{map[string]any{"name": NoDevice}}
		}
		return nil
	})
}

// Encrypt makes every later OSD of a host encrypted. The host must have devices already.
func (c Cluster) Encrypt(host Host) error {
	return c.editNode(host, func(node *nodeEntry) error {
		if len(node.devices) == 0 {
			return fmt.Errorf("%s has no devices in spec.storage", host.Name)
		}
		if node.selection.Encrypted() {
			return nil
		}
		if node.fields["config"] == nil {
			delete(node.fields, "config") // the schema allows null, which cannot be set into
		}
		return unstructured.SetNestedField(node.fields, "true", "config", ConfigEncrypted)
	})
}

// nodeEntry is one entry of spec.storage.nodes, with the fields that our view does not know.
type nodeEntry struct {
	fields map[string]any
	// devices are those in force, the node's own or inherited, in step with selection.Devices.
	devices   []any
	selection Selection
}

func (n *nodeEntry) drop(match func(Device) bool) {
	for i, device := range slices.Backward(n.selection.Devices) {
		if match(device) {
			n.devices = slices.Delete(n.devices, i, i+1)
		}
	}
	n.selection.Devices = slices.DeleteFunc(n.selection.Devices, match)
}

func (c Cluster) editNode(host Host, edit func(*nodeEntry) error) error {
	storage, err := c.Storage()
	if err != nil {
		return err
	}
	node := nodeEntry{selection: storage.On(host)}
	switch {
	case storage.UseAllNodes:
		return ErrUseAllNodes
	case node.selection.Rule != "":
		return &RuleError{Host: host.Name, Rule: node.selection.Rule}
	}
	fields := c.storageFields()
	nodes, _ := fields["nodes"].([]any)
	if at := storage.index(host); at >= 0 {
		node.fields, _ = nodes[at].(map[string]any)
		if node.devices, _ = node.fields["devices"].([]any); len(node.devices) == 0 {
			node.devices, _ = runtime.DeepCopyJSONValue(fields["devices"]).([]any)
		}
	} else {
		// If someone later empties the new node's list by hand, it must not mean every disk.
		node.fields = map[string]any{"name": host.Hostname, "useAllDevices": false}
		nodes = append(nodes, node.fields)
	}
	if err := edit(&node); err != nil || storage.index(host) < 0 && len(node.devices) == 0 {
		return err
	}
	fields["nodes"] = nodes
	return unstructured.SetNestedField(c.Object, fields, "spec", "storage")
}

// storageFields is a copy of spec.storage, which may be absent or null.
func (c Cluster) storageFields() map[string]any {
	fields, _, _ := unstructured.NestedMap(c.Object, "spec", "storage")
	if fields == nil {
		return map[string]any{}
	}
	return fields
}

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
	for _, host := range hosts {
		selection := before.On(host.Host)
		var node map[string]any
		switch {
		case before.UseAllNodes:
			node = map[string]any{"name": host.Host.Hostname}
			nodes = append(nodes, node)
		case selection.Rule != "":
			node, _ = nodes[before.index(host.Host)].(map[string]any)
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
				names = append(names, partitionPath(&disks[i], osd.Partition))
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

// partitionPath is the stable name of a partition, as udev forms it, or of the disk if partition is empty.
func partitionPath(disk *v1alpha1.Disk, partition string) string {
	switch stable := disk.StablePath(); {
	case partition == "":
		return stable
	case stable == disk.Path():
		return "/dev/" + partition
	default:
		return stable + "-part" + strings.TrimPrefix(strings.TrimPrefix(partition, disk.Name), "p")
	}
}

// NodesPatch is a merge patch, in YAML, that gives a cluster this one's list of nodes.
func (c Cluster) NodesPatch() (string, error) {
	storage := map[string]any{"useAllNodes": false, "nodes": c.storageFields()["nodes"]}
	text, err := yaml.Marshal(map[string]any{"spec": map[string]any{"storage": storage}})
	return string(text), err
}
