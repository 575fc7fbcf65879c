package drivegroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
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
	if err := c.List(ctx, &deployments, client.InNamespace(namespace), client.MatchingLabels{"app": rook.OSDApp}); err != nil {
		return nil, fmt.Errorf("list the OSDs: %w", err)
	}
	index := osdIndex{}
	for i := range deployments.Items {
		deployment := &deployments.Items[i]
		id, err := strconv.ParseInt(deployment.Labels["ceph-osd-id"], 10, 32)
		if uuid := variable(&deployment.Spec.Template.Spec, "ROOK_OSD_UUID"); err == nil && uuid != "" {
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

func variable(pod *corev1.PodSpec, name string) string {
	for _, container := range pod.Containers {
		for _, env := range container.Env {
			if env.Name == name {
				return env.Value
			}
		}
	}
	return ""
}

func listPrepareJobs(ctx context.Context, c client.Reader, namespace string) ([]batchv1.Job, error) {
	var jobs batchv1.JobList
	if err := c.List(ctx, &jobs, client.InNamespace(namespace), client.MatchingLabels{"app": rook.PrepareApp}); err != nil {
		return nil, fmt.Errorf("list the prepare Jobs: %w", err)
	}
	return jobs.Items, nil
}

// prepareFailure says how Rook's prepare Job has failed the devices that wait on a host, or nothing.
// blank tells whether one of them is still untouched.
func (r *Reconciler) prepareFailure(ctx context.Context, p *pass, host *Host, devices []string, blank bool) (string, error) {
	at := slices.IndexFunc(p.jobs, func(job batchv1.Job) bool { return prepares(&job, host, devices) })
	if at < 0 {
		return "", nil
	}
	job, namespace := &p.jobs[at], p.world.Namespace
	logs := fmt.Sprintf("see `kubectl -n %s logs job/%s`", namespace, job.Name)
	if done := job.Status.CompletionTime; done != nil {
		if blank && variable(&job.Spec.Template.Spec, devicesVariable) != "" && r.Now().Sub(done.Time) > reportWithin {
			return "Rook's prepare Job passed over a disk among " + strings.Join(devices, ", ") + "; " + logs, nil
		}
		return "", nil
	}
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)}); err != nil {
		return "", fmt.Errorf("list the pods of Job %s: %w", job.Name, err)
	}
	if cause := cmp.Or(podFailure(pods.Items), jobFailure(job)); cause != "" {
		return fmt.Sprintf("Rook's prepare Job failed: %.700s; %s", cause, logs), nil
	}
	return "", nil
}

const devicesVariable = "ROOK_DATA_DEVICES"

// pinnedTo goes by the selector's value alone, since Rook's hostname label can be any.
func pinnedTo(job *batchv1.Job, host *Host) bool {
	return job.DeletionTimestamp == nil && slices.Contains(slices.Collect(maps.Values(job.Spec.Template.Spec.NodeSelector)), host.Hostname)
}

func runsOn(job *batchv1.Job, host *Host) bool {
	return pinnedTo(job, host) && job.Status.CompletionTime == nil && jobFailure(job) == ""
}

// prepares tells whether a Job is the host's, and not one from before the devices were added.
func prepares(job *batchv1.Job, host *Host, devices []string) bool {
	given := variable(&job.Spec.Template.Spec, devicesVariable)
	return pinnedTo(job, host) &&
		(given == "" || slices.ContainsFunc(devices, func(name string) bool { return strings.Contains(given, strconv.Quote(name)) }))
}

// podFailure reads the termination message, where Rook puts its error. The Job restarts its container in place.
func podFailure(pods []corev1.Pod) string {
	for i := range pods {
		for _, container := range slices.Concat(pods[i].Status.InitContainerStatuses, pods[i].Status.ContainerStatuses) {
			end := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
			if end != nil && end.ExitCode != 0 {
				return cmp.Or(strings.TrimSpace(end.Message), fmt.Sprintf("%s exited with code %d", container.Name, end.ExitCode))
			}
		}
	}
	return ""
}

func jobFailure(job *batchv1.Job) string {
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobFailed && condition.Status == corev1.ConditionTrue {
			return cmp.Or(condition.Message, condition.Reason, "no reason given")
		}
	}
	return ""
}
