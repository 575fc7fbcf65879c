package rook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// DiskUsers tells other storage systems which disks to leave to Rook.
type DiskUsers struct {
	// Live must not read from a cache.
	Live client.Reader
}

// Selects names the CephCluster that would take a disk, and by which setting. It returns nothing if none would.
func (u DiskUsers) Selects(ctx context.Context, nodeName string, disk *v1alpha1.Disk) (string, error) {
	clusters, err := ListClusters(ctx, u.Live)
	if err != nil {
		return "", fmt.Errorf("see whether Rook selects %s on %s: %w", disk.Path(), nodeName, err)
	}
	for _, cluster := range clusters {
		storage, err := cluster.Storage()
		if err != nil {
			return "", err
		}
		label, err := HostnameLabel(ctx, u.Live, "", cluster)
		if err != nil {
			return "", err
		}
		var node corev1.Node
		if err := u.Live.Get(ctx, client.ObjectKey{Name: nodeName}, &node); err != nil {
			return "", err
		}
		if why, used := storage.On(HostOf(&node, label)).Uses(disk); used {
			return fmt.Sprintf("%s (%s)", cluster, why), nil
		}
	}
	return "", nil
}
