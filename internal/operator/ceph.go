package operator

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
)

const rookPollInterval = 3 * time.Second

func addCephControllers(mgr manager.Manager, live client.Client, installed settings.Settings) error {
	return errors.Join(
		(&cephclient.Reconciler{Live: live, Settings: installed}).Register(mgr),
		osd.Register(mgr, live, installed),
		(&drivegroup.Reconciler{Live: live, Now: time.Now}).Register(mgr),
	)
}

// whenRookIsInstalled runs start once Rook's kinds can be watched, which may be long after Stowage was installed.
func whenRookIsInstalled(mgr manager.Manager, start func() error) manager.RunnableFunc {
	return func(ctx context.Context) error {
		for !hasKind(mgr, rook.KindCluster) || !hasKind(mgr, rook.KindClient) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(rookPollInterval):
			}
		}
		return start()
	}
}

func hasKind(mgr manager.Manager, kind rook.Kind) bool {
	_, err := mgr.GetRESTMapper().RESTMapping(rook.GroupVersion.WithKind(string(kind)).GroupKind(), rook.GroupVersion.Version)
	if err != nil && !meta.IsNoMatchError(err) {
		mgr.GetLogger().Error(err, "cannot tell whether Rook is installed")
	}
	return err == nil
}
