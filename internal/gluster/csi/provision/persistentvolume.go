package provision

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// ProvisionedByAnnotation is Kubernetes' own, and names the driver that reclaims a PersistentVolume.
const ProvisionedByAnnotation = "pv.kubernetes.io/provisioned-by"

// reclaimFinalizer is the one that Kubernetes documents for CSI volumes. With
// it, deleting a PersistentVolume before its claim leaks nothing.
const reclaimFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

// PointAt makes a PersistentVolume that of a volume in a pool. The provisioner reclaims it only if it is managed.
func PointAt(pv *corev1.PersistentVolume, id volume.ID, kind volume.Kind, managed bool) {
	pointAt(pv, id.String(), rpc.VolumeContext(id.Pool, kind), managed)
}

func pointAt(pv *corev1.PersistentVolume, handle string, attributes map[string]string, managed bool) {
	metav1.SetMetaDataLabel(&pv.ObjectMeta, v1alpha1.PoolLabel, attributes[v1alpha1.PoolParameter])
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: v1alpha1.PoolDriver, VolumeHandle: handle, VolumeAttributes: attributes}
	if managed {
		metav1.SetMetaDataAnnotation(&pv.ObjectMeta, ProvisionedByAnnotation, v1alpha1.PoolDriver)
		controllerutil.AddFinalizer(pv, reclaimFinalizer)
	}
}

// IsOurs tells whether a PersistentVolume is in a pool.
func IsOurs(pv *corev1.PersistentVolume) bool {
	return pv.Spec.CSI != nil && pv.Spec.CSI.Driver == v1alpha1.PoolDriver
}
