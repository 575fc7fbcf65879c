package rebuild

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const progressEvery = 25

// Binder gives the volumes of a pool their PersistentVolumes, each reserved for its claim's name.
type Binder struct {
	// Live must not read from a cache.
	Live         client.Client
	Pool         *v1alpha1.StoragePool
	CreateClaims bool
	// Note is told what the user should know, and Progress how many volumes of how many are done.
	Note     func(format string, args ...any)
	Progress func(ctx context.Context, done, total int) error
}

// Bind may be run again. A volume without a claim gets no PersistentVolume, since anyone's claim could bind that.
func (b Binder) Bind(ctx context.Context, reports []volume.Report) error {
	reports = slices.DeleteFunc(slices.Clone(reports), func(r volume.Report) bool { return r.State != volume.Live })
	slices.SortStableFunc(reports, func(x, y volume.Report) int { return y.CreatedAt.Compare(x.CreatedAt) })
	newest := map[string]string{}
	for i, report := range reports {
		if i%progressEvery == progressEvery-1 {
			if err := b.Progress(ctx, i, len(reports)); err != nil {
				return err
			}
		}
		switch record := report.Record; {
		case record.Claim == "":
			b.Note("volume %s names no claim, and stays Unclaimed", record.Name)
		case newest[record.Claim] != "":
			b.Note("volume %s stays Unclaimed: its claim %s has the newer volume %s", record.Name, record.Claim, newest[record.Claim])
		default:
			newest[record.Claim] = record.Name
			if err := b.bind(ctx, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b Binder) bind(ctx context.Context, record volume.Record) error {
	namespace, name, _ := strings.Cut(record.Claim, "/")
	var claim corev1.PersistentVolumeClaim
	err := b.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	pv, claimed := b.persistentVolume(record, namespace, name), err == nil
	switch wanted := claim.Spec.Resources.Requests.Storage(); {
	case !claimed, claim.Spec.VolumeName == pv.Name:
	case claim.Spec.VolumeName != "":
		b.Note("claim %s is bound to %s; once it is deleted and made again, it gets its old volume %s", record.Claim, claim.Spec.VolumeName, pv.Name)
	case wanted.Value() > record.SizeBytes:
		return reconcile.Refusef("claim %s asks for %s, which is more than its volume has, so it would get an empty one; make it again with %s",
			record.Claim, wanted, pv.Spec.Capacity.Storage())
	default:
		pv.Spec.AccessModes = claim.Spec.AccessModes
	}
	if err := b.create(ctx, pv); err != nil || claimed || !b.CreateClaims {
		return err
	}
	err = b.Live.Create(ctx, claimFor(pv))
	if apierrors.IsNotFound(err) {
		b.Note("the namespace %s does not exist, so its claims were not made; their volumes wait for them", namespace)
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}

func (b Binder) create(ctx context.Context, pv *corev1.PersistentVolume) error {
	err := b.Live.Create(ctx, pv.DeepCopy())
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	var have corev1.PersistentVolume
	if err := b.Live.Get(ctx, client.ObjectKeyFromObject(pv), &have); err != nil {
		return err
	}
	if !provision.IsOurs(&have) || have.Spec.CSI.VolumeHandle != pv.Spec.CSI.VolumeHandle {
		return reconcile.Refusef("PersistentVolume %s exists, and is not volume %s; delete it", pv.Name, pv.Spec.CSI.VolumeHandle)
	}
	return nil
}

// persistentVolume allows every access mode that the volume can serve, since the pool does not know the claim's.
// Nor does it know the old reclaim policy, so it takes the one that erases nothing.
func (b Binder) persistentVolume(record volume.Record, namespace, claim string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: record.Name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(record.SizeBytes, resource.BinarySI)},
		AccessModes:                   []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadOnlyMany},
		StorageClassName:              b.Pool.ClassName(),
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: namespace, Name: claim},
	}}
	if record.Kind.IsFile() {
		pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	switch record.Kind {
	case volume.Block:
		pv.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	case volume.WholePool:
		pv.Name = fmt.Sprintf("%s.%s", b.Pool.Name, record.Name) // its name need not be unique among pools
	}
	provision.PointAt(pv, volume.ID{Pool: b.Pool.Name, Name: record.Name}, record.Kind, true)
	return pv
}

func claimFor(pv *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: pv.Name, StorageClassName: &pv.Spec.StorageClassName, VolumeMode: pv.Spec.VolumeMode,
			AccessModes: pv.Spec.AccessModes[:1], Resources: corev1.VolumeResourceRequirements{Requests: pv.Spec.Capacity},
		},
	}
}
