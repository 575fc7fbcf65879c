package adopt

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Reached says how far an adoption may have come.
type Reached struct{ Bricks, Volumes bool }

// Revert gives the pool back to Kadalu, with what was written meanwhile. It follows StopKadalu, or a part of it.
func (a *Adoption) Revert(ctx context.Context, reached Reached) (string, error) {
	info, err := readConfigMap(ctx, a.Live, a.Namespace)
	if reconcile.Refused(err) {
		return "", reconcile.Refusef("there is nothing to go back to, since ConfigMap %s/%s is gone; restore it, or to keep the pool, remove this operation's finalizer",
			a.Namespace, ConfigMapName)
	} else if err != nil {
		return "", err
	}
	// A disk that a task has mounted read-only cannot be mounted by its server.
	if ended, err := a.Visitor.End(ctx, a.Round+secondLook, len(a.Bricks)); err != nil || !ended {
		return "waiting for the tasks that read the bricks to end", err
	}
	if _, aside := info.Data[a.Name+asideSuffix]; aside && reached.Bricks {
		if waiting, err := a.stopPool(ctx, reached); waiting != "" || err != nil {
			return waiting, err
		}
		if ended, err := a.Visitor.End(ctx, a.Round+"-take", len(a.Bricks)); err != nil || !ended {
			return "waiting for the tasks that stamp the bricks to end", err
		}
		if waiting, err := a.moveBricks(ctx, "-give", true); waiting != "" || err != nil {
			return waiting, err
		}
	}
	return a.startKadalu(ctx)
}

// CheckRevert refuses to leave behind volumes that Kadalu would not know.
func (a *Adoption) CheckRevert(ctx context.Context) (pods string, err error) {
	volumes, err := a.volumes(ctx)
	if err != nil {
		return "", err
	}
	if err := volumes.checkNoneIsNewer(); err != nil {
		return "", err
	}
	return a.users(ctx, volumes.adopted)
}

func (s volumeSet) checkNoneIsNewer() error {
	if len(s.newer) == 0 {
		return nil
	}
	return reconcile.Refusef("Kadalu cannot serve the volumes that were made since the adoption; copy out what you need, and delete them: %s", pool.NameVolumes(s.newer))
}

func (a *Adoption) stopPool(ctx context.Context, reached Reached) (string, error) {
	if err := a.finishReplacing(ctx); err != nil {
		return "", err
	}
	volumes, err := a.volumes(ctx)
	if err != nil {
		return "", err
	}
	// Until then the pool makes no volume, so any are those of another pool of its name.
	if err := volumes.checkNoneIsNewer(); err != nil && reached.Volumes {
		return "", err
	}
	if waiting, err := a.awaitNoUsers(ctx, volumes.adopted); waiting != "" || err != nil {
		return waiting, err
	}
	if err := a.returnClasses(ctx); err != nil {
		return "", err
	}
	// The records go first, so that no pod can mount a volume from here on.
	if reached.Volumes && a.Pool != nil && (a.Pool.DeletionTimestamp == nil || len(volumes.adopted) > 0) {
		if err := a.Records.HandBack(ctx, a.Pool); err != nil {
			return fmt.Sprintf("cannot hand the volumes back yet: %v", err), nil
		}
	}
	next := make([]corev1.PersistentVolume, len(volumes.adopted))
	for i, ours := range volumes.adopted {
		if next[i], err = returned(ours); err != nil {
			return "", err
		}
	}
	if err := a.replaceVolumes(ctx, volumes.adopted, next, len(volumes.kadalus)); err != nil || a.Pool == nil {
		return "", err
	}
	if a.Pool.DeletionTimestamp == nil {
		err = client.IgnoreNotFound(a.Live.Delete(ctx, a.Pool, client.Preconditions{UID: &a.Pool.UID}))
	}
	return "waiting for Stowage's bricks to stop", err
}
