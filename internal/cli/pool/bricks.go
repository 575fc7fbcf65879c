package pool

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

// DaemonType is the type of a brick in `ps`.
const DaemonType = "brick"

// visiblePools is none for a cluster without Stowage, and for a user who may not see them.
func visiblePools(ctx context.Context, c client.Reader) ([]v1alpha1.StoragePool, error) {
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return pools.Items, nil
}

// Daemons lists the bricks that match, for `ps`, and tells whether the cluster has any pool.
func Daemons(ctx context.Context, c client.Reader, filter daemon.Filter) (daemons []daemon.Daemon, hasPools bool, err error) {
	pools, err := visiblePools(ctx, c)
	if len(pools) == 0 {
		return nil, false, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingLabels(pool.BrickLabels())); err != nil && !apierrors.IsForbidden(err) {
		return nil, true, err
	}
	for i := range pools {
		for _, m := range pool.Members(&pools[i]) {
			var d daemon.Daemon
			if at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == m.PodName() }); at >= 0 {
				d = daemon.FromPod(&pods.Items[at])
			}
			describeDaemon(&d, pools[i].Name, m)
			if filter.Matches(&d) {
				daemons = append(daemons, d)
			}
		}
	}
	return daemons, true, nil
}

// describeDaemon goes by the brick's own word, since the pod of a refused one runs well.
func describeDaemon(d *daemon.Daemon, poolName string, m pool.Member) {
	d.Type, d.ID, d.Service = DaemonType, poolName+"."+m.ID(), DaemonType+"."+poolName
	d.Name, d.Hostname = d.Type+"."+d.ID, cmp.Or(d.Hostname, m.Status.Node, m.Spec.Node)
	d.Ports, d.LastRefresh = []int{brick.Port}, metav1.NewMicroTime(time.Now())
	switch {
	case d.Pod != "" && d.Status == daemon.Error:
	case m.Status.State == v1alpha1.BrickUp && d.Pod != "" && d.Status != daemon.Starting:
	case m.Status.State == v1alpha1.BrickUp:
		d.Status, d.Reason = daemon.Running, ""
	case m.Status.State == v1alpha1.BrickRefused || m.Status.Stamped && !justStarted(d):
		d.Status, d.Reason = daemon.Error, m.Status.Message
	default:
		d.Status, d.Reason = daemon.Starting, m.Status.Message
	}
	d.StatusDesc = d.Status.String()
}

// justStarted tells a pod that is on its way up from one whose brick fails to come up.
func justStarted(d *daemon.Daemon) bool {
	return d.Pod != "" && d.Status == daemon.Starting && time.Since(d.Created.Time) < time.Minute
}

// MarkBricks names the brick on each disk that is one, for `device ls`.
func MarkBricks(ctx context.Context, c client.Reader, hosts []inventory.HostDevices) error {
	type place struct{ node, diskID string }
	claimed := map[place]*inventory.Device{}
	for _, host := range hosts {
		for i := range host.Devices {
			if device := &host.Devices[i]; device.Claim != nil && device.Claim.Kind == v1alpha1.ClaimStoragePool {
				claimed[place{host.Name, device.DeviceID}] = device
			}
		}
	}
	if len(claimed) == 0 {
		return nil
	}
	pools, err := visiblePools(ctx, c)
	for i := range pools {
		for _, m := range pool.Members(&pools[i]) {
			if device := claimed[place{m.Spec.Node, m.Status.DiskID}]; device != nil && device.Claim.Name == pools[i].Name {
				device.Brick = pools[i].Name + "." + m.ID()
			}
		}
	}
	return err
}
