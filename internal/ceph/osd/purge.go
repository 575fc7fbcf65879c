package osd

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// deviceSetLabel makes Rook count a claim as part of a device set.
const deviceSetLabel = "ceph.rook.io/DeviceSetPVCId"

func (p *pass) purge(ctx context.Context) (step, error) {
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return "", err
	}
	if left, err := p.leftover(ctx); err != nil {
		return "", err
	} else if left != nil {
		return "", p.keepID(ctx, left)
	}
	seen, err := p.look(ctx)
	if err != nil {
		return "", err
	}
	switch seen.holder {
	case theOSD:
		return "", p.cameBack()
	case another:
		if seen.UUID == successorOf(p.osd.ClusterFSID, p.spec.OSDUUID) {
			p.note("a failed prepare left a half-made osd.%d; run `stowage osd rm %[1]d --zap` once more", p.spec.OSDID)
		}
	case destroyed:
		err := seen.ceph.Purge(ctx, p.spec.OSDID, p.spec.Force)
		if reason, notNow := client.NotNow(err); notNow {
			return "", wait(pollRetry, ReasonNotSafe, "Ceph will not purge osd.%d yet: %s", p.spec.OSDID, reason)
		} else if err != nil {
			return "", err
		}
	}
	for _, claim := range p.osd.Claims {
		if err := p.retireClaim(ctx, claim); err != nil {
			return "", err
		}
	}
	if err := p.deleteDeployment(ctx); err != nil {
		return "", err
	}
	return v1alpha1.StepDone, p.cleanUp(ctx)
}

// keepID ends a removal whose disk still has its label. Rook restarts an OSD from any such disk,
// selected or not, unless the id has a Deployment; and that Deployment would block the id's next
// owner. So both stay, outside the CRUSH map, until the label has gone.
func (p *pass) keepID(ctx context.Context, left *v1alpha1.VolumeRecord) error {
	if slices.Contains(p.status.Wiped, left.Role) {
		return wait(pollRetry, ReasonWorking, "waiting for the agent on %s to see %s without its label", p.osd.Node, DescribeDisk(*left))
	}
	if !p.reported(ReasonIDReserved) {
		if err := p.leaveCrush(ctx); err != nil {
			return err
		}
		if err := p.cleanUp(ctx); err != nil {
			return err
		}
	}
	return &pause{reconcile.Ready(ReasonIDReserved, "osd.%d is removed. Its id is reserved, so that it cannot come back, until %s", p.spec.OSDID, p.howToClear(left)), pollIdle}
}

func (p *pass) leaveCrush(ctx context.Context) error {
	seen, err := p.look(ctx)
	switch {
	case err != nil:
		return err
	case seen.holder == theOSD:
		return p.cameBack()
	case seen.holder != destroyed:
		return nil
	}
	return seen.ceph.RemoveFromCrush(ctx, p.spec.OSDID)
}

// retireClaim deletes an OSD's claim under zap. Otherwise it keeps the claim, and has Rook forget it.
func (p *pass) retireClaim(ctx context.Context, record v1alpha1.ClaimRecord) error {
	claim, err := get[corev1.PersistentVolumeClaim](ctx, p.Live, p.spec.ClusterNamespace, record.Name)
	if claim == nil || string(claim.UID) != record.UID {
		return err
	}
	before := claim.DeepCopy()
	delete(claim.Labels, deviceSetLabel)
	if _, err := kube.Patch(ctx, p.Live, before, claim); err != nil {
		return err
	}
	// The finished prepare pod would keep the claim in use.
	var jobs batchv1.JobList
	if err := p.Live.List(ctx, &jobs, kubeclient.InNamespace(claim.Namespace), kubeclient.MatchingLabels{"app": rook.PrepareApp, pvcLabel: claim.Name}); err != nil {
		return err
	}
	for i := range jobs.Items {
		if err := p.Live.Delete(ctx, &jobs.Items[i], kubeclient.PropagationPolicy(metav1.DeletePropagationBackground)); kubeclient.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if !p.spec.Zap {
		p.note("PersistentVolumeClaim %s/%s is kept, and no longer belongs to Rook", claim.Namespace, claim.Name)
		return nil
	}
	return kubeclient.IgnoreNotFound(p.Live.Delete(ctx, claim, kubeclient.Preconditions{UID: &claim.UID}))
}
