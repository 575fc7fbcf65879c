package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// honoured lists, for each type, the fields beyond the placement that reach Rook.
var honoured = map[string][]string{
	spec.TypeMon: {"config"},
	spec.TypeMgr: {"config"},
	spec.TypeMDS: {"unmanaged"},
	spec.TypeRGW: {"unmanaged", "config", "rgw_realm", "rgw_zonegroup", "rgw_zone",
		"rgw_frontend_port", "ssl", "rgw_frontend_ssl_certificate"},
	spec.TypeNFS:          {"unmanaged", "port"},
	spec.TypeRBDMirror:    {"unmanaged"},
	spec.TypeCephFSMirror: {"unmanaged"},
}

var reasons = map[string]string{
	"networks":                 "Rook takes the networks of all daemons from spec.network of the CephCluster",
	"unmanaged":                "Rook cannot pause one part of a CephCluster",
	"preview_only":             "use --dry-run",
	"config":                   "Rook has no options for this service alone; use spec.cephConfig of the CephCluster",
	"crush_locations":          "Rook takes a monitor's location from spec.mon.zones of the CephCluster",
	"generate_cert":            "Rook makes no certificates; give rgw_frontend_ssl_certificate",
	"rgw_frontend_type":        "Rook runs only beast",
	"placement.count_per_host": "the count of an mds is its number of active ranks; give a count",
}

// Unsupported names each field of a spec that Rook cannot honour, as "field: reason".
// It knows nothing of drive groups.
func Unsupported(s spec.Service) []string {
	k, err := kindOf(s.Type)
	if err != nil {
		return []string{"service_type: " + err.Error()}
	}
	if k.typ == spec.TypeOSD {
		return nil
	}
	var found []string
	for _, name := range s.Fields() {
		if reason := k.objection(s, name); reason != "" {
			found = append(found, name+": "+reason)
		}
	}
	return found
}

// objection says why Rook cannot honour a field that is set, or nothing if it can.
func (k kind) objection(s spec.Service, name string) string {
	isPlacement := strings.HasPrefix(name, "placement.")
	switch {
	case isPlacement && k.placement == "":
		if name != "placement.host_pattern" || s.Placement.HostPattern != everyHost {
			return "Rook runs it on every host that has a Ceph daemon"
		}
	case name == "placement.hosts":
		if slices.ContainsFunc(s.Placement.Hosts, func(h spec.HostPlacement) bool { return h.Network != "" || h.Name != "" }) {
			return "Rook chooses the address and the name of each daemon; give only host names"
		}
	case name == "placement.count_per_host" && k.typ == spec.TypeMDS:
		return reasons[name]
	case name == "rgw_frontend_ssl_certificate" && !s.RGW.SSL:
		return "a certificate is used only with ssl: true"
	case name == "rgw_zonegroup" && s.RGW.Zone == "":
		return "a zone group is joined only through rgw_realm and rgw_zone"
	case name == "config" && slices.Contains(honoured[k.typ], name):
		return configObjection(s.Config)
	case name == "rgw_frontend_type" && s.RGW.FrontendType == "beast":
	case !isPlacement && !slices.Contains(honoured[k.typ], name):
		return cmp.Or(reasons[name], "Rook has no such setting")
	}
	return ""
}
