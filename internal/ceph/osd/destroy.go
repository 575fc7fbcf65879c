package osd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func (p *pass) stopDaemon(ctx context.Context) (step, error) {
	if _, err := p.ensureStopped(ctx); err != nil {
		return "", err
	}
	if p.osd.Encrypted {
		return v1alpha1.StepClosingEncryption, nil
	}
	return v1alpha1.StepDestroying, nil
}

// ensureStopped pauses until the daemon is fenced, gone, and down in Ceph's eyes.
func (p *pass) ensureStopped(ctx context.Context) (sighting, error) {
	id := p.spec.OSDID
	seen, err := p.lookForOurs(ctx)
	if err != nil {
		return seen, err
	}
	deployment, err := p.deployment(ctx)
	if err != nil {
		return seen, err
	}
	if deployment != nil && *deployment.Spec.Replicas > 0 && seen.Up == 1 {
		if err := p.awaitOKToStop(ctx, seen.ceph); err != nil {
			return seen, err
		}
	}
	if _, err := p.changeDeployment(ctx, halt); err != nil {
		return seen, err
	}
	if err := p.awaitNoPod(ctx, seen.Up == 1); err != nil || seen.Up == 0 {
		return seen, err
	}
	if err := seen.ceph.MarkDown(ctx, id); err != nil {
		return seen, err
	}
	if seen, err = p.lookForOurs(ctx); err == nil && seen.Up == 1 {
		err = wait(pollRetry, ReasonWorking, "osd.%d has no pod, yet Ceph still sees it up", id)
	}
	return seen, err
}

// awaitOKToStop counts in the OSDs that other removals have just halted, which Ceph may still see up.
func (p *pass) awaitOKToStop(ctx context.Context, ceph *client.Client) error {
	others, err := p.others(ctx)
	if err != nil {
		return err
	}
	ids := []int32{p.spec.OSDID}
	for _, other := range slices.DeleteFunc(others, func(r *v1alpha1.OSDRemoval) bool { return !holdsTurn(r) }) {
		deployment, err := get[appsv1.Deployment](ctx, p.Live, p.spec.ClusterNamespace, deploymentName(other.Spec.OSDID))
		if err != nil {
			return err
		}
		if deployment != nil && *deployment.Spec.Replicas == 0 {
			ids = append(ids, other.Spec.OSDID)
		}
	}
	err = ceph.OSDsOKToStop(ctx, ids...)
	if reason, notNow := client.NotNow(err); notNow {
		return wait(pollRetry, ReasonNotSafe, "osd.%d cannot be stopped yet: %s", p.spec.OSDID, reason)
	}
	return err
}

func (p *pass) awaitNoPod(ctx context.Context, up bool) error {
	var pods corev1.PodList
	selector := kubeclient.MatchingLabels{"app": rook.OSDApp, rook.OSDIDLabel: fmt.Sprint(p.spec.OSDID)}
	if err := p.Live.List(ctx, &pods, kubeclient.InNamespace(p.spec.ClusterNamespace), selector); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if uuid := rook.Variable(&pod.Spec, rook.OSDUUIDVariable); uuid != "" && uuid != p.spec.OSDUUID {
			continue // an earlier OSD of this id, which nothing here stops
		}
		node, err := get[corev1.Node](ctx, p.Live, "", pod.Spec.NodeName)
		if err != nil {
			return err
		}
		// A pod on a lost node never ends, so there Ceph's word that the OSD is down must do.
		if ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded; !ended && (up || nodeReady(node)) {
			if pod.DeletionTimestamp != nil && p.Now().Sub(pod.DeletionTimestamp.Time) > rookPatience {
				return stall(ReasonHostDown, "pod %s/%s does not end, as happens on a hung disk; pull the disk, or reboot %s", pod.Namespace, pod.Name, pod.Spec.NodeName)
			}
			return wait(pollFast, ReasonWorking, "waiting for pod %s to end", pod.Name)
		}
	}
	return nil
}

func (p *pass) closeEncryption(ctx context.Context) (step, error) {
	if _, err := p.ensureStopped(ctx); err != nil {
		return "", err
	}
	request := nodetask.CloseEncrypted{OSD: p.taskOSD(), BlockPath: p.osd.BlockPath}
	for _, volume := range p.osd.Volumes {
		if volume.Label != nil && volume.Label.LogicalVolumeUUID != "" {
			request.VolumeUUIDs = append(request.VolumeUUIDs, volume.Label.LogicalVolumeUUID)
		}
	}
	err := p.runTask(ctx, jobClose, func() (nodetask.Request, error) { return request, nil })
	if errors.Is(err, errHostGone) {
		err = nil // its mappings went with it
	}
	return v1alpha1.StepDestroying, err
}

func (p *pass) destroy(ctx context.Context) (step, error) {
	// The Job outlasts its step, so that a restart in between does not run it again.
	if err := p.deleteJobs(ctx, jobClose); err != nil {
		return "", err
	}
	seen, err := p.ensureStopped(ctx)
	if err != nil {
		return "", err
	}
	if seen.holder == theOSD {
		if err := p.destroyIfSafe(ctx, seen); err != nil {
			return "", err
		}
	}
	// Until it is out, Ceph counts it as down and makes no new copies.
	if seen.In == 1 {
		if err := seen.ceph.MarkOut(ctx, p.spec.OSDID); err != nil {
			return "", err
		}
	}
	p.destroyed()
	return v1alpha1.StepDeselecting, nil
}

func (p *pass) destroyed() {
	if p.status.DestroyedAt == nil {
		p.status.DestroyedAt = p.now()
	}
}

// destroyIfSafe is the one place where an OSD is destroyed.
func (p *pass) destroyIfSafe(ctx context.Context, seen sighting) error {
	id := p.spec.OSDID
	if p.spec.Force {
		if err := p.checkForce(ctx); err != nil {
			return err
		}
	}
	if err := p.stillCurrent(ctx); err != nil {
		return err
	}
	// Without force, Ceph makes its own check in the same command.
	err := seen.ceph.Destroy(ctx, id, p.spec.Force)
	if reason, notNow := client.NotNow(err); notNow {
		after := pollFast
		if p.inStep() > pollSlow {
			after = pollRetry
		}
		return wait(after, ReasonNotSafe, "Ceph will not destroy osd.%d yet: %s", id, reason)
	}
	return err
}

func (p *pass) checkForce(ctx context.Context) error {
	pgs, err := p.session.PGs(ctx)
	if err != nil {
		return err
	}
	summary, err := p.session.PGSummary(ctx)
	if err != nil {
		return err
	}
	// Last, since a copy counts only if its OSD is up now.
	seen, err := p.lookForOurs(ctx)
	if err != nil {
		return err
	}
	if blocker := forceBlocker(p.spec.OSDID, seen.osdMap, pgs, summary.Unfound); blocker != "" {
		return wait(2*pollFast, ReasonNotSafe, "osd.%d is not destroyed, even by force: %s", p.spec.OSDID, blocker)
	}
	return nil
}
