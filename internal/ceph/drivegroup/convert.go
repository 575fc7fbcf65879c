// Package drivegroup turns the disks that DriveGroups select into Rook's OSDs.
package drivegroup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// DefaultID is the id of an OSD spec that has none. Plain "osd" stands for the OSDs of no group.
const DefaultID = "default"

// minDBBytes is the least size that Rook does not silently ignore.
const minDBBytes = 1 << 30

var honoured = []string{
	"data_devices", "db_devices", "filter_logic", "encrypted", "osds_per_device", "block_db_size", "crush_device_class",
	"method", "unmanaged", "placement.hosts", "placement.label", "placement.host_pattern",
}

var whyNot = map[string]string{
	"wal_devices":              "Rook gives a host's disks no separate WAL; it lives with the DB, so use db_devices",
	"block_wal_size":           "Rook gives a host's disks no separate WAL",
	"wal_slots":                "Rook gives a host's disks no separate WAL",
	"db_slots":                 "Rook has no slots; set block_db_size",
	"journal_devices":          "journals went with FileStore; use db_devices",
	"journal_size":             "journals went with FileStore",
	"data_directories":         "OSDs in directories went with FileStore, and Rook takes only disks",
	"tpm2":                     "Rook keeps no key in a TPM",
	"data_allocate_fraction":   "Rook uses the whole of each disk",
	"osd_id_claims":            "Rook chooses the ids; `stowage osd replace` keeps one",
	"config":                   "Rook has no settings for one drive group; use the CephCluster's spec.cephConfig",
	"preview_only":             "use --dry-run",
	"placement.count":          "a drive group acts on every host that matches",
	"placement.count_per_host": "use limit under data_devices",
}

// Unsupported names each field of an OSD spec that cannot be carried out through Rook, as "field: reason".
func Unsupported(s spec.Service) []string {
	var found []string
	for _, field := range s.Fields() {
		if !slices.Contains(honoured, field) {
			found = append(found, field+": "+cmp.Or(whyNot[field], "Rook has no such setting for OSDs"))
		}
	}
	for _, host := range s.Placement.Hosts {
		if host.Network != "" || host.Name != "" {
			found = append(found, fmt.Sprintf("placement.hosts: an OSD takes no network or daemon name, as in %q", host))
		}
	}
	if method := rookMethod(s.OSD); s.OSD.Method != "" && s.OSD.Method != method {
		found = append(found, "method: Rook uses lvm with encryption, DB devices or several OSDs on a disk, and raw otherwise; here it would use "+method)
	}
	for _, role := range []spec.Role{spec.RoleData, spec.RoleDB} {
		if selector := s.OSD.Selector(role); selector != nil && selector.Actuators != 0 {
			found = append(found, string(role)+"_devices.actuators: the agent does not report actuators; select by model")
		}
	}
	return append(found, unsupportedDB(s.OSD)...)
}

func rookMethod(g spec.DriveGroup) string {
	if g.Encrypted || g.DBDevices != nil || g.OSDsPerDevice > 1 {
		return "lvm"
	}
	return "raw"
}

func unsupportedDB(g spec.DriveGroup) []string {
	var found []string
	if size := dbSize(g); size != "" {
		switch bytes, err := spec.VolumeBytes(size); {
		case err != nil:
			found = append(found, "block_db_size: "+err.Error())
		case g.DBDevices == nil:
			found = append(found, "block_db_size: it needs db_devices")
		case bytes < minDBBytes:
			found = append(found, "block_db_size: Rook ignores a size under 1G")
		}
	}
	if g.DBDevices == nil || g.DataDevices == nil {
		return found
	}
	data := g.DataDevices.Paths
	class := func(p spec.DevicePath) string { return cmp.Or(p.CrushDeviceClass, g.CrushDeviceClass) }
	if slices.ContainsFunc(data, func(p spec.DevicePath) bool { return class(p) != class(data[0]) }) {
		found = append(found, "data_devices.paths: Rook gives one class to all OSDs that share a DB disk")
	}
	for _, db := range g.DBDevices.Paths {
		if db.CrushDeviceClass != "" {
			found = append(found, "db_devices.paths: a DB disk has no crush_device_class")
		}
		if slices.ContainsFunc(data, func(p spec.DevicePath) bool { return p.Path == db.Path }) {
			found = append(found, fmt.Sprintf("db_devices.paths: %s is a data disk too", db.Path))
		}
	}
	return found
}

// dbSize is empty for zero, which Ceph reads as not given.
func dbSize(g spec.DriveGroup) string {
	if size := g.BlockDBSize.String(); size != "0" {
		return size
	}
	return ""
}

// check refuses a spec that is invalid, or that Rook cannot honour.
func check(s spec.Service) error {
	if err := s.Validate(); err != nil {
		return err
	}
	if fields := Unsupported(s); len(fields) > 0 {
		return fmt.Errorf("%s: Rook cannot honour %s", s.Name(), strings.Join(fields, "; nor "))
	}
	return nil
}

// Validate checks what the schema of a DriveGroup cannot.
func Validate(group *v1alpha1.DriveGroup) error {
	for _, selector := range []*v1alpha1.DeviceSelector{&group.Spec.DataDevices, group.Spec.DBDevices} {
		if selector == nil || selector.Size == "" {
			continue
		}
		if _, err := spec.ParseSizeFilter(selector.Size); err != nil {
			return fmt.Errorf("osd.%s: %w", group.ServiceID(), err)
		}
	}
	return check(Service(group))
}

// FromService converts an OSD spec for the cluster in a namespace, or refuses it.
func FromService(s spec.Service, clusterNamespace string) (*v1alpha1.DriveGroup, error) {
	if s.Type != spec.TypeOSD || s.OSD.DataDevices == nil {
		return nil, errors.New(s.Name() + " is not a drive group")
	}
	if err := check(s); err != nil {
		return nil, err
	}
	group := &v1alpha1.DriveGroup{Spec: v1alpha1.DriveGroupSpec{
		ClusterNamespace: clusterNamespace, Placement: v1alpha1.HostSelector{Label: s.Placement.Label},
		DataDevices: *fromSelector(s.OSD.DataDevices), DBDevices: fromSelector(s.OSD.DBDevices),
		Encrypted: s.OSD.Encrypted, OSDsPerDevice: s.OSD.OSDsPerDevice, BlockDBSize: dbSize(s.OSD),
		CrushDeviceClass: s.OSD.CrushDeviceClass, Unmanaged: s.Unmanaged,
	}}
	id := cmp.Or(s.ID, DefaultID)
	if group.Name = ObjectName(id); group.Name != id {
		group.Spec.ServiceID = id
	}
	if s.OSD.FilterLogic == spec.LogicOr {
		group.Spec.FilterLogic = spec.LogicOr
	}
	for _, host := range s.Placement.Hosts {
		group.Spec.Placement.Hosts = append(group.Spec.Placement.Hosts, host.Hostname)
	}
	if pattern := s.Placement.HostPattern; pattern.Regex {
		group.Spec.Placement.HostRegex = pattern.Pattern
	} else {
		group.Spec.Placement.HostPattern = pattern.Pattern
	}
	return group, nil
}

// ObjectName fits an id to Kubernetes, whose names have no capitals and no "_".
func ObjectName(id string) string {
	return cmp.Or(strings.Trim(strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(id)), "-"), DefaultID)
}

func fromSelector(s *spec.Selector) *v1alpha1.DeviceSelector {
	if s == nil {
		return nil
	}
	selector := &v1alpha1.DeviceSelector{All: s.All, Model: s.Model.String(), Vendor: s.Vendor.String(), Size: s.Size.String(), Limit: s.Limit}
	if s.Rotational != nil {
		selector.Rotational = new(s.Rotational.Spins)
	}
	for _, path := range s.Paths {
		selector.Paths = append(selector.Paths, v1alpha1.DevicePath(path))
	}
	return selector
}

// Service is a DriveGroup as a Ceph spec.
func Service(group *v1alpha1.DriveGroup) spec.Service {
	from := &group.Spec
	s := spec.Service{
		Type: spec.TypeOSD, ID: group.ServiceID(), Unmanaged: from.Unmanaged,
		Placement: spec.Placement{
			Label:       from.Placement.Label,
			HostPattern: spec.HostPattern{Pattern: cmp.Or(from.Placement.HostRegex, from.Placement.HostPattern), Regex: from.Placement.HostRegex != ""},
		},
		OSD: spec.DriveGroup{
			DataDevices: toSelector(&from.DataDevices), DBDevices: toSelector(from.DBDevices), FilterLogic: from.FilterLogic,
			Encrypted: from.Encrypted, OSDsPerDevice: from.OSDsPerDevice, BlockDBSize: spec.Text(from.BlockDBSize),
			CrushDeviceClass: from.CrushDeviceClass,
		},
	}
	for _, host := range from.Placement.Hosts {
		s.Placement.Hosts = append(s.Placement.Hosts, spec.HostPlacement{Hostname: host})
	}
	return s
}

func toSelector(s *v1alpha1.DeviceSelector) *spec.Selector {
	if s == nil {
		return nil
	}
	selector := &spec.Selector{All: s.All, Model: spec.Text(s.Model), Vendor: spec.Text(s.Vendor), Limit: s.Limit}
	selector.Size, _ = spec.ParseSizeFilter(s.Size) // a group with a bad size fails Validate, and takes nothing
	if s.Rotational != nil {
		selector.Rotational = &spec.Rotation{Spins: *s.Rotational, Numeric: true}
	}
	for _, path := range s.Paths {
		selector.Paths = append(selector.Paths, spec.DevicePath(path))
	}
	return selector
}
