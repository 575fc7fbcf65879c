package provision

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CountBacklog leaves out what waits for someone else, such as a grown image whose node has yet to follow.
func CountBacklog(ctx context.Context, cached client.Reader) (backlog Backlog, err error) {
	var claims corev1.PersistentVolumeClaimList
	var pvs corev1.PersistentVolumeList
	if err := errors.Join(cached.List(ctx, &claims, client.UnsafeDisableDeepCopy), cached.List(ctx, &pvs, client.UnsafeDisableDeepCopy)); err != nil {
		return Backlog{}, err
	}
	ours := map[string]*corev1.PersistentVolume{}
	for i := range pvs.Items {
		pv := &pvs.Items[i]
		if !IsOurs(pv) {
			continue
		}
		if ours[pv.Name] = pv; toErase(pv) {
			backlog.Reclaim++
		}
	}
	for i := range claims.Items {
		claim := &claims.Items[i]
		switch pv := ours[claim.Spec.VolumeName]; {
		case needsProvisioning(claim):
			backlog.Create++
		case pv != nil && needsResizing(claim) && claim.Spec.Resources.Requests.Storage().Cmp(*pv.Spec.Capacity.Storage()) > 0:
			backlog.Resize++
		}
	}
	return backlog, nil
}
