package kadalu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Kadalu's parameters of a StorageClass.
const (
	nameParameter      = "storage_name"
	typeParameter      = "storage_type"
	oldTypeParameter   = "hostvol_type"
	nodeParameter      = "node_affinity"
	kindParameter      = "pv_type"
	singleParameter    = "single_pv_per_pool"
	formatParameter    = "kadalu_format"
	hostsParameter     = "gluster_hosts"
	volumeParameter    = "gluster_volname"
	optionsParameter   = "gluster_options"
	supportedParameter = "supported_pvtype"
)

// ClassName is what Kadalu calls a pool's StorageClass.
func ClassName(pool string) string { return "kadalu." + pool }

// ClassParameters are those that Kadalu gives a pool's class, if that has Kadalu's name.
func ClassParameters(pool *v1alpha1.StoragePool) map[string]string {
	if pool.ClassName() != ClassName(pool.Name) {
		return nil
	}
	parameters := map[string]string{singleParameter: "False"}
	if pool.Spec.SingleVolume {
		parameters[singleParameter] = "True"
	}
	if external := pool.Spec.External; external == nil {
		parameters[nameParameter] = pool.Name
	} else {
		parameters[oldTypeParameter], parameters[volumeParameter] = string(v1alpha1.PoolExternal), external.Volume
		parameters[hostsParameter] = strings.Join(external.Hosts, ",")
		if len(external.MountOptions) > 0 {
			parameters[optionsParameter] = strings.Join(external.MountOptions, ",")
		}
	}
	return parameters
}

// Selector is what Kadalu's parameters ask of a pool. The zero value allows any.
type Selector struct {
	// Image asks for volumes that are images.
	Image bool

	name, node, volume, format string
	kind                       v1alpha1.PoolType
	hosts                      []string
	single                     *bool
}

// Read takes in one parameter, and tells whether it is one of Kadalu's.
func (s *Selector) Read(name, value string) (known bool, err error) {
	switch name {
	case nameParameter:
		s.name = value
	case typeParameter, oldTypeParameter:
		s.kind = v1alpha1.PoolType(value)
	case nodeParameter:
		s.node = value
	case kindParameter:
		if s.Image = strings.EqualFold(value, "Block"); !s.Image {
			return true, fmt.Errorf("the class's %s is %q; use Block, or leave it out for directories", name, value)
		}
	case singleParameter:
		s.single = new(strings.EqualFold(value, "true"))
	case formatParameter:
		s.format = value
	case hostsParameter:
		s.hosts = commaList(value)
	case volumeParameter:
		s.volume = value
	case optionsParameter, supportedParameter: // mounts follow the pool, and any pool holds any kind
	default:
		return false, nil
	}
	return true, nil
}

// NamesPool tells whether the parameters single a pool out.
func (s Selector) NamesPool() bool { return s.name != "" || s.volume != "" }

// Allows tells whether a pool may give a volume to a claim of the class.
func (s Selector) Allows(name string, spec *v1alpha1.StoragePoolSpec) bool {
	switch {
	case s.name != "" && s.name != name, s.kind != "" && s.kind != spec.Type:
		return false
	case s.node != "" && (spec.Type != v1alpha1.PoolReplica1 || spec.Bricks[0].Node != s.node):
		return false
	case (s.single != nil || s.format != "") && isSingle(s.single != nil && *s.single, s.format) != spec.SingleVolume:
		return false
	case s.volume == "" && s.hosts == nil:
		return true
	case spec.External == nil || s.volume != "" && s.volume != spec.External.Volume:
		return false
	}
	// One host in common is enough, so that a class outlives a change of servers.
	return s.hosts == nil || slices.ContainsFunc(s.hosts, func(host string) bool { return slices.Contains(spec.External.Hosts, host) })
}
