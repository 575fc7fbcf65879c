package drivegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// reportWithin is ample for an agent to notice what a finished prepare Job wrote.
const reportWithin = time.Minute

// osd is an OSD's Deployment.
type osd struct {
	id      int32
	running bool
}

// osdIndex has a cluster's OSDs by UUID.
type osdIndex map[string]osd

func listOSDs(ctx context.Context, c client.Reader, namespace string) (osdIndex, error) {
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace(namespace), client.MatchingLabels{"app": rook.OSDApp}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the OSDs: %w", err)
	}
	index := make(osdIndex, len(deployments.Items))
	for i := range deployments.Items {
		deployment := &deployments.Items[i]
		id, err := strconv.ParseInt(deployment.Labels[rook.OSDIDLabel], 10, 32)
		if uuid := rook.Variable(&deployment.Spec.Template.Spec, rook.OSDUUIDVariable); err == nil && uuid != "" {
			index[uuid] = osd{id: int32(id), running: deployment.Status.ReadyReplicas > 0}
		}
	}
	return index, nil
}

// on returns the OSDs whose data is on a disk.
func (index osdIndex) on(disk *v1alpha1.Disk) []osd {
	var found []osd
	for _, volume := range disk.OSDs {
		if o, ok := index[volume.UUID]; ok && volume.Role == v1alpha1.RoleData {
			found = append(found, o)
		}
	}
	return found
}

// prepareJobs has Rook's prepare Jobs by the hostname that they are pinned to.
type prepareJobs map[string][]*batchv1.Job

func listPrepareJobs(ctx context.Context, c client.Reader, namespace string) (prepareJobs, error) {
	var jobs batchv1.JobList
	if err := c.List(ctx, &jobs, client.InNamespace(namespace), client.MatchingLabels{"app": rook.PrepareApp}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the prepare Jobs: %w", err)
	}
	pinned := prepareJobs{}
	for i := range jobs.Items {
		if job := &jobs.Items[i]; job.DeletionTimestamp == nil {
			// By the selector's value alone, since Rook's hostname label can be any.
			for _, hostname := range job.Spec.Template.Spec.NodeSelector {
				pinned[hostname] = append(pinned[hostname], job)
			}
		}
	}
	return pinned, nil
}

// prepareFailure says how Rook's prepare Job has failed the devices that wait on a host, or nothing.
// blank tells whether one of them is still untouched.
func (r *Reconciler) prepareFailure(ctx context.Context, p *pass, host *Host, devices []string, blank bool) (string, error) {
	jobs := p.jobs[host.Hostname]
	at := slices.IndexFunc(jobs, func(job *batchv1.Job) bool { return prepares(job, devices) })
	if at < 0 {
		return "", nil
	}
	job, namespace := jobs[at], p.world.Namespace
	logs := fmt.Sprintf("see `kubectl -n %s logs job/%s`", namespace, job.Name)
	if done := job.Status.CompletionTime; done != nil {
		if blank && rook.Variable(&job.Spec.Template.Spec, rook.DevicesVariable) != "" && r.Now().Sub(done.Time) > reportWithin {
			return "Rook's prepare Job passed over a disk among " + strings.Join(devices, ", ") + "; " + logs, nil
		}
		return "", nil
	}
	failures, err := r.podFailures(ctx, p)
	if err != nil {
		return "", err
	}
	if cause := cmp.Or(failures[string(job.UID)], nodetask.JobFailure(job)); cause != "" {
		return fmt.Sprintf("Rook's prepare Job failed: %.700s; %s", cause, logs), nil
	}
	return "", nil
}

// podFailures says, by a prepare Job's UID, how its pods have failed. One list serves all the hosts of a pass.
func (r *Reconciler) podFailures(ctx context.Context, p *pass) (map[string]string, error) {
	if p.podFailures != nil {
		return p.podFailures, nil
	}
	var pods corev1.PodList
	err := r.Live.List(ctx, &pods, client.InNamespace(p.world.Namespace), client.HasLabels{batchv1.ControllerUidLabel},
		client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded))})
	if err != nil {
		return nil, fmt.Errorf("list the pods of the prepare Jobs: %w", err)
	}
	p.podFailures = map[string]string{}
	for i := range pods.Items {
		job := pods.Items[i].Labels[batchv1.ControllerUidLabel]
		p.podFailures[job] = cmp.Or(p.podFailures[job], podFailure(&pods.Items[i]))
	}
	return p.podFailures, nil
}

func runs(job *batchv1.Job) bool {
	return job.Status.CompletionTime == nil && nodetask.JobFailure(job) == ""
}

// prepares tells whether a Job is not one from before the devices were added.
func prepares(job *batchv1.Job, devices []string) bool {
	given := rook.Variable(&job.Spec.Template.Spec, rook.DevicesVariable)
	return given == "" || slices.ContainsFunc(devices, func(name string) bool { return strings.Contains(given, strconv.Quote(name)) })
}

// podFailure reads the termination message, where Rook puts its error. The Job restarts its container in place.
func podFailure(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		end := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if end != nil && end.ExitCode != 0 {
			return cmp.Or(strings.TrimSpace(end.Message), fmt.Sprintf("%s exited with code %d", container.Name, end.ExitCode))
		}
	}
	return ""
}
