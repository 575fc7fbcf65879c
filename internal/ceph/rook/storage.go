package rook

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Keys of the config maps in spec.storage. Their values are all text.
const (
	ConfigMetadataDevice = "metadataDevice"
	ConfigDatabaseSizeMB = "databaseSizeMB"
	ConfigOSDsPerDevice  = "osdsPerDevice"
	ConfigDeviceClass    = "deviceClass"
	// ConfigEncrypted counts on the cluster and on a node. On a device Rook ignores it.
	ConfigEncrypted = "encryptedDevice"
)

// Host is a Node under both of the names that spec.storage may use for it.
type Host struct {
	Name, Hostname string
}

// HostOf names a Node. hostnameLabel comes from HostnameLabel; empty means Rook's default.
func HostOf(node *corev1.Node, hostnameLabel string) Host {
	return Host{Name: node.Name, Hostname: cmp.Or(node.Labels[cmp.Or(hostnameLabel, corev1.LabelHostname)], node.Name)}
}

// Device is an entry of a devices list.
type Device struct {
	Name     string            `json:"name,omitempty"`
	FullPath string            `json:"fullpath,omitempty"`
	Config   map[string]string `json:"config,omitempty"`
}

// ID is the name that Rook looks for.
func (d Device) ID() string { return cmp.Or(d.FullPath, d.Name) }

// Names tells whether Rook takes name for this disk: its kernel name, its path or one of its links.
func Names(name string, disk *v1alpha1.Disk) bool {
	return name != "" && (name == disk.Name || strings.HasPrefix(name, "/dev/") && (name[len("/dev/"):] == disk.Name || slices.Contains(disk.Links, name)))
}

// BlockDevice is a partition under the names that udev gives it, since Rook selects one as it does a disk.
// With no partition it is the disk itself.
func BlockDevice(disk *v1alpha1.Disk, partition string) *v1alpha1.Disk {
	if partition == "" {
		return disk
	}
	device := &v1alpha1.Disk{Name: partition}
	number := strings.TrimPrefix(strings.TrimPrefix(partition, disk.Name), "p")
	for _, link := range disk.Links {
		device.Links = append(device.Links, link+"-part"+number)
	}
	return device
}

// NamesPartOf tells whether Rook takes name for a disk or for one of its partitions.
func NamesPartOf(name string, disk *v1alpha1.Disk) bool {
	return Names(name, disk) || slices.ContainsFunc(disk.Partitions, func(p v1alpha1.Partition) bool { return Names(name, BlockDevice(disk, p.Name)) })
}

// Scope is what the cluster, or one entry of its nodes, says about disks.
type Scope struct {
	Name             string            `json:"name,omitempty"`
	Devices          []Device          `json:"devices,omitempty"`
	DeviceFilter     string            `json:"deviceFilter,omitempty"`
	DevicePathFilter string            `json:"devicePathFilter,omitempty"`
	UseAllDevices    *bool             `json:"useAllDevices,omitempty"`
	Config           map[string]string `json:"config,omitempty"`
}

// Storage is a view of a CephCluster's spec.storage.
type Storage struct {
	Scope       `json:",inline"`
	UseAllNodes bool    `json:"useAllNodes,omitempty"`
	Nodes       []Scope `json:"nodes,omitempty"`
}

// Storage reads spec.storage.
func (c Cluster) Storage() (Storage, error) {
	var view struct {
		Spec struct {
			Storage Storage `json:"storage"`
		} `json:"spec"`
	}
	err := Decode(c.Unstructured, &view)
	return view.Spec.Storage, err
}

// entries finds the first entry of spec.storage.nodes that has a name.
type entries map[string]int

func (s Storage) entries() entries {
	all := make(entries, len(s.Nodes))
	for i := range slices.Backward(s.Nodes) {
		all[s.Nodes[i].Name] = i
	}
	return all
}

// of finds the entry that Rook uses for a host, or returns -1.
func (e entries) of(host Host) int {
	first := -1
	for _, name := range []string{host.Name, host.Hostname} {
		if at, listed := e[name]; listed && (first < 0 || at < first) {
			first = at
		}
	}
	return first
}

// Selection is what Rook does on one host, after inheritance. It has Devices or a Rule, never both.
type Selection struct {
	// Devices are the disks that are named.
	Devices []Device
	// Rule describes the filter in force, such as `deviceFilter "^sd."`.
	Rule string
	// Config is the host's settings over the cluster's. A host that Rook leaves alone has those it would inherit.
	Config map[string]string

	matches func(*v1alpha1.Disk) bool
	// ownDevices says that the host's own entry lists the Devices.
	ownDevices bool
}

// Equal tells whether two selections are the same.
func (s Selection) Equal(other Selection) bool {
	return s.Rule == other.Rule && s.ownDevices == other.ownDevices && maps.Equal(s.Config, other.Config) &&
		slices.EqualFunc(s.Devices, other.Devices, func(a, b Device) bool {
			return a.Name == b.Name && a.FullPath == b.FullPath && maps.Equal(a.Config, b.Config)
		})
}

// On resolves the selection of one host.
func (s Storage) On(host Host) Selection { return s.Selections()(host) }

// Selections returns On in a form that serves many hosts, without a search for each.
func (s Storage) Selections() func(Host) Selection {
	listed := s.entries()
	return func(host Host) Selection { return s.at(listed.of(host)) }
}

// at resolves the selection of the host that has this entry, or with -1 none.
func (s Storage) at(at int) Selection {
	var own Scope
	switch {
	case s.UseAllNodes: // Rook then ignores the list of nodes
	case at >= 0:
		own = s.Nodes[at]
	default:
		return Selection{Config: s.Config}
	}
	return s.resolve(own)
}

// resolve lets a node inherit each field by itself, then takes the first that is set.
func (s Storage) resolve(own Scope) Selection {
	selection := Selection{Devices: own.Devices, Config: map[string]string{}, ownDevices: len(own.Devices) > 0}
	maps.Copy(selection.Config, s.Config)
	maps.Copy(selection.Config, own.Config)
	if len(own.Devices) == 0 {
		selection.Devices = s.Devices
	}
	byName, byPath := cmp.Or(own.DeviceFilter, s.DeviceFilter), cmp.Or(own.DevicePathFilter, s.DevicePathFilter)
	all := cmp.Or(own.UseAllDevices, s.UseAllDevices)
	switch {
	case len(selection.Devices) == 1 && selection.Devices[0].ID() == "all":
		selection.Devices, selection.Rule, selection.matches = nil, `the device name "all"`, anyDisk
	case len(selection.Devices) > 0:
	case byName == "all":
		selection.Rule, selection.matches = `deviceFilter "all"`, anyDisk
	case byName != "":
		selection.Rule = fmt.Sprintf("deviceFilter %q", byName)
		selection.matches = filter(byName, func(d *v1alpha1.Disk) []string { return []string{d.Name} })
	case byPath != "":
		selection.Rule = fmt.Sprintf("devicePathFilter %q", byPath)
		selection.matches = filter(byPath, func(d *v1alpha1.Disk) []string { return append([]string{d.Path()}, d.Links...) })
	case all != nil && *all:
		selection.Rule, selection.matches = "useAllDevices", anyDisk
	}
	return selection
}

func anyDisk(*v1alpha1.Disk) bool { return true }

// filter matches anywhere in a name. As in Rook, an invalid pattern matches nothing.
func filter(pattern string, names func(*v1alpha1.Disk) []string) func(*v1alpha1.Disk) bool {
	compiled, err := regexp.Compile(pattern)
	return func(disk *v1alpha1.Disk) bool {
		return err == nil && slices.ContainsFunc(names(disk), compiled.MatchString)
	}
}

// Entry returns the entry of Devices that names a disk.
func (s Selection) Entry(disk *v1alpha1.Disk) (Device, bool) {
	for _, device := range s.Devices {
		if Names(device.ID(), disk) {
			return device, true
		}
	}
	return Device{}, false
}

// Selects tells whether Rook would make an OSD of the disk, were it blank, and by which setting.
func (s Selection) Selects(disk *v1alpha1.Disk) (why string, selected bool) {
	if device, ok := s.Entry(disk); ok {
		return "the device " + device.ID(), true
	}
	// Rook takes a loop device only by name.
	if s.matches != nil && !strings.HasPrefix(disk.Name, "loop") && s.matches(disk) {
		return s.Rule, true
	}
	return "", false
}

// Metadata lists the devices that Rook puts DBs on: one name for each entry that has one, and the host's own.
func (s Selection) Metadata() []string {
	var names []string
	for _, device := range s.Devices {
		if name := device.Config[ConfigMetadataDevice]; name != "" {
			names = append(names, name)
		}
	}
	if name := s.Config[ConfigMetadataDevice]; name != "" && (len(s.Devices) > 0 || s.Rule != "") {
		names = append(names, name)
	}
	return names
}

// Uses is Selects, and also true for a disk that Rook would put a DB on.
func (s Selection) Uses(disk *v1alpha1.Disk) (why string, used bool) {
	if why, selected := s.Selects(disk); selected {
		return why, true
	}
	for _, name := range s.Metadata() {
		if Names(name, disk) {
			return ConfigMetadataDevice + " " + name, true
		}
	}
	return "", false
}

// Encrypted tells whether new OSDs on the host are encrypted.
func (s Selection) Encrypted() bool { return s.Config[ConfigEncrypted] == "true" }

// Empty tells whether Rook takes no disk at all on the host.
func (s Selection) Empty() bool {
	return s.Rule == "" && !slices.ContainsFunc(s.Devices, func(d Device) bool { return d.ID() != NoDevice })
}
