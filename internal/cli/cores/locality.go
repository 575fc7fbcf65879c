package cores

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// pinned returns each host's pinned daemons. Without a layout in sight it spares the large list of StorageNodes.
func pinned(ctx context.Context, c client.Reader) (map[string][]v1alpha1.PinnedDaemon, error) {
	var (
		layouts v1alpha1.CoreLayoutList
		nodes   v1alpha1.StorageNodeList
	)
	err := c.List(ctx, &layouts, client.Limit(1))
	if len(layouts.Items) > 0 {
		err = c.List(ctx, &nodes)
	}
	if err != nil && !inventory.OutOfSight(err) {
		return nil, err
	}
	daemons := map[string][]v1alpha1.PinnedDaemon{}
	for _, node := range nodes.Items {
		if node.Status.Cores != nil {
			daemons[node.Name] = node.Status.Cores.Daemons
		}
	}
	return daemons, nil
}

// MarkDaemons says where each pinned daemon runs, for `ps`.
func MarkDaemons(ctx context.Context, c client.Reader, daemons []daemon.Daemon) error {
	byHost, err := pinned(ctx, c)
	for i := range daemons {
		d := &daemons[i]
		for _, p := range byHost[d.Hostname] {
			if p.Pod == d.Pod {
				d.CPUs, d.NUMANode, d.NUMALocal = p.CPUs, p.NUMANode, new(p.Local)
			}
		}
	}
	return err
}
