package cmdenv

import (
	"context"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Ceph is a Ceph cluster that answers commands, which takes an installed Stowage.
type Ceph struct {
	*cephclient.Client
	Cluster rook.Cluster
	Tasks   nodetask.Runner
}

// Tasks finds the installation, to run node tasks in.
func (e *Env) Tasks(ctx context.Context) (nodetask.Runner, error) {
	c, err := e.Client()
	if err != nil {
		return nodetask.Runner{}, err
	}
	installed, err := settings.Find(ctx, c)
	return nodetask.Runner{Live: c, Settings: installed}, err
}

// Ceph connects to the CephCluster to work on.
func (e *Env) Ceph(ctx context.Context) (Ceph, error) {
	_, cluster, err := e.Cluster(ctx)
	if err != nil {
		return Ceph{}, err
	}
	return e.CephOf(ctx, cluster)
}

// CephOf connects to a given CephCluster.
func (e *Env) CephOf(ctx context.Context, cluster rook.Cluster) (Ceph, error) {
	tasks, err := e.Tasks(ctx)
	if err != nil {
		return Ceph{}, err
	}
	config, err := e.Config()
	if err != nil {
		return Ceph{}, err
	}
	ceph, err := cephclient.Connect(ctx, config, tasks.Live, tasks.Settings.Namespace, cluster.GetNamespace())
	return Ceph{ceph, cluster, tasks}, err
}
