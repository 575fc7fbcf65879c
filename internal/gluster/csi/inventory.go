package csi

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// The states of a Volume, besides a PersistentVolume's phases and volume.Archived and volume.Retained.
const (
	// Unclaimed is in its pool, and has no PersistentVolume.
	Unclaimed = "Unclaimed"
	// Missing has a PersistentVolume, and is not in its pool.
	Missing = "Missing"
)

// Volume is what Kubernetes and a pool together know of a volume.
type Volume struct {
	Pool             string      `json:"pool"`
	Name             string      `json:"name"`
	Kind             volume.Kind `json:"kind"`
	State            string      `json:"state"`
	Claim            string      `json:"claim,omitempty"`
	PersistentVolume string      `json:"persistent_volume,omitempty"`
	SizeBytes        int64       `json:"size_bytes"`
	UsedBytes        *int64      `json:"used_bytes,omitempty"`
	OverSize         bool        `json:"over_size"`
	Node             string      `json:"node,omitempty"`
	CreatedAt        time.Time   `json:"created"`
	DeletedAt        time.Time   `json:"deleted,omitzero"`
}

// ID is the volume's handle.
func (v Volume) ID() volume.ID { return volume.ID{Pool: v.Pool, Name: v.Name} }

// Join merges PersistentVolumes with the listings of those pools that could be read, in order
// of pool and name. A volume that a PersistentVolume refers to is never called archived.
func Join(pvs []corev1.PersistentVolume, listings map[string]Listing) []Volume {
	volumes := map[volume.ID]Volume{}
	for pool, listing := range listings {
		for _, report := range listing.Volumes {
			v := Volume{
				Pool: pool, Name: report.Name, Kind: report.Kind, State: string(report.State), Claim: report.Claim,
				SizeBytes: report.SizeBytes, UsedBytes: report.UsedBytes, OverSize: report.OverSize(), Node: report.Node,
				CreatedAt: report.CreatedAt, DeletedAt: report.DeletedAt,
			}
			if report.State == volume.Live {
				v.State = Unclaimed
			}
			volumes[v.ID()] = v
		}
	}
	for _, pv := range pvs {
		if !provision.IsOurs(&pv) {
			continue
		}
		id, err := volume.ParseID(pv.Spec.CSI.VolumeHandle)
		if err != nil {
			continue
		}
		v, inPool := volumes[id]
		if !inPool {
			v = Volume{
				Pool: id.Pool, Name: id.Name, Kind: volume.Kind(pv.Spec.CSI.VolumeAttributes[rpc.KindParameter]),
				SizeBytes: pv.Spec.Capacity.Storage().Value(), CreatedAt: pv.CreationTimestamp.UTC(),
			}
		}
		v.PersistentVolume, v.State = pv.Name, string(pv.Status.Phase)
		if listing, read := listings[id.Pool]; !inPool && read && len(listing.Problems) == 0 {
			v.State = Missing
		}
		if ref := pv.Spec.ClaimRef; ref != nil {
			v.Claim = ref.Namespace + "/" + ref.Name
		}
		volumes[id] = v
	}
	return slices.SortedFunc(maps.Values(volumes), func(a, b Volume) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name))
	})
}
