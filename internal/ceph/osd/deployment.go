package osd

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

// pvcLabel marks the Deployment of an OSD on a claim.
const pvcLabel = "ceph.rook.io/pvc"

// RemovalKey names the OSDRemoval that a Job works for, or that asked Rook to replace an OSD.
const RemovalKey = "stowage.dev/osd-removal"

func deploymentName(id int32) string { return fmt.Sprintf("rook-ceph-osd-%d", id) }

func variable(deployment *appsv1.Deployment, name string) string {
	if deployment == nil {
		return ""
	}
	return rook.Variable(&deployment.Spec.Template.Spec, name)
}

func osdUUID(deployment *appsv1.Deployment) string { return variable(deployment, rook.OSDUUIDVariable) }

func onPVC(deployment *appsv1.Deployment) bool {
	return deployment != nil && deployment.Labels[pvcLabel] != ""
}

func claimNames(deployment *appsv1.Deployment) []string {
	if !onPVC(deployment) {
		return nil
	}
	var names []string
	for _, volume := range deployment.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// rookOwns tells whether someone other than this removal has started Rook's own replacement.
func rookOwns(deployment *appsv1.Deployment, removal string) bool {
	if deployment == nil || deployment.Annotations[RemovalKey] == removal {
		return false
	}
	return deployment.Annotations[rook.ReplaceRequested]+deployment.Annotations[rook.ReplaceInProgress]+deployment.Annotations[rook.ReplaceReady] != ""
}

func rookOwnsMessage(id int32) string {
	return fmt.Sprintf("Rook's own flow is replacing osd.%d; let it finish, or remove the annotation %s from Deployment %s", id, rook.ReplaceRequested, deploymentName(id))
}

// deployment returns the Deployment of this very OSD, or nil: its name passes to the next OSD that gets the id.
func (p *pass) deployment(ctx context.Context) (*appsv1.Deployment, error) {
	deployment, err := get[appsv1.Deployment](ctx, p.Live, p.spec.ClusterNamespace, deploymentName(p.spec.OSDID))
	if osdUUID(deployment) != p.spec.OSDUUID {
		return nil, err
	}
	if rookOwns(deployment, p.removal.Name) {
		return nil, stall(ReasonOwnedByRook, "%s", rookOwnsMessage(p.spec.OSDID))
	}
	return deployment, nil
}

// changeDeployment edits the OSD's Deployment, if it has one, and returns the result.
func (p *pass) changeDeployment(ctx context.Context, change func(*appsv1.Deployment)) (*appsv1.Deployment, error) {
	var deployment *appsv1.Deployment
	err := kube.RetryOnConflict(func() (err error) {
		if deployment, err = p.deployment(ctx); deployment == nil {
			return err
		}
		before := deployment.DeepCopy()
		change(deployment)
		_, err = kube.Patch(ctx, p.Live, before, deployment)
		return err
	})
	return deployment, err
}

// fence keeps Rook's reconciler off the Deployment. One that was already running
// can undo this, so every pass does it again.
func fence(deployment *appsv1.Deployment) {
	if !metav1.HasLabel(deployment.ObjectMeta, rook.FenceLabel) {
		metav1.SetMetaDataLabel(&deployment.ObjectMeta, rook.FenceLabel, "true")
	}
}

// halt fences the Deployment and scales it to nothing. Rook makes no new
// Deployment for a disk while one with that id exists, so this also keeps an unwiped disk from coming back.
func halt(deployment *appsv1.Deployment) {
	fence(deployment)
	deployment.Spec.Replicas = new(int32(0))
}

// deleteDeployment frees the id's Deployment for the next OSD, and so makes Rook reconcile.
func (p *pass) deleteDeployment(ctx context.Context) error {
	deployment, err := p.deployment(ctx)
	if deployment == nil {
		return err
	}
	return kubeclient.IgnoreNotFound(p.Live.Delete(ctx, deployment, kubeclient.Preconditions{UID: &deployment.UID}))
}
