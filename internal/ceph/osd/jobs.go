package osd

import (
	"context"
	"errors"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// The Jobs of a removal, by the end of their names.
const (
	jobClose    = "crypt-close"
	jobWipe     = "wipe"
	jobPrepare  = "prepare"
	jobLightOn  = "light-on"
	jobLightOff = "light-off"
)

var errHostGone = errors.New("the host is gone")

func (p *pass) runner() nodetask.Runner { return nodetask.Runner{Live: p.Live, Settings: p.Settings} }

func (p *pass) jobName(job string) string { return p.removal.Name + "-" + job }

func (p *pass) taskOSD() nodetask.OSD {
	return nodetask.OSD{ClusterFSID: p.osd.ClusterFSID, UUID: p.spec.OSDUUID, ID: p.spec.OSDID}
}

func (p *pass) owner() *metav1.OwnerReference {
	return metav1.NewControllerRef(p.removal, v1alpha1.GroupVersion.WithKind("OSDRemoval"))
}

// runTask pauses until a Job has succeeded. It calls request only to start the Job.
func (p *pass) runTask(ctx context.Context, job string, request func() (nodetask.Request, error)) error {
	name := p.jobName(job)
	status, err := p.runner().Status(ctx, name)
	if err != nil || status.State == nodetask.Succeeded {
		return err
	}
	node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node)
	switch {
	case err != nil:
		return err
	case nodeGone(node):
		return errHostGone
	case status.State == nodetask.Failed:
		return stall(ReasonTaskFailed, "%s failed on %s: %s; mend that, then repeat the command or delete Job %s/%s", job, node.Name, status.Output, p.Settings.Namespace, name)
	case !nodeReady(node):
		return stall(ReasonHostDown, "%s must run on %s, which is not ready; bring it back or, if it is lost for good, delete its Node", job, node.Name)
	case status.State == nodetask.NotFound:
		work, err := request()
		if err != nil {
			return err
		}
		if err := p.startJob(ctx, job, work, node); err != nil {
			return err
		}
	}
	return wait(pollRetry, ReasonWorking, "%s is running on %s for osd.%d", job, node.Name, p.spec.OSDID)
}

func (p *pass) startJob(ctx context.Context, name string, request nodetask.Request, node *corev1.Node) error {
	job := nodetask.Job{
		Name: p.jobName(name), Request: request, Owner: p.owner(), Labels: map[string]string{RemovalKey: p.removal.Name},
		NodeSelector: map[string]string{corev1.LabelHostname: node.Labels[corev1.LabelHostname]},
	}
	if p.cluster.Unstructured != nil {
		job.CephImage = p.cluster.Image()
	}
	if name == jobPrepare {
		job.Secret = job.Name
	}
	deployment, err := p.deployment(ctx)
	if err != nil {
		return err
	}
	if deployment != nil {
		pod := deployment.Spec.Template.Spec
		job.PriorityClassName = pod.PriorityClassName
		job.Tolerations = pod.Tolerations
		if len(pod.NodeSelector) > 0 {
			job.NodeSelector = pod.NodeSelector // Rook's hostname label can be another one
		}
	}
	return p.runner().Start(ctx, job)
}

// deleteJobs pauses until nothing of these Jobs can still run, which on a lost host is at once.
func (p *pass) deleteJobs(ctx context.Context, jobs ...string) error {
	for _, job := range jobs {
		gone, err := p.runner().Delete(ctx, p.jobName(job))
		if err != nil {
			return err
		}
		if gone {
			continue
		}
		if node, err := get[corev1.Node](ctx, p.Live, "", p.osd.Node); err != nil {
			return err
		} else if !nodeGone(node) {
			return wait(pollFast, ReasonWorking, "waiting for Job %s to end", p.jobName(job))
		}
	}
	return nil
}

// awaitQuietHost pauses while another removal runs this Job on the host, since the two may share
// a volume group, and while Rook prepares there, since its Job may have an older list of disks.
func (p *pass) awaitQuietHost(ctx context.Context, job string) error {
	onHost, err := p.onHost(ctx)
	if err != nil {
		return err
	}
	for _, other := range onHost {
		status, err := p.runner().Status(ctx, other.Name+"-"+job)
		if err != nil {
			return err
		}
		if status.State == nodetask.Running {
			return wait(2*pollFast, ReasonWorking, "waiting for the %s of osd.%d on the same host", job, other.Spec.OSDID)
		}
	}
	var jobs batchv1.JobList
	if err := p.Live.List(ctx, &jobs, kubeclient.InNamespace(p.spec.ClusterNamespace), kubeclient.MatchingLabels{"app": rook.PrepareApp}); err != nil {
		return err
	}
	for _, job := range jobs.Items {
		here := slices.Contains(slices.Collect(maps.Values(job.Spec.Template.Spec.NodeSelector)), p.osd.Hostname)
		if here && job.Status.Succeeded == 0 && nodetask.JobFailure(&job) == "" {
			return wait(2*pollFast, ReasonWaitOnRook, "waiting for Rook's Job %s/%s to end", job.Namespace, job.Name)
		}
	}
	return nil
}
