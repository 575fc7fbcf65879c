package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/kube"
)

// From before a volume is made until its PersistentVolume exists, the claim bears
// this finalizer and an annotation of the same name, which names the pool. So
// no crash can leak a volume, and no sweep has to guess which ones are orphans.
const intent = "stowage.dev/provisioning"

// provisionerAnnotation is Kubernetes' own.
const provisionerAnnotation = "volume.kubernetes.io/storage-provisioner"

func needsProvisioning(claim *corev1.PersistentVolumeClaim) bool {
	return controllerutil.ContainsFinalizer(claim, intent) ||
		claim.Annotations[provisionerAnnotation] == v1alpha1.PoolDriver && claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil
}

// beyondIntent is false of the updates that only record or clear the intent. A
// claim that is refused gets both, and would otherwise be tried again with no pause.
func beyondIntent(update event.UpdateEvent) bool {
	rest := func(object client.Object) *corev1.PersistentVolumeClaim {
		claim := object.(*corev1.PersistentVolumeClaim).DeepCopy()
		controllerutil.RemoveFinalizer(claim, intent)
		delete(claim.Annotations, intent)
		claim.ResourceVersion, claim.ManagedFields = "", nil
		return claim
	}
	same := update.ObjectOld.GetResourceVersion() == update.ObjectNew.GetResourceVersion() // a periodic resync
	return same || !equality.Semantic.DeepEqual(rest(update.ObjectOld), rest(update.ObjectNew))
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func (p *provisioner) provision(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := p.live.Get(ctx, request.NamespacedName, claim); err != nil || !needsProvisioning(claim) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	err := p.live.Get(ctx, client.ObjectKey{Name: volumeName(claim)}, &corev1.PersistentVolume{})
	switch {
	case err == nil || claim.Spec.VolumeName == volumeName(claim):
		err = p.clearIntent(ctx, claim)
	case !apierrors.IsNotFound(err):
	case claim.DeletionTimestamp != nil || claim.Spec.VolumeName != "": // or bound to a volume made by hand
		err = p.abandon(ctx, claim)
	default:
		err = p.create(ctx, claim)
	}
	return p.report(claim, "ProvisioningFailed", err)
}

func (p *provisioner) create(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if source := claim.Spec.DataSourceRef; source != nil && !isClaim(source) && source.Kind != "VolumeSnapshot" {
		return nil // a volume populator's, which makes a claim of its own
	}
	var class storagev1.StorageClass
	if claim.Spec.StorageClassName == nil {
		return errors.New("the claim has no storageClassName")
	}
	// The cache may still have an earlier class of this name, whose policy was Delete.
	if err := p.live.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}, &class); err != nil || class.Provisioner != v1alpha1.PoolDriver {
		return err
	}
	request, err := p.request(ctx, claim, &class)
	if err != nil {
		return err
	}
	if err := p.recordIntent(ctx, claim, request); err != nil {
		return err
	}
	// The claim's owner can edit the annotation, so it never overrides the class.
	if request.Parameters[v1alpha1.PoolParameter] == "" {
		request.Parameters[v1alpha1.PoolParameter], request.Parameters[controller.UnnamedPoolParameter] = claim.Annotations[intent], "true"
	}
	created, err := p.service.CreateVolume(ctx, request)
	if code := status.Code(err); code == codes.ResourceExhausted || code == codes.InvalidArgument || code == codes.OutOfRange {
		// Another pool may do, next time.
		if err := p.abandon(ctx, claim); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if err := p.checkPoolStays(ctx, request.Parameters[v1alpha1.PoolParameter]); err != nil {
		return err
	}
	if err := p.live.Create(ctx, persistentVolume(claim, &class, created.GetVolume())); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	p.events.Eventf(claim, nil, corev1.EventTypeNormal, "ProvisioningSucceeded", "Provision", "made volume %s", created.GetVolume().GetVolumeId())
	return p.clearIntent(ctx, claim)
}

// checkPoolStays follows a creation, which for a clone is long. Only a PersistentVolume
// holds a deleted pool back, so one made now would name a pool that is being dismantled.
func (p *provisioner) checkPoolStays(ctx context.Context, name string) error {
	var pool v1alpha1.StoragePool
	err := p.live.Get(ctx, client.ObjectKey{Name: name}, &pool)
	if apierrors.IsNotFound(err) || err == nil && pool.DeletionTimestamp != nil {
		return fmt.Errorf("pool %s was deleted while the volume was made; delete the claim, and ask another pool", name)
	}
	return err
}

func (p *provisioner) recordIntent(ctx context.Context, claim *corev1.PersistentVolumeClaim, request *csi.CreateVolumeRequest) error {
	if controllerutil.ContainsFinalizer(claim, intent) && claim.Annotations[intent] != "" {
		return nil
	}
	pool, err := p.service.Choose(request)
	if err != nil {
		return err
	}
	before := claim.DeepCopy()
	controllerutil.AddFinalizer(claim, intent)
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, intent, pool)
	_, err = kube.Patch(ctx, p.live, before, claim)
	return err
}

// abandon erases the volume of a claim that has no PersistentVolume, and so never had data of its own.
func (p *provisioner) abandon(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if id, err := volume.ParseID(claim.Annotations[intent] + "/" + volumeName(claim)); err == nil {
		err := p.live.Get(ctx, client.ObjectKey{Name: id.Pool}, &v1alpha1.StoragePool{})
		if err == nil {
			err = p.service.Abandon(ctx, id)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove the unfinished volume %s: %w", id, err)
		}
	}
	return p.clearIntent(ctx, claim)
}

func (p *provisioner) clearIntent(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	current := claim.DeepCopy()
	_, err := kube.Update(ctx, p.live, current, func() error {
		if current.UID == claim.UID {
			controllerutil.RemoveFinalizer(current, intent)
			delete(current.Annotations, intent)
		}
		return nil
	})
	return client.IgnoreNotFound(err)
}
