package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
)

var accessModes = map[corev1.PersistentVolumeAccessMode]csi.VolumeCapability_AccessMode_Mode{
	corev1.ReadWriteOnce:    csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER,
	corev1.ReadWriteOncePod: csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER,
	corev1.ReadOnlyMany:     csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY,
	corev1.ReadWriteMany:    csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER,
}

// request puts a claim and its class into CSI's words.
func (p *provisioner) request(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) (*csi.CreateVolumeRequest, error) {
	switch {
	case claim.Spec.Selector != nil:
		return nil, errors.New("a claim with a selector gets no new volume; remove the selector")
	case ptr.Deref(claim.Spec.VolumeAttributesClassName, "") != "":
		return nil, errors.New("pools take no VolumeAttributesClass; remove it from the claim")
	}
	request := &csi.CreateVolumeRequest{
		Name:          volumeName(claim),
		CapacityRange: &csi.CapacityRange{RequiredBytes: claim.Spec.Resources.Requests.Storage().Value()},
		Parameters:    map[string]string{},
	}
	maps.Copy(request.Parameters, class.Parameters)
	request.Parameters[controller.ClaimNamespaceParameter], request.Parameters[controller.ClaimNameParameter] = claim.Namespace, claim.Name
	for _, mode := range claim.Spec.AccessModes {
		capability := &csi.VolumeCapability{AccessMode: &csi.VolumeCapability_AccessMode{Mode: accessModes[mode]}}
		if ptr.Deref(claim.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock {
			capability.AccessType = &csi.VolumeCapability_Block{Block: &csi.VolumeCapability_BlockVolume{}}
		} else {
			capability.AccessType = &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{MountFlags: class.MountOptions}}
		}
		request.VolumeCapabilities = append(request.VolumeCapabilities, capability)
	}
	if claim.Spec.DataSourceRef == nil {
		return request, nil
	}
	source, err := p.sourceOf(ctx, claim)
	request.VolumeContentSource = &csi.VolumeContentSource{
		Type: &csi.VolumeContentSource_Volume{Volume: &csi.VolumeContentSource_VolumeSource{VolumeId: source}},
	}
	return request, err
}

func isClaim(source *corev1.TypedObjectReference) bool {
	return source.Kind == "PersistentVolumeClaim" && ptr.Deref(source.APIGroup, "") == ""
}

// sourceOf returns the ID of the volume that a claim is to be a clone of.
func (p *provisioner) sourceOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	ref := claim.Spec.DataSourceRef
	if !isClaim(ref) || cmp.Or(ptr.Deref(ref.Namespace, ""), claim.Namespace) != claim.Namespace {
		return "", errors.New("pools have no snapshots, and clone only a claim of the same namespace; change the dataSource")
	}
	var source corev1.PersistentVolumeClaim
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: ref.Name}, &source); err != nil {
		return "", fmt.Errorf("read the claim to clone: %w", err)
	}
	pv, err := p.boundVolume(ctx, &source)
	if err != nil {
		return "", err
	}
	if pv == nil {
		return "", fmt.Errorf("claim %s cannot be cloned: it is not bound to a volume in a pool", ref.Name)
	}
	return pv.Spec.CSI.VolumeHandle, nil
}

// boundVolume returns a claim's volume if that is ours and agrees, since anyone can write a volume's name into a claim.
func (p *provisioner) boundVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	if claim.Spec.VolumeName == "" {
		return nil, nil
	}
	var pv corev1.PersistentVolume
	if err := p.live.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &pv); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if !IsOurs(&pv) || pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.UID != claim.UID {
		return nil, nil
	}
	return &pv, nil
}

func storage(bytes int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(bytes, resource.BinarySI)}
}

func persistentVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, created *csi.Volume) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      storage(created.GetCapacityBytes()),
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			MountOptions:                  class.MountOptions,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		},
	}
	pointAt(pv, created.GetVolumeId(), created.GetVolumeContext(), true)
	return pv
}
