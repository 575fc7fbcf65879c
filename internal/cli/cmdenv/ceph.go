package cmdenv

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Daemons finds the CephCluster and returns a lister of its daemons.
func (e *Env) Daemons(ctx context.Context) (*daemon.Lister, rook.Cluster, error) {
	c, cluster, err := e.Cluster(ctx)
	if err != nil {
		return nil, cluster, err
	}
	config, err := e.Config()
	if err != nil {
		return nil, cluster, err
	}
	lister, err := daemon.NewLister(config, c, cluster)
	return lister, cluster, err
}

// Hosts lists the hosts. It needs no Rook, and no choice between CephClusters.
func (e *Env) Hosts(ctx context.Context) ([]inventory.Host, error) {
	c, namespace, err := e.findOperator(ctx)
	if err != nil {
		return nil, err
	}
	var label string
	if namespace != "" {
		if label, err = rook.HostnameLabel(ctx, c, namespace, rook.Cluster{}); err != nil {
			return nil, err
		}
	}
	return inventory.Hosts(ctx, c, label)
}

// Devices lists the disks of some hosts, with warnings about their source. It needs as little as Hosts.
func (e *Env) Devices(ctx context.Context, hosts []inventory.Host) ([]inventory.HostDevices, []string, error) {
	c, namespace, err := e.findOperator(ctx)
	if err != nil {
		return nil, nil, err
	}
	return inventory.Devices(ctx, c, hosts, namespace)
}

// findOperator gives the namespace of Rook's operator, or nothing if no one CephCluster is in sight.
func (e *Env) findOperator(ctx context.Context) (client.Client, string, error) {
	c, err := e.Client()
	if err != nil || e.RookNamespace() != "" {
		return c, e.RookNamespace(), err
	}
	cluster, err := rook.FindCluster(ctx, c, e.Selector())
	if rook.Absent(err) || rook.Ambiguous(err) || apierrors.IsForbidden(err) {
		return c, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	namespace, err := rook.OperatorNamespace(ctx, c, cluster)
	return c, namespace, err
}
