package provision

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/kube"
)

func needsReclaiming(pv *corev1.PersistentVolume) bool {
	return IsOurs(pv) && (toErase(pv) || pv.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(pv, reclaimFinalizer))
}

func toErase(pv *corev1.PersistentVolume) bool {
	return pv.Annotations[ProvisionedByAnnotation] == v1alpha1.PoolDriver && pv.Spec.ClaimRef != nil &&
		pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete && pv.Status.Phase == corev1.VolumeReleased
}

func (p *provisioner) reclaim(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	pv := &corev1.PersistentVolume{}
	if err := p.live.Get(ctx, request.NamespacedName, pv); err != nil || !needsReclaiming(pv) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var err error
	switch {
	case toErase(pv):
		err = p.erase(ctx, pv)
	case pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete || pv.Spec.ClaimRef == nil:
		err = p.letGo(ctx, pv)
	}
	return p.report(pv, "VolumeFailedDelete", client.IgnoreNotFound(err))
}

func (p *provisioner) erase(ctx context.Context, pv *corev1.PersistentVolume) error {
	// The phase lags behind an administrator who points the volume at a new claim.
	var claim corev1.PersistentVolumeClaim
	ref := pv.Spec.ClaimRef
	err := p.live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &claim)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if ref.UID == "" || claim.UID == ref.UID && (claim.Spec.VolumeName == "" || claim.Spec.VolumeName == pv.Name) {
		return nil
	}
	if err := p.checkNotShared(ctx, pv); err != nil {
		return err
	}
	if err := p.applyPolicy(ctx, pv.Spec.CSI.VolumeHandle); err != nil {
		return err
	}
	if err := p.letGo(ctx, pv); err != nil {
		return err
	}
	return p.live.Delete(ctx, pv, client.Preconditions{UID: &pv.UID})
}

// applyPolicy reads the pool live, because the cache may still say Delete just after a change to Archive.
func (p *provisioner) applyPolicy(ctx context.Context, handle string) error {
	var pool v1alpha1.StoragePool
	// A handle that is not one of ours names nothing to reclaim.
	if id, malformed := volume.ParseID(handle); malformed == nil {
		err := p.live.Get(ctx, client.ObjectKey{Name: id.Pool}, &pool)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("pool %s does not exist; see `stowage pool ls`", id.Pool)
		}
		if err != nil {
			return err
		}
	}
	return p.service.Reclaim(ctx, handle, pool.Spec.ReclaimPolicy)
}

func (p *provisioner) letGo(ctx context.Context, pv *corev1.PersistentVolume) error {
	before := pv.DeepCopy()
	controllerutil.RemoveFinalizer(pv, reclaimFinalizer)
	_, err := kube.Patch(ctx, p.live, before, pv)
	return err
}
