package rook

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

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

// StorageEditor changes the disks of any number of hosts, and leaves every other field as it is.
type StorageEditor struct {
	// storage is a view of fields, and is kept in step with it.
	storage Storage
	fields  map[string]any
	listed  entries
	edited  bool
}

// EditStorage reads and writes spec.storage once for all the edits, and not at all if one fails.
// Like the other edits it changes only c: call it within kube.Update.
func (c Cluster) EditStorage(edit func(*StorageEditor) error) error {
	storage, err := c.Storage()
	if err != nil {
		return err
	}
	e := &StorageEditor{storage: storage, fields: c.storageFields(), listed: storage.entries()}
	if err := edit(e); err != nil || !e.edited {
		return err
	}
	return unstructured.SetNestedField(c.Object, e.fields, "spec", "storage")
}

// AddDevices is the editor's, for one host.
func (c Cluster) AddDevices(host Host, devices ...Device) error {
	return c.EditStorage(func(e *StorageEditor) error { return e.AddDevices(host, devices...) })
}

// RemoveDevice is the editor's, for one disk.
func (c Cluster) RemoveDevice(host Host, disk *v1alpha1.Disk) error {
	return c.EditStorage(func(e *StorageEditor) error { return e.RemoveDevice(host, disk) })
}

// AddDevices names more disks for a host.
func (e *StorageEditor) AddDevices(host Host, devices ...Device) error {
	return e.editNode(host, func(node *nodeEntry) error {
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
func (e *StorageEditor) RemoveDevice(host Host, disk *v1alpha1.Disk) error {
	at := e.listed.of(host)
	if _, selected := e.storage.at(at).Selects(disk); !selected {
		return nil
	}
	return e.editNode(host, func(node *nodeEntry) error {
		node.drop(func(d Device) bool { return Names(d.ID(), disk) })
		node.fields["devices"] = node.devices
		if len(node.devices) > 0 {
			return nil
		}
		delete(node.fields, "devices")
		bare := e.storage.Nodes[at]
		bare.Devices = nil
		if !e.storage.resolve(bare).Empty() {
			node.fields["devices"] = []any{map[string]any{"name": NoDevice}}
		}
		return nil
	})
}

// Encrypt makes every later OSD of a host encrypted. The host must have devices already.
func (e *StorageEditor) Encrypt(host Host) error {
	return e.editNode(host, func(node *nodeEntry) error {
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

func (e *StorageEditor) editNode(host Host, edit func(*nodeEntry) error) error {
	at := e.listed.of(host)
	node := nodeEntry{selection: e.storage.at(at)}
	switch {
	case e.storage.UseAllNodes:
		return ErrUseAllNodes
	case node.selection.Rule != "":
		return &RuleError{Host: host.Name, Rule: node.selection.Rule}
	}
	node.selection.Devices = slices.Clone(node.selection.Devices) // they may be the cluster's, which other hosts inherit
	nodes, _ := e.fields["nodes"].([]any)
	if at >= 0 {
		node.fields, _ = nodes[at].(map[string]any)
		if node.devices, _ = node.fields["devices"].([]any); len(node.devices) == 0 {
			node.devices, _ = runtime.DeepCopyJSONValue(e.fields["devices"]).([]any)
		}
	} else {
		// If someone later empties the new node's list by hand, it must not mean every disk.
		node.fields = map[string]any{"name": host.Hostname, "useAllDevices": false}
	}
	if err := edit(&node); err != nil || at < 0 && len(node.devices) == 0 {
		return err
	}
	if at < 0 {
		at = len(nodes)
		e.listed[host.Hostname], e.fields["nodes"], e.storage.Nodes = at, append(nodes, node.fields), append(e.storage.Nodes, Scope{})
	}
	e.storage.Nodes[at], e.edited = Scope{}, true
	return runtime.DefaultUnstructuredConverter.FromUnstructured(node.fields, &e.storage.Nodes[at])
}

// storageFields is a copy of spec.storage, which may be absent or null.
func (c Cluster) storageFields() map[string]any {
	fields, _, _ := unstructured.NestedMap(c.Object, "spec", "storage")
	if fields == nil {
		return map[string]any{}
	}
	return fields
}
