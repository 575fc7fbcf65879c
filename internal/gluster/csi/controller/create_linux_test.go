package controller

import (
	"math"
	"strings"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const gib = 1 << 30

func TestAClassPicksAPoolByNameTypeAndRoom(t *testing.T) {
	service := &Service{pools: map[string]*pool{}}
	add := func(name string, kind v1alpha1.PoolType, bricks int, total int64, change func(*v1alpha1.StoragePool)) *pool {
		object := &v1alpha1.StoragePool{Spec: v1alpha1.StoragePoolSpec{Type: kind, Bricks: make([]v1alpha1.Brick, bricks)}}
		object.Name, object.Status.Health = name, v1alpha1.PoolDegraded
		if change != nil {
			change(object)
		}
		p := newPool(object, "")
		p.records, p.total, p.free = map[string]volume.Record{}, total, total
		service.pools[name] = p
		return p
	}
	add("small", v1alpha1.PoolReplica3, 3, 10*gib, nil).remember(volume.Record{Name: "made", SizeBytes: gib})
	add("promised", v1alpha1.PoolReplica3, 3, 100*gib, nil).remember(volume.Record{Name: "big", SizeBytes: 94 * gib})
	add("sets", v1alpha1.PoolReplica1, 2, 40*gib, func(p *v1alpha1.StoragePool) {
		p.Status.Sets = []v1alpha1.SetStatus{{PoolUsage: v1alpha1.PoolUsage{FreeBytes: 10 * gib}}, {PoolUsage: v1alpha1.PoolUsage{FreeBytes: 30 * gib}}}
	})
	add("down", v1alpha1.PoolReplica3, 3, 900*gib, func(p *v1alpha1.StoragePool) { p.Status.Health = v1alpha1.PoolUnavailable })
	add("leaving", v1alpha1.PoolReplica3, 3, 900*gib, func(p *v1alpha1.StoragePool) { p.DeletionTimestamp = new(metav1.Now()) })
	add("single", v1alpha1.PoolReplica3, 3, 900*gib, func(p *v1alpha1.StoragePool) { p.Spec.SingleVolume = true })

	type class = map[string]string
	for _, c := range []struct {
		name       string
		parameters class
		size       int64
		shared     bool
		want       string
	}{
		{"new", nil, gib, true, "sets"},
		{"made", nil, gib, true, "small"},
		{"new", class{"poolType": "Replica3"}, gib, true, "small"},
		{"new", class{"pool": "single"}, gib, true, "single"},
		{"new", class{"pool": "promised"}, 2 * gib, true, "pool promised has room for 1.0 GiB"},
		{"new", class{"pool": "sets", "volumeKind": "Image"}, 20 * gib, false, "pool sets has room for 10.0 GiB"},
		{"new", class{"pool": "down"}, gib, true, "pool down does not serve"},
		{"new", class{"pool": "leaving"}, gib, true, "is being deleted"},
		{"new", class{"pool": "small", "poolType": "Disperse"}, gib, true, "no pool that serves matches"},
		{"new", class{"storage_name": "small"}, gib, true, "small"},
		{"new", class{"poolName": "small"}, gib, true, `unknown parameter "poolName"`},
		{"new", class{"volumeKind": "Block"}, gib, false, "use Directory or Image"},
		{"new", class{"volumeKind": "Image"}, gib, true, "one node at a time"},
		{"new", class{"volumeKind": "Image", FSTypeParameter: "btrfs"}, gib, false, "use xfs or ext4"},
		{"new", class{"volumeKind": "Image"}, math.MaxInt64, false, "OutOfRange"},
		{"new", nil, -1, false, "negative"},
	} {
		mode := &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER}
		if c.shared {
			mode.Mode = csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER
		}
		got, err := service.Choose(&csi.CreateVolumeRequest{
			Name: c.name, Parameters: c.parameters, CapacityRange: &csi.CapacityRange{RequiredBytes: c.size},
			VolumeCapabilities: []*csi.VolumeCapability{{AccessMode: mode}},
		})
		if got != c.want && (err == nil || service.pools[c.want] != nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%v for %d bytes gave %q, error %v; want %q", c.parameters, c.size, got, err, c.want)
		}
	}
}
