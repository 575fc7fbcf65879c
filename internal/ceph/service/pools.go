package service

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// safeReplicas is the size of a new pool, unless the user asks for another.
const safeReplicas = 3

const (
	metadataPool      field = "spec.metadataPool"
	dataPool          field = "spec.dataPool"
	dataPools         field = "spec.dataPools"
	preservePoolNames field = "spec.preservePoolNames"
	activeStandby     field = "spec.metadataServer.activeStandby"
)

type pool struct {
	Name          string `json:"name,omitempty"`
	FailureDomain string `json:"failureDomain,omitempty"`
	Replicated    struct {
		Size int `json:"size"`
	} `json:"replicated"`
	ErasureCoded struct {
		DataChunks int `json:"dataChunks"`
	} `json:"erasureCoded,omitzero"`
}

func (p pool) defined() bool { return p.Replicated.Size > 0 || p.ErasureCoded.DataChunks > 0 }

// poolSet is the pools of a file system, which has DataPools, or of an object store, which has DataPool.
type poolSet struct {
	MetadataPool      pool   `json:"metadataPool"`
	DataPool          pool   `json:"dataPool,omitzero"`
	DataPools         []pool `json:"dataPools,omitempty"`
	PreservePoolNames bool   `json:"preservePoolNames,omitempty"`
}

func poolsOf(object *unstructured.Unstructured) poolSet {
	var set poolSet
	_ = field("spec").decode(object, &set) // the schema fixes these types
	return set
}

// poolNames are Ceph's names for the pools that Rook deletes with an object.
func poolNames(object *unstructured.Unstructured) []string {
	set, prefix := poolsOf(object), object.GetName()
	var names []string
	if len(set.DataPools) > 0 {
		name := func(p pool, fallback string) string {
			if p.Name != "" && set.PreservePoolNames {
				return p.Name
			}
			return prefix + "-" + cmp.Or(p.Name, fallback)
		}
		names = append(names, name(set.MetadataPool, "metadata"))
		for i, p := range set.DataPools {
			names = append(names, name(p, fmt.Sprint("data", i)))
		}
	}
	if rook.Kind(object.GetKind()) == rook.KindObjectStore && zoneName.text(object) == "" && (set.MetadataPool.defined() || set.DataPool.defined()) {
		for _, suffix := range []string{"buckets.data", "buckets.index", "buckets.non-ec", "control", "log", "meta", "otp"} {
			names = append(names, prefix+".rgw."+suffix)
		}
	}
	return names
}

// ownsPools tells whether a service defines its pools. A zone brings its own.
func ownsPools(s spec.Service) bool {
	return s.Type == spec.TypeMDS || s.Type == spec.TypeRGW && s.RGW.Zone == ""
}

// addPools gives a new file system or object store its pools, and has them outlive it.
func (p *planner) addPools() error {
	preserveFlags[p.kind.rook][0].set(p.object, true)
	if p.kept != nil {
		copyPools(p.object, p.kept)
		p.warnf("it takes over the pools that an earlier service of this name left, as they are")
		return p.keepReplicas()
	}
	var each pool
	each.FailureDomain, each.Replicated.Size = "host", cmp.Or(p.Replicas, safeReplicas)
	if err := metadataPool.encode(p.object, &each); err != nil {
		return err
	}
	if p.kind.rook == rook.KindFilesystem {
		dataPools.set(p.object, []any{metadataPool.get(p.object.DeepCopy())})
	} else if err := dataPool.encode(p.object, &each); err != nil {
		return err
	}
	switch size := each.Replicated.Size; {
	case size > p.site.osdHosts:
		p.warnf("its pools keep %d replicas on separate hosts, and there are only %d; they stay undersized until more hosts have OSDs, unless you ask for fewer with --replicas", size, p.site.osdHosts)
	case size == 1:
		p.warnf("with one replica, the loss of any disk loses data")
	}
	return nil
}

// keepReplicas refuses to resize pools that exist.
func (p *planner) keepReplicas() error {
	set := poolsOf(p.object)
	for _, each := range append(set.DataPools, set.DataPool, set.MetadataPool) {
		if p.Replicas != 0 && each.defined() && each.Replicated.Size != p.Replicas {
			return fmt.Errorf("its pools exist with other than %d replicas, and apply never resizes a pool; leave out --replicas, and edit the %s if you mean to", p.Replicas, p.kind.rook)
		}
	}
	return nil
}
