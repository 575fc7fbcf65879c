package operator

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/settings"
)

func addDriverController(mgr manager.Manager, live client.Client, installed settings.Settings) error {
	return (&workload.Reconciler{Live: live, Settings: installed}).Register(mgr)
}
