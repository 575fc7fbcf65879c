package provision

import (
	"context"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

func needsResizing(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0
}

func (p *provisioner) resize(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := p.live.Get(ctx, request.NamespacedName, claim); err != nil || !needsResizing(claim) {
		return ctrlreconcile.Result{}, client.IgnoreNotFound(err)
	}
	pv, err := p.boundVolume(ctx, claim)
	if pv == nil {
		return ctrlreconcile.Result{}, err
	}
	if err = p.enlarge(ctx, pv, claim); err == nil {
		before := claim.DeepCopy()
		markEnlarged(claim, pv)
		err = reconcile.PatchStatus(ctx, p.live, before, claim)
	}
	return p.report(claim, "VolumeResizeFailed", err)
}

func (p *provisioner) enlarge(ctx context.Context, pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	wanted := claim.Spec.Resources.Requests.Storage()
	if wanted.Cmp(*pv.Spec.Capacity.Storage()) <= 0 {
		return nil
	}
	expanded, err := p.service.ControllerExpandVolume(ctx, &csi.ControllerExpandVolumeRequest{
		VolumeId: pv.Spec.CSI.VolumeHandle, CapacityRange: &csi.CapacityRange{RequiredBytes: wanted.Value()},
	})
	if err != nil {
		return err
	}
	before := pv.DeepCopy()
	pv.Spec.Capacity = storage(expanded.GetCapacityBytes())
	_, err = kube.Patch(ctx, p.live, before, pv)
	return err
}

// markEnlarged finishes the expansion of a directory, and leaves that of an image to the kubelet.
func markEnlarged(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) {
	if kind := volume.Kind(pv.Spec.CSI.VolumeAttributes[rpc.KindParameter]); kind == volume.Directory || kind == volume.WholePool {
		claim.Status.Capacity = pv.Spec.Capacity
		return
	}
	claim.Status.AllocatedResources = pv.Spec.Capacity
	if claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] == "" {
		claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{
			corev1.ResourceStorage: corev1.PersistentVolumeClaimNodeResizePending,
		}
	}
	pending := func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending
	}
	if !slices.ContainsFunc(claim.Status.Conditions, pending) {
		claim.Status.Conditions = append(claim.Status.Conditions, corev1.PersistentVolumeClaimCondition{
			Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
			Message: "The image has grown. Its node follows while a pod uses it, or when one next does.",
		})
	}
}
