package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Mon has the fields particular to monitors.
type Mon struct {
	// CrushLocations maps a host to its bucket=name pairs.
	CrushLocations map[string][]string `json:"crush_locations,omitempty"`
}

func (m Mon) validate() error {
	for _, host := range slices.Sorted(maps.Keys(m.CrushLocations)) {
		if err := checkHostname(host); err != nil {
			return fmt.Errorf("crush_locations: %w", err)
		}
		for _, location := range m.CrushLocations[host] {
			if strings.Count(location, "=") != 1 {
				return fmt.Errorf("crush_locations: %q must read bucket=name, such as rack=r1", location)
			}
		}
	}
	return nil
}

// RGW has the fields particular to object gateways.
type RGW struct {
	Realm     string `json:"rgw_realm,omitempty"`
	Zonegroup string `json:"rgw_zonegroup,omitempty"`
	Zone      string `json:"rgw_zone,omitempty"`

	FrontendPort           int32       `json:"rgw_frontend_port,omitempty"`
	SSL                    bool        `json:"ssl,omitempty"`
	Certificate            Certificate `json:"rgw_frontend_ssl_certificate,omitzero"`
	GenerateCert           bool        `json:"generate_cert,omitempty"`
	WildcardEnabled        bool        `json:"wildcard_enabled,omitempty"`
	FrontendType           string      `json:"rgw_frontend_type,omitempty"`
	FrontendExtraArgs      []string    `json:"rgw_frontend_extra_args,omitempty"`
	OnlyBindPortOnNetworks bool        `json:"only_bind_port_on_networks,omitempty"`
	// ExitTimeoutSecs is 120 when nil.
	ExitTimeoutSecs *int32 `json:"rgw_exit_timeout_secs,omitempty"`

	RealmToken                  string            `json:"rgw_realm_token,omitempty"`
	UpdateEndpoints             bool              `json:"update_endpoints,omitempty"`
	ZoneEndpoints               string            `json:"zone_endpoints,omitempty"`
	ZonegroupHostnames          []string          `json:"zonegroup_hostnames,omitempty"`
	DisableMultisiteSyncTraffic bool              `json:"disable_multisite_sync_traffic,omitempty"`
	DataPoolAttributes          map[string]Scalar `json:"data_pool_attributes,omitempty"`

	UserCountersCache       bool `json:"rgw_user_counters_cache,omitempty"`
	UserCountersCacheSize   int  `json:"rgw_user_counters_cache_size,omitempty"`
	BucketCountersCache     bool `json:"rgw_bucket_counters_cache,omitempty"`
	BucketCountersCacheSize int  `json:"rgw_bucket_counters_cache_size,omitempty"`

	// Subcluster is accepted and dropped, as in Ceph.
	Subcluster string `json:"subcluster,omitempty"`
}

// Port is the port that the gateway listens on, given or by default.
func (r RGW) Port() int32 {
	switch {
	case r.FrontendPort != 0:
		return r.FrontendPort
	case r.SSL:
		return 443
	}
	return 80
}

func (r RGW) validate() error {
	switch {
	case (r.Realm == "") != (r.Zone == ""):
		return errors.New("give both rgw_realm and rgw_zone, or neither")
	case !slices.Contains([]string{"", "beast", "civetweb"}, r.FrontendType):
		return fmt.Errorf("rgw_frontend_type must be beast or civetweb, not %q", r.FrontendType)
	case r.GenerateCert && !r.SSL:
		return errors.New("generate_cert needs ssl: true")
	case r.GenerateCert && !r.Certificate.IsZero():
		return errors.New("give generate_cert or rgw_frontend_ssl_certificate, not both")
	case r.ExitTimeoutSecs != nil && *r.ExitTimeoutSecs < 0:
		return errors.New("rgw_exit_timeout_secs cannot be negative")
	}
	pool := r.DataPoolAttributes
	if kind, given := pool["type"]; len(pool) > 0 && (!given || kind.String() == "ec") {
		if pool["k"].IsZero() || pool["m"].IsZero() || !pool["erasure_code_profile"].IsZero() {
			return errors.New("data_pool_attributes: an erasure-coded pool needs k and m, and takes no erasure_code_profile")
		}
	}
	return checkPort("rgw_frontend_port", r.FrontendPort)
}

// NFS has the fields particular to NFS servers.
type NFS struct {
	Port                  int32                        `json:"port,omitempty"`
	MonitoringPort        int32                        `json:"monitoring_port,omitempty"`
	VirtualIP             string                       `json:"virtual_ip,omitempty"`
	IDMapConf             map[string]map[string]Scalar `json:"idmap_conf,omitempty"`
	EnableNLM             bool                         `json:"enable_nlm,omitempty"`
	EnableNFSv3           bool                         `json:"enable_nfsv3,omitempty"`
	EnableHAProxyProtocol bool                         `json:"enable_haproxy_protocol,omitempty"`
}

// Exporter has the fields particular to ceph-exporter.
type Exporter struct {
	Addrs string `json:"addrs,omitempty"`
	Port  int32  `json:"port,omitempty"`
	// PrioLimit and StatsPeriod are 5 when nil.
	PrioLimit   *int32 `json:"prio_limit,omitempty"`
	StatsPeriod *int32 `json:"stats_period,omitempty"`
	// SockDir is accepted and dropped, as in Ceph.
	SockDir string `json:"sock_dir,omitempty"`
}

// checkPort lets zero pass: it stands for the default.
func checkPort(field string, port int32) error {
	if port < 0 || port > 65535 {
		return fmt.Errorf("%s must be from 1 to 65535, not %d", field, port)
	}
	return nil
}
