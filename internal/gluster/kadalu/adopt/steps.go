package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// AwaitPods waits until no pod uses a volume of Kadalu's pool. It stops none itself.
func (a *Adoption) AwaitPods(ctx context.Context) (string, error) {
	volumes, err := a.volumes(ctx)
	if err != nil {
		return "", err
	}
	return a.awaitNoUsers(ctx, volumes.kadalus)
}

// TakeBricks gives each brick our volume id and stamp. From then on Kadalu's server refuses it.
func (a *Adoption) TakeBricks(ctx context.Context) (string, error) {
	return a.moveBricks(ctx, "-take", false)
}

func (a *Adoption) moveBricks(ctx context.Context, round string, undo bool) (string, error) {
	plan, err := a.planPool(ctx)
	if err != nil {
		return "", err
	}
	volume := volfile.Volume{Name: a.Name, ID: kadalu.AdoptedID(plan.Record.VolumeID), Spec: plan.Pool.Spec}
	var tasks []visit.Task
	for i, b := range a.Bricks {
		stamp := brick.NewConfig(volume, i, "", "").Stamp
		tasks = append(tasks, visit.Task{Brick: b, Request: brick.TakeOver{Place: visit.Place(b), KadaluID: plan.Record.VolumeID, Stamp: stamp, Undo: undo}})
	}
	_, waiting, err := a.Visitor.Run(ctx, a.Round+round, tasks)
	return waiting, err
}

// StartPool takes the classes over, and makes the pool. That makes no volume until SwitchVolumes has released it.
func (a *Adoption) StartPool(ctx context.Context) (string, error) {
	if a.Pool != nil {
		return cmp.Or(pool.NotUp(a.Pool), pool.AwaitServing(a.Pool)), nil
	}
	plan, err := a.planPool(ctx)
	if err != nil {
		return "", err
	}
	if err := a.finishReplacing(ctx); err != nil {
		return "", err
	}
	if err := a.takeClasses(ctx, plan); err != nil {
		return "", err
	}
	plan.Pool.Spec.Bricks, plan.Pool.Annotations = a.Bricks, map[string]string{v1alpha1.HoldVolumesAnnotation: "adopt"}
	return "starting the bricks", a.Live.Create(ctx, plan.Pool)
}

// SwitchVolumes gives Kadalu's volumes their records, and their claims PersistentVolumes of our driver.
func (a *Adoption) SwitchVolumes(ctx context.Context) (string, error) {
	if a.Pool == nil {
		return "", reconcile.Refusef("pool %s has been deleted; go back with `stowage pool adopt %[1]s --revert`", a.Name)
	}
	if err := a.finishReplacing(ctx); err != nil {
		return "", err
	}
	volumes, err := a.volumes(ctx)
	if err != nil {
		return "", err
	}
	// A pod that has started meanwhile has Kadalu's dead mount, which only Kadalu's driver takes away.
	if waiting, err := a.awaitNoUsers(ctx, volumes.kadalus); waiting != "" || err != nil {
		return waiting, err
	}
	claimed, err := records(volumes.kadalus, a.Pool.Spec.SingleVolume)
	if err != nil {
		return "", err
	}
	// Every brick has been up. One that is lost since must not keep all claims down.
	if waiting := pool.AwaitServing(a.Pool); waiting != "" {
		return waiting, nil
	}
	if err := a.Records.Adopt(ctx, a.Pool, claimed); err != nil {
		return fmt.Sprintf("cannot record the volumes yet: %v", err), nil
	}
	next := make([]corev1.PersistentVolume, len(claimed))
	for i, old := range volumes.kadalus {
		if next[i], err = a.adopted(old, claimed[i]); err != nil {
			return "", err
		}
	}
	if err := a.replaceVolumes(ctx, volumes.kadalus, next, len(volumes.adopted)); err != nil {
		return "", err
	}
	return "", pool.ReleaseVolumes(ctx, a.Live, a.Name)
}

// replaceVolumes puts each of next in the place of the one of old from which it was made.
func (a *Adoption) replaceVolumes(ctx context.Context, old, next []corev1.PersistentVolume, done int) error {
	total := done + len(next)
	for batch := range slices.Chunk(next, batchSize) {
		versions := map[string]string{}
		for _, pv := range old[:len(batch)] {
			versions[pv.Name] = pv.ResourceVersion
		}
		old = old[len(batch):]
		if err := a.replace(ctx, replacements{Volumes: batch, Versions: versions}); err != nil {
			return err
		}
		done += len(batch)
		if err := a.Progress(ctx, done, total); err != nil {
			return err
		}
	}
	return nil
}

// AwaitClaims waits until Kubernetes has bound each claim to its new PersistentVolume.
func (a *Adoption) AwaitClaims(ctx context.Context) (string, error) {
	volumes, err := a.volumes(ctx)
	if err != nil {
		return "", err
	}
	for _, pv := range volumes.adopted {
		ref, claim := pv.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
		if ref == nil {
			continue
		}
		if err := a.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, claim); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if claim.UID == ref.UID && claim.Status.Phase == corev1.ClaimLost {
			return fmt.Sprintf("waiting for Kubernetes to bind the claim %s/%s again", ref.Namespace, ref.Name), nil
		}
	}
	return "", nil
}
