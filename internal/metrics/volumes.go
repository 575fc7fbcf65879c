package metrics

import (
	"context"

	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// Volumes are summed by pool. The kubelet has a series for each mounted one, and tenants' names stay off an open port.
var (
	volumeCount    = gauge("stowage_volumes", "A pool's volumes by kind, and by state: Live, Archived or Retained.", "pool", "kind", "state")
	volumeBytes    = gauge("stowage_volumes_size_bytes", "The size that they were given.", "pool", "kind", "state")
	volumesUsed    = gauge("stowage_volumes_quota_used_bytes", "What the live directory volumes hold, where Gluster counts it.", "pool")
	volumesOver    = gauge("stowage_volumes_over_size", "Directory volumes that hold more than their size.", "pool")
	volumesFencing = gauge("stowage_volumes_fencing", "Images that are being taken from a lost node.", "pool")
	volumesRoom    = gauge("stowage_volumes_room_bytes", "The size that a pool can still give to new or growing volumes.", "pool")
	volumesUpkeep  = gauge("stowage_volumes_upkeep_timestamp_seconds", "When the provisioner last went through a pool's volumes, or 0 if it has not.", "pool")
	volumeRequests = gauge("stowage_volume_requests_pending", "Claims and PersistentVolumes that wait for the provisioner to Create, Resize or Reclaim.", "request")
)

// Provisioner has what the provisioner remembers of each pool, and the work that waits for it.
func Provisioner(pools func() []controller.Summary, backlog func(context.Context) (provision.Backlog, error)) Source {
	return Source{"provisioner", func(ctx context.Context, s sheet) error {
		for _, pool := range pools() {
			s.volumes(pool)
		}
		waiting, err := backlog(ctx)
		s.add(volumeRequests, float64(waiting.Create), "Create")
		s.add(volumeRequests, float64(waiting.Resize), "Resize")
		s.add(volumeRequests, float64(waiting.Reclaim), "Reclaim")
		return err
	}}
}

func (s sheet) volumes(pool controller.Summary) {
	if pool.UpkeepAt.IsZero() {
		s.add(volumesUpkeep, 0, pool.Name)
		return
	}
	s.add(volumesUpkeep, float64(pool.UpkeepAt.Unix()), pool.Name)
	s.add(volumesRoom, float64(pool.RoomBytes), pool.Name)
	for _, total := range []family{volumesUsed, volumesOver, volumesFencing} {
		s.add(total, 0, pool.Name)
	}
	for _, total := range []family{volumeCount, volumeBytes} {
		s.add(total, 0, pool.Name, string(volume.Directory), string(volume.Live))
	}
	for _, v := range pool.Volumes {
		s.add(volumeCount, 1, pool.Name, string(v.Kind), string(v.State))
		s.add(volumeBytes, float64(v.SizeBytes), pool.Name, string(v.Kind), string(v.State))
		s.add(volumesFencing, oneIf(v.Fencing), pool.Name)
		if v.State == volume.Live && v.UsedBytes != nil {
			s.add(volumesUsed, float64(*v.UsedBytes), pool.Name)
			s.add(volumesOver, oneIf(v.OverSize()), pool.Name)
		}
	}
}
