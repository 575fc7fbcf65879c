// Package spec reads and writes the formats of Ceph's orchestrator: service
// specs, placements, drive groups and the disk inventory. It follows Ceph
// 20.2.4, except where docs/reference/specs.md says otherwise.
package spec

import (
	"encoding/json"
	"maps"
	"slices"
)

// The service types that Rook runs.
const (
	TypeMon          = "mon"
	TypeMgr          = "mgr"
	TypeOSD          = "osd"
	TypeMDS          = "mds"
	TypeRGW          = "rgw"
	TypeNFS          = "nfs"
	TypeRBDMirror    = "rbd-mirror"
	TypeCephFSMirror = "cephfs-mirror"
	TypeCrash        = "crash"
	TypeExporter     = "ceph-exporter"
)

// Service is one service spec. Of Mon, OSD, RGW, NFS and Exporter, only the one for its type counts.
type Service struct {
	Type      string
	ID        string
	Placement Placement
	// Unmanaged keeps the spec, but neither adds nor removes daemons.
	Unmanaged           bool
	PreviewOnly         bool
	Networks            []string
	Targets             []string
	Config              map[string]Scalar
	ExtraContainerArgs  []Argument
	ExtraEntrypointArgs []Argument
	CustomConfigs       []CustomConfig

	Mon      Mon
	OSD      DriveGroup
	RGW      RGW
	NFS      NFS
	Exporter Exporter
	// Unchecked holds the particular fields of a type that Stowage never runs, such as grafana.
	Unchecked map[string]json.RawMessage
}

// Name is the type, followed by a dot and the id if there is one.
func (s Service) Name() string {
	if s.ID == "" {
		return s.Type
	}
	return s.Type + "." + s.ID
}

// IsOSDPlaceholder tells whether this is the entry under which `ls` counts the
// OSDs of no drive group. It selects nothing, and applying it changes nothing.
func (s Service) IsOSDPlaceholder() bool {
	return s.Type == TypeOSD && s.ID == "" && s.Unmanaged && s.OSD.DataDevices == nil
}

// particular points to the fields that belong to the service's type.
func (s *Service) particular() any {
	switch s.Type {
	case TypeMon:
		return &s.Mon
	case TypeOSD:
		return &s.OSD
	case TypeRGW:
		return &s.RGW
	case TypeNFS:
		return &s.NFS
	case TypeExporter:
		return &s.Exporter
	}
	return &struct{}{}
}

// defaults are the values that Ceph exports for fields that were not given.
var defaults = map[string]map[string]string{
	TypeOSD:      {"filter_logic": `"AND"`, "objectstore": `"bluestore"`},
	TypeRGW:      {"rgw_exit_timeout_secs": "120"},
	TypeExporter: {"prio_limit": "5", "stats_period": "5"},
}

// Export is a spec in the form of `ceph orch ls --export`. Embed it to add fields, as `ls` adds status.
type Export struct {
	Type                string                     `json:"service_type"`
	ID                  string                     `json:"service_id,omitempty"`
	Name                string                     `json:"service_name"`
	Placement           Placement                  `json:"placement,omitzero"`
	Unmanaged           bool                       `json:"unmanaged,omitempty"`
	Networks            []string                   `json:"networks,omitempty"`
	ExtraContainerArgs  []Argument                 `json:"extra_container_args,omitempty"`
	ExtraEntrypointArgs []Argument                 `json:"extra_entrypoint_args,omitempty"`
	CustomConfigs       []CustomConfig             `json:"custom_configs,omitempty"`
	Spec                map[string]json.RawMessage `json:"spec,omitempty"`
}

// Export gives the spec in Ceph's form: defaults appear, and empty values do not.
func (s Service) Export() Export {
	inner := fieldsOf(s.particular())
	maps.Copy(inner, s.Unchecked)
	maps.Copy(inner, fieldsOf(struct {
		Config      map[string]Scalar `json:"config,omitempty"`
		PreviewOnly bool              `json:"preview_only,omitempty"`
		Targets     []string          `json:"targets,omitempty"`
	}{s.Config, s.PreviewOnly, s.Targets}))
	for name, value := range defaults[s.Type] {
		if _, given := inner[name]; !given {
			inner[name] = json.RawMessage(value)
		}
	}
	maps.DeleteFunc(inner, func(_ string, value json.RawMessage) bool { return isEmpty(value) })
	return Export{
		Type: s.Type, ID: s.ID, Name: s.Name(), Placement: s.Placement, Unmanaged: s.Unmanaged, Networks: s.Networks,
		ExtraContainerArgs: s.ExtraContainerArgs, ExtraEntrypointArgs: s.ExtraEntrypointArgs,
		CustomConfigs: s.CustomConfigs, Spec: inner,
	}
}

// MarshalJSON writes the export form.
func (s Service) MarshalJSON() ([]byte, error) { return json.Marshal(s.Export()) }

// UnmarshalJSON is Parse.
func (s *Service) UnmarshalJSON(data []byte) (err error) {
	*s, err = Parse(data)
	return err
}

// Fields names, in order, every field that is set to other than its default,
// apart from the type, id and name. Those of the placement read "placement.count".
func (s Service) Fields() []string {
	export := s.Export()
	var names []string
	for name := range fieldsOf(export) {
		if !slices.Contains([]string{"service_type", "service_id", "service_name", "placement", "spec"}, name) {
			names = append(names, name)
		}
	}
	for name := range fieldsOf(s.Placement) {
		names = append(names, "placement."+name)
	}
	for name, value := range export.Spec {
		if string(value) != defaults[s.Type][name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// fieldsOf gives the JSON fields of one of this package's structs, all of which can be marshalled.
func fieldsOf(value any) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		panic(err)
	}
	return fields
}

func isEmpty(value json.RawMessage) bool {
	return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, string(value))
}
