package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Role is a part of an OSD that a disk can be selected for.
type Role string

// The roles, named as in their fields: data_devices and so on.
const (
	RoleData    Role = "data"
	RoleWAL     Role = "wal"
	RoleDB      Role = "db"
	RoleJournal Role = "journal"
)

// Roles are in the order in which Ceph fills them.
var Roles = []Role{RoleData, RoleWAL, RoleDB, RoleJournal}

// The ways to join the filters of a selector.
const (
	LogicAnd = "AND"
	LogicOr  = "OR"
)

// DriveGroup has the fields particular to an osd spec.
type DriveGroup struct {
	DataDevices    *Selector `json:"data_devices,omitempty"`
	DBDevices      *Selector `json:"db_devices,omitempty"`
	WALDevices     *Selector `json:"wal_devices,omitempty"`
	JournalDevices *Selector `json:"journal_devices,omitempty"`
	// FilterLogic is LogicAnd when empty.
	FilterLogic string `json:"filter_logic,omitempty"`

	Encrypted            bool    `json:"encrypted,omitempty"`
	TPM2                 bool    `json:"tpm2,omitempty"`
	OSDsPerDevice        int32   `json:"osds_per_device,omitempty"`
	DataAllocateFraction float64 `json:"data_allocate_fraction,omitempty"`
	BlockDBSize          Scalar  `json:"block_db_size,omitzero"`
	BlockWALSize         Scalar  `json:"block_wal_size,omitzero"`
	JournalSize          Scalar  `json:"journal_size,omitzero"`
	DBSlots              int32   `json:"db_slots,omitempty"`
	WALSlots             int32   `json:"wal_slots,omitempty"`
	Method               string  `json:"method,omitempty"`
	// ObjectStore is bluestore when empty, and can be nothing else.
	ObjectStore      string              `json:"objectstore,omitempty"`
	CrushDeviceClass string              `json:"crush_device_class,omitempty"`
	OSDIDClaims      map[string][]Scalar `json:"osd_id_claims,omitempty"`
	DataDirectories  []string            `json:"data_directories,omitempty"`
}

// Selector returns the selector for a role, or nil.
func (g *DriveGroup) Selector(role Role) *Selector {
	switch role {
	case RoleData:
		return g.DataDevices
	case RoleWAL:
		return g.WALDevices
	case RoleDB:
		return g.DBDevices
	}
	return g.JournalDevices
}

func (g *DriveGroup) normalize() {
	g.FilterLogic = strings.ToUpper(g.FilterLogic)
	for _, selector := range []**Selector{&g.DataDevices, &g.DBDevices, &g.WALDevices, &g.JournalDevices} {
		if *selector != nil && (*selector).absent {
			*selector = nil
		}
	}
}

func (g *DriveGroup) validate() error {
	switch {
	case g.ObjectStore == "filestore":
		return errors.New("objectstore: Ceph has removed FileStore; use bluestore")
	case g.ObjectStore != "" && g.ObjectStore != "bluestore":
		return fmt.Errorf("objectstore must be bluestore, not %q", g.ObjectStore)
	case g.DataDevices == nil && len(g.DataDirectories) > 0:
		return errors.New("data_directories: OSDs in directories went with FileStore; select disks with data_devices")
	case g.DataDevices == nil:
		return errors.New("data_devices is required; all: true selects every available disk")
	case !slices.Contains([]string{"", LogicAnd, LogicOr}, g.FilterLogic):
		return fmt.Errorf("filter_logic must be AND or OR, not %q", g.FilterLogic)
	case !slices.Contains([]string{"", "lvm", "raw"}, g.Method):
		return fmt.Errorf("method must be lvm or raw, not %q", g.Method)
	case !(g.DataAllocateFraction >= 0 && g.DataAllocateFraction <= 1):
		return fmt.Errorf("data_allocate_fraction must lie between 0 and 1, not %v", g.DataAllocateFraction)
	}
	for _, role := range Roles {
		if selector := g.Selector(role); selector != nil {
			if err := selector.validate(role); err != nil {
				return fmt.Errorf("%s_devices: %w", role, err)
			}
		}
	}
	return cmp.Or(
		checkCount("osds_per_device", g.OSDsPerDevice), checkCount("db_slots", g.DBSlots), checkCount("wal_slots", g.WALSlots),
		checkVolumeSize("block_db_size", g.BlockDBSize), checkVolumeSize("block_wal_size", g.BlockWALSize),
		checkVolumeSize("journal_size", g.JournalSize),
	)
}

func checkCount(field string, n int32) error {
	if n < 0 {
		return fmt.Errorf("%s must be at least 1, not %d", field, n)
	}
	return nil
}

// checkVolumeSize lets any text pass, as Ceph does: only ceph-volume reads it.
func checkVolumeSize(field string, size Scalar) error {
	if _, err := strconv.ParseUint(size.text, 10, 63); size.bare && err != nil {
		return fmt.Errorf("%s must be whole bytes or text such as 64G, not %s", field, size)
	}
	return nil
}

// Selector picks the disks for one role: by path, by filters, or all of them.
type Selector struct {
	Paths []DevicePath `json:"paths,omitempty"`
	// Model and Vendor are case-sensitive substrings.
	Model      Scalar     `json:"model,omitzero"`
	Vendor     Scalar     `json:"vendor,omitzero"`
	Size       SizeFilter `json:"size,omitzero"`
	Rotational *Rotation  `json:"rotational,omitempty"`
	Actuators  int32      `json:"actuators,omitempty"`
	// Limit caps the disks that filters pick on each host.
	Limit int32 `json:"limit,omitempty"`
	All   bool  `json:"all,omitempty"`

	absent bool // written as {}
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Selector) UnmarshalJSON(data []byte) error {
	all, err := members(data)
	if err != nil {
		return err
	}
	*s = Selector{absent: len(all) == 0}
	return formOf(s).fill(all)
}

func (s *Selector) validate(role Role) error {
	filters := !s.Model.IsZero() || !s.Vendor.IsZero() || !s.Size.IsZero() || s.Rotational != nil || s.Actuators != 0
	switch {
	case s.All && role != RoleData:
		return errors.New("all is only for data_devices; use a filter, such as rotational: 0")
	case s.All && (filters || len(s.Paths) > 0):
		return errors.New("all goes with nothing but limit")
	case len(s.Paths) > 0 && filters:
		return errors.New("give paths or filters, not both")
	case !s.All && !filters && len(s.Paths) == 0:
		return errors.New("nothing is selected; give paths, all, or one of model, vendor, size, rotational and actuators")
	case slices.ContainsFunc(s.Paths, func(p DevicePath) bool { return p.Path == "" }):
		return errors.New("paths: a path is empty")
	}
	return cmp.Or(checkCount("limit", s.Limit), checkCount("actuators", s.Actuators))
}

// DevicePath is a disk named outright.
type DevicePath struct {
	Path             string `json:"path"`
	CrushDeviceClass string `json:"crush_device_class"`
}

// MarshalJSON writes the path alone, unless it has a class.
func (p DevicePath) MarshalJSON() ([]byte, error) {
	if p.CrushDeviceClass == "" {
		return json.Marshal(p.Path)
	}
	type mapping DevicePath
	return json.Marshal(mapping(p))
}

// UnmarshalJSON reads either form.
func (p *DevicePath) UnmarshalJSON(data []byte) error {
	if isText(data) {
		return json.Unmarshal(data, &p.Path)
	}
	return decodeObject(data, p)
}

// Rotation is the rotational filter.
type Rotation struct {
	Spins bool
	// Numeric says that it was written as 1 or 0, which the export keeps.
	Numeric bool
}

// MarshalJSON implements json.Marshaler.
func (r Rotation) MarshalJSON() ([]byte, error) {
	switch {
	case !r.Numeric:
		return json.Marshal(r.Spins)
	case r.Spins:
		return []byte("1"), nil
	}
	return []byte("0"), nil
}

// UnmarshalJSON refuses text, which Ceph would take as true even if it is "0".
func (r *Rotation) UnmarshalJSON(data []byte) error {
	switch text := string(data); text {
	case "true", "false", "1", "0":
		*r = Rotation{Spins: text == "true" || text == "1", Numeric: len(text) == 1}
		return nil
	}
	return fmt.Errorf("must be 1, 0, true or false, without quotes, not %s", describe(data))
}
