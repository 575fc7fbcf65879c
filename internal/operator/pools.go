package operator

import (
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/settings"
)

func addPoolController(mgr manager.Manager, live client.Client, installed settings.Settings) error {
	pools := &pool.Reconciler{
		Live: live, Settings: installed, Bricks: brick.Control{}, Others: rook.DiskUsers{Live: live},
		Events: mgr.GetEventRecorder("stowage"), Now: time.Now,
	}
	operations := &operation.Reconciler{Cluster: operation.Cluster{
		Live: live, Settings: installed, Others: pools.Others, Bricks: pools.Bricks, Exec: operation.ExecWith(mgr.GetConfig()), Now: time.Now,
		Records: csi.Records{Config: mgr.GetConfig(), Live: live, Namespace: installed.Namespace},
	}, Events: pools.Events}
	return errors.Join(pools.Register(mgr), operations.Register(mgr))
}
