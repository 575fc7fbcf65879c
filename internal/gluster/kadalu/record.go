package kadalu

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// oldest is the first release whose bricks blame each other by the names that ours do.
var oldest = version.MustParseGeneric("0.8.0")

// Record is what Kadalu's operator keeps of a pool in its ConfigMap.
type Record struct {
	Name            string            `json:"volname"`
	VolumeID        string            `json:"volume_id"`
	Version         string            `json:"kadalu_version"`
	Type            v1alpha1.PoolType `json:"type"`
	ReclaimPolicy   string            `json:"pvReclaimPolicy"`
	SinglePVPerPool bool              `json:"single_pv_per_pool"`
	Format          string            `json:"kadalu_format"`
	Disperse        v1alpha1.Disperse `json:"disperse"`
	Tiebreaker      Tiebreaker        `json:"tiebreaker"`
	Options         map[string]string `json:"options"`
	Bricks          []RecordedBrick   `json:"bricks"`

	Hosts        string `json:"gluster_hosts"`
	Volume       string `json:"gluster_volname"`
	MountOptions string `json:"gluster_options"`
}

// RecordedBrick is one brick of a Record.
type RecordedBrick struct {
	Index int `json:"brick_index"`
	// Hostname is the value of a node's hostname label.
	Hostname       string `json:"kube_hostname"`
	Path           string `json:"host_brick_path"`
	Device         string `json:"brick_device"`
	PVC            string `json:"pvc_name"`
	Decommissioned string `json:"decommissioned"`
}

// ParseRecord reads a record, and puts its bricks in the order of their indexes.
func ParseRecord(text string) (Record, error) {
	var record Record
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return Record{}, err
	}
	if len(record.Bricks) > MaxEntries || len(record.Options) > MaxEntries {
		return Record{}, fmt.Errorf("it has more bricks or options than the limit of %d", MaxEntries)
	}
	slices.SortFunc(record.Bricks, func(a, b RecordedBrick) int { return cmp.Compare(a.Index, b.Index) })
	for i, brick := range record.Bricks {
		if brick.Index != i {
			return Record{}, fmt.Errorf("its bricks are not numbered from 0 to %d, so their order is unknown", len(record.Bricks)-1)
		}
	}
	if record.Type == v1alpha1.PoolExternal {
		return record, nil
	}
	id, err := uuid.Parse(record.VolumeID)
	if err != nil {
		return Record{}, fmt.Errorf("volume_id %q: %w", record.VolumeID, err)
	}
	record.VolumeID = id.String()
	return record, nil
}

// AdoptedID is the volume id that a pool's bricks bear once they are Stowage's. A brick's server
// exits when the id is not the one that it expects, so the two can never both serve a brick.
func AdoptedID(kadalus string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("stowage.dev/adopted/"+kadalus)).String()
}

// Pool returns the spec of the pool that takes over, and says what it leaves behind.
func (r Record) Pool() (spec v1alpha1.StoragePoolSpec, warnings []string, err error) {
	if release, err := version.ParseGeneric(r.Version); err == nil && release.LessThan(oldest) {
		return spec, nil, errors.New("Kadalu " + r.Version + " made it, and names its bricks otherwise than later releases; copy its data to a new pool")
	}
	storage := Storage{Spec: StorageSpec{
		Type: r.Type, ReclaimPolicy: r.ReclaimPolicy, SinglePVPerPool: r.SinglePVPerPool, Format: r.Format,
		Details: Details{Host: r.Hosts, Volume: r.Volume, Options: r.MountOptions},
	}}
	storage.Name = r.Name
	if r.Type == v1alpha1.PoolDisperse {
		storage.Spec.Disperse = r.Disperse
	}
	for _, brick := range r.Bricks {
		storage.Spec.Storage = append(storage.Spec.Storage, Unit{Node: brick.Hostname, Path: brick.Path, Device: brick.Device, PVC: brick.PVC})
		if brick.Decommissioned != "" {
			warnings = append(warnings, fmt.Sprintf("brick %d is marked as decommissioned, and will take new files like the others", brick.Index))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Options)) {
		if err := volfile.CheckOptions(map[string]string{key: r.Options[key]}); err != nil {
			warnings = append(warnings, fmt.Sprintf("an option is left behind: %v", err))
		} else {
			storage.Spec.Options = append(storage.Spec.Options, Option{key, r.Options[key]})
		}
	}
	if r.Tiebreaker != (Tiebreaker{}) {
		warnings = append(warnings, "the tiebreaker on "+r.Tiebreaker.Node+" is left behind")
	}
	if r.Type == v1alpha1.PoolReplica2 {
		warnings = append(warnings, "a Replica2 set will stop whenever its first brick does, where Kadalu let each brick take writes alone")
	}
	if spec, err = storage.Pool(); r.Type != v1alpha1.PoolExternal {
		spec.VolumeID = AdoptedID(r.VolumeID)
	}
	return spec, warnings, err
}

var volumePath = regexp.MustCompile(`^(subvol|virtblock|rawblock)/[0-9a-f]{2}/[0-9a-f]{2}/[^/]+$`)

// IsVolumePath tells whether a path in a pool is of the form that Kadalu gives its volumes, and so ends in a unique name.
func IsVolumePath(path string) bool { return volumePath.MatchString(path) }
