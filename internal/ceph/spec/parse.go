package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/suggest"
)

var (
	// checkedTypes have every field checked. For otherTypes, only the common fields are.
	checkedTypes = []string{
		TypeMon, TypeMgr, TypeOSD, TypeMDS, TypeRGW, TypeNFS, TypeRBDMirror, TypeCephFSMirror, TypeCrash, TypeExporter,
		"agent", "node-proxy",
	}
	otherTypes = []string{
		"alertmanager", "container", "elasticsearch", "grafana", "ingress", "iscsi", "jaeger-agent", "jaeger-collector",
		"jaeger-query", "jaeger-tracing", "loki", "mgmt-gateway", "node-exporter", "nvmeof", "oauth2-proxy",
		"prometheus", "promtail", "smb", "snmp-gateway",
	}
	typesWithID = []string{TypeMDS, TypeRGW, TypeNFS, "container", "ingress", "iscsi", "nvmeof", "smb"}

	// lacking lists the common fields that Ceph refuses for a type.
	lacking = map[string][]string{
		TypeMon:      {"targets"},
		TypeOSD:      {"targets", "networks", "custom_configs"},
		TypeMDS:      {"targets", "networks"},
		TypeRGW:      {"targets"},
		TypeNFS:      {"targets"},
		TypeExporter: {"targets", "networks", "custom_configs", "config", "service_id"},
	}

	// choices are the fields whose value is one of a few words.
	choices = []string{"filter_logic", "method", "objectstore", "rgw_frontend_type"}

	validID = regexp.MustCompile(`^[a-zA-Z0-9_.-]+$`)
)

// Parse reads and validates one spec, given as JSON.
func Parse(data []byte) (Service, error) {
	top, err := members(data)
	if err != nil {
		return Service{}, fmt.Errorf("a spec %w", err)
	}
	var s Service
	if err := s.identify(top); err != nil {
		return Service{}, err
	}
	if err := s.decode(top); err != nil {
		return Service{}, fmt.Errorf("%.80s: %w", s.Name(), err)
	}
	s.normalize()
	if err := s.Validate(); err != nil {
		return Service{}, err
	}
	return s, nil
}

// identify finds the type and the id, for which service_name may stand in.
func (s *Service) identify(top []member) error {
	var name string
	f := form{}
	f.add("service_type", &s.Type)
	f.add("service_id", &s.ID)
	f.add("service_name", &name)
	for _, m := range top {
		if field, ok := f[m.name]; ok {
			if err := set(field, m.value); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	namedType, namedID, _ := strings.Cut(name, ".")
	s.Type, s.ID = cmp.Or(s.Type, namedType), cmp.Or(s.ID, namedID)
	if s.Type == "" {
		for _, m := range top {
			if hint := suggest.Hint(m.name, []string{"service_type"}); hint != "" && !f[m.name].IsValid() {
				return fmt.Errorf("unknown field %q%s", m.name, hint)
			}
		}
	}
	return checkType(s.Type)
}

func checkType(serviceType string) error {
	known := slices.Concat(checkedTypes, otherTypes)
	switch {
	case serviceType == "":
		return errors.New("the spec has no service_type; give one, such as mds or osd")
	case !slices.Contains(known, serviceType):
		return fmt.Errorf("unknown service_type %.80q%s", serviceType, suggest.Hint(serviceType, known))
	}
	return nil
}

func (s *Service) decode(top []member) error {
	all, err := s.flatten(top)
	if err != nil {
		return err
	}
	id := s.ID
	f := s.form()
	var known []member
	for _, m := range all {
		_, ok := f[m.name]
		switch {
		case m.name == "count":
			return errors.New("count belongs under placement")
		case slices.Contains(lacking[s.Type], m.name):
			return fmt.Errorf("%s: Ceph does not take this field for %s", m.name, s.Type)
		case !ok && slices.Contains(otherTypes, s.Type):
			if s.Unchecked == nil {
				s.Unchecked = map[string]json.RawMessage{}
			}
			s.Unchecked[m.name] = m.value
		case slices.Contains(choices, m.name) && string(m.value) == `""`:
			return fmt.Errorf("%s is empty; give a value, or leave it out", m.name)
		case m.name == "networks" && isText(m.value):
			known = append(known, member{m.name, fmt.Appendf(nil, "[%s]", m.value)})
		default:
			known = append(known, m)
		}
	}
	err = f.fill(known)
	s.ID = cmp.Or(s.ID, id)
	return err
}

// flatten joins the fields under spec with those at the top, where the old style has them.
func (s *Service) flatten(top []member) ([]member, error) {
	var all []member
	for _, m := range top {
		switch {
		case m.name == "service_type" || m.name == "service_name" || m.name == "status":
		case m.name == "host_pattern" && s.Type == TypeOSD && !has(top, "placement"):
			all = append(all, member{"placement", fmt.Appendf(nil, `{"host_pattern":%s}`, m.value)})
		case m.name == "spec":
			inner, err := members(m.value)
			switch {
			case err != nil:
				return nil, fmt.Errorf("spec: %w", err)
			case has(inner, "placement"):
				return nil, errors.New("placement belongs beside spec, not under it")
			case len(inner) == 0 && s.Type == TypeOSD:
				return nil, errors.New("spec is empty; put data_devices under it")
			}
			all = append(all, inner...)
		default:
			all = append(all, m)
		}
	}
	return all, nil
}

func (s *Service) form() form {
	f := formOf(s.particular())
	for name, target := range map[string]any{
		"service_id": &s.ID, "placement": &s.Placement, "unmanaged": &s.Unmanaged, "preview_only": &s.PreviewOnly,
		"networks": &s.Networks, "targets": &s.Targets, "config": &s.Config, "custom_configs": &s.CustomConfigs,
		"extra_container_args": &s.ExtraContainerArgs, "extra_entrypoint_args": &s.ExtraEntrypointArgs,
	} {
		if !slices.Contains(lacking[s.Type], name) {
			f.add(name, target)
		}
	}
	return f
}

func (s *Service) normalize() {
	if s.Type != TypeOSD && !slices.Contains(typesWithID, s.Type) {
		s.ID = ""
	}
	if s.ID == "" && s.RGW.Realm != "" && s.RGW.Zone != "" {
		s.ID = s.RGW.Realm + "." + s.RGW.Zone
	}
	for _, key := range slices.Sorted(maps.Keys(s.Config)) {
		value := s.Config[key]
		delete(s.Config, key)
		s.Config[strings.ReplaceAll(key, " ", "_")] = value
	}
	s.RGW.Subcluster, s.Exporter.SockDir = "", ""
	s.OSD.normalize()
}

// Validate checks a spec as Ceph would. Parse has already done so for its result.
func (s Service) Validate() error {
	if err := checkType(s.Type); err != nil {
		return err
	}
	if s.ID != "" && !validID.MatchString(s.ID) {
		return fmt.Errorf("%s: service_id %.80q may have only letters, digits, '_', '.' and '-'", s.Type, s.ID)
	}
	if err := cmp.Or(s.validateCommon(), s.validateParticular()); err != nil {
		return fmt.Errorf("%s: %w", s.Name(), err)
	}
	return nil
}

func (s Service) validateCommon() error {
	if s.ID == "" && slices.Contains(typesWithID, s.Type) {
		return errors.New("service_id is required")
	}
	if err := s.Placement.Validate(); err != nil {
		return fmt.Errorf("placement: %w", err)
	}
	for _, network := range s.Networks {
		if err := checkNetwork(network); err != nil {
			return fmt.Errorf("networks: %w", err)
		}
	}
	managed := []string{"mds_join_fs"}
	switch s.Type {
	case TypeMon:
		managed = nil
	case TypeRGW:
		managed = append(managed, "rgw_realm", "rgw_zonegroup", "rgw_zone", "rgw_frontends")
	}
	for _, option := range managed {
		if _, ok := s.Config[option]; ok {
			return fmt.Errorf("config: %s follows from the spec's other fields; remove it", option)
		}
	}
	return nil
}

func (s Service) validateParticular() error {
	switch s.Type {
	case TypeMon:
		return s.Mon.validate()
	case TypeRGW:
		return s.RGW.validate()
	case TypeNFS:
		return cmp.Or(checkPort("port", s.NFS.Port), checkPort("monitoring_port", s.NFS.MonitoringPort))
	case TypeExporter:
		return checkPort("port", s.Exporter.Port)
	case TypeMDS:
		if strings.IndexAny(s.ID, "0123456789") == 0 {
			return errors.New("service_id may not start with a digit")
		}
	case TypeOSD:
		if s.IsOSDPlaceholder() {
			return nil
		}
		if s.Placement.IsZero() {
			return errors.New("placement is required; host_pattern: '*' selects every host")
		}
		return s.OSD.validate()
	}
	return nil
}
