package nodetask

import (
	"cmp"
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
)

// State is how far a Job has come.
type State string

// The states of a Job.
const (
	NotFound  State = "NotFound"
	Running   State = "Running"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
)

// Status is a Job's state and, once it has ended, what the task said.
type Status struct {
	State  State
	Output string
}

// Runner starts, reads and deletes the Jobs of one installation.
type Runner struct {
	// Live must not read from a cache.
	Live     client.Client
	Settings settings.Settings
}

// Start creates a Job, unless it exists.
func (r Runner) Start(ctx context.Context, job Job) error {
	built, err := job.Build(r.Settings)
	if err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.Live.Create(ctx, built))
}

// Status reads a Job. One that is being deleted counts as running, since its pod may be.
func (r Runner) Status(ctx context.Context, name string) (Status, error) {
	var job batchv1.Job
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: r.Settings.Namespace, Name: name}, &job); err != nil {
		return Status{State: NotFound}, client.IgnoreNotFound(err)
	}
	status := Status{State: Running}
	failure := JobFailure(&job)
	switch {
	case job.DeletionTimestamp != nil:
		return status, nil
	case job.Status.Succeeded > 0:
		status.State = Succeeded
	case failure != "":
		status.State, status.Output = Failed, failure
	default:
		return status, nil
	}
	said, err := r.lastWords(ctx, &job)
	status.Output = cmp.Or(said, status.Output)
	return status, err
}

// JobFailure says why Kubernetes has given a Job up, or nothing if it has not.
func JobFailure(job *batchv1.Job) string {
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobFailed && condition.Status == corev1.ConditionTrue {
			return cmp.Or(condition.Message, condition.Reason, "no reason given")
		}
	}
	return ""
}

// lastWords is the termination message of the Job's newest pod that left one.
func (r Runner) lastWords(ctx context.Context, job *batchv1.Job) (string, error) {
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)}); err != nil {
		return "", err
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if ended := container.State.Terminated; ended != nil && ended.Message != "" {
				return strings.TrimSpace(ended.Message), nil
			}
		}
	}
	return "", nil
}

// Delete removes a Job, and reports true once nothing of it can still run.
func (r Runner) Delete(ctx context.Context, name string) (gone bool, err error) {
	status, err := r.Status(ctx, name)
	if err != nil || status.State == NotFound {
		return err == nil, err
	}
	policy := metav1.DeletePropagationBackground
	if status.State == Running {
		// The Job then stays visible until its pod has gone.
		policy = metav1.DeletePropagationForeground
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: r.Settings.Namespace, Name: name}}
	err = client.IgnoreNotFound(r.Live.Delete(ctx, job, client.PropagationPolicy(policy)))
	return err == nil && status.State != Running, err
}
