// Package visit runs a task on the storage of each of some bricks, outside their pods.
package visit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// keepSeconds is how long a finished Job stays. One that failed is then tried again, and none outlives its asker for long.
const keepSeconds = 60

// Task is work on one brick's storage.
type Task struct {
	// Brick names a device by its identity. With a claim, Node may say where that is attached.
	Brick   v1alpha1.Brick
	Request nodetask.Request
}

// Place is where a task finds a brick's storage.
func Place(b v1alpha1.Brick) brick.Place { return brick.Place{Path: b.Path, DiskID: b.Device} }

// Visitor runs rounds of tasks. A round's name is unique, and has at most 50 characters.
type Visitor interface {
	// Run starts the tasks that have not started. It returns what all have said, or else what it waits for.
	Run(ctx context.Context, round string, tasks []Task) (outputs []string, waiting string, err error)
	// End removes a round of so many tasks, and reports true once none can still run.
	End(ctx context.Context, round string, tasks int) (bool, error)
}

// Jobs is the Visitor that runs each task as a Job.
type Jobs struct {
	// Live must not read from a cache.
	Live     client.Client
	Settings settings.Settings
	Labels   map[string]string
}

func (j Jobs) runner() nodetask.Runner { return nodetask.Runner{Live: j.Live, Settings: j.Settings} }

func jobName(round string, index int) string { return fmt.Sprintf("%s-%d", round, index) }

// Run implements Visitor.
func (j Jobs) Run(ctx context.Context, round string, tasks []Task) (outputs []string, waiting string, err error) {
	for i, task := range tasks {
		name := jobName(round, i)
		status, err := j.runner().Status(ctx, name)
		if err == nil && status.State == nodetask.NotFound {
			err = j.start(ctx, name, task)
		}
		switch {
		case err != nil:
			return nil, "", err
		case status.State == nodetask.Failed:
			return nil, "", reconcile.Refusef("%s: %s", task.Brick.Location(), status.Output)
		case status.State == nodetask.Succeeded:
			outputs = append(outputs, status.Output)
		case waiting == "":
			waiting = fmt.Sprintf("waiting for Job %s/%s, on %s", j.Settings.Namespace, name, task.Brick.Location())
		}
	}
	if waiting != "" {
		return nil, waiting, nil
	}
	return outputs, "", nil
}

func (j Jobs) start(ctx context.Context, name string, task Task) error {
	selector := map[string]string{corev1.LabelOSStable: "linux"}
	if task.Brick.Node != "" {
		var node corev1.Node
		if err := j.Live.Get(ctx, client.ObjectKey{Name: task.Brick.Node}, &node); apierrors.IsNotFound(err) {
			return reconcile.Refusef("the cluster has no node %q; see `kubectl get nodes`", task.Brick.Node)
		} else if err != nil {
			return err
		}
		selector = map[string]string{corev1.LabelHostname: node.Labels[corev1.LabelHostname]}
	}
	job, err := nodetask.Job{Name: name, Request: task.Request, NodeSelector: selector, Labels: j.Labels}.Build(j.Settings)
	if err != nil {
		return err
	}
	job.Spec.BackoffLimit, job.Spec.TTLSecondsAfterFinished = new(int32(0)), new(int32(keepSeconds))
	pod := &job.Spec.Template.Spec
	pod.HostPID = true // to see the host's directories, and any server of the brick
	if claim := task.Brick.PVC; claim != "" {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "storage", VolumeSource: source})
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "storage", MountPath: brick.StorageDir})
	}
	return client.IgnoreAlreadyExists(j.Live.Create(ctx, job))
}

// End implements Visitor.
func (j Jobs) End(ctx context.Context, round string, tasks int) (bool, error) {
	all := true
	for i := range tasks {
		gone, err := j.runner().Delete(ctx, jobName(round, i))
		if err != nil {
			return false, err
		}
		all = all && gone
	}
	return all, nil
}

// Look reads what each brick's storage holds, and changes nothing.
func Look(ctx context.Context, visitor Visitor, round string, bricks []v1alpha1.Brick) (findings []brick.Finding, waiting string, err error) {
	var tasks []Task
	for _, b := range bricks {
		tasks = append(tasks, Task{b, brick.Look{Place: Place(b)}})
	}
	return ask[brick.Finding](ctx, visitor, round, tasks...)
}

// LastWrites reads when some files of a brick last changed: those given, or else those that were being written.
func LastWrites(ctx context.Context, visitor Visitor, round string, b v1alpha1.Brick, files []string) (brick.LastWrites, string, error) {
	answers, waiting, err := ask[brick.LastWrites](ctx, visitor, round, Task{b, brick.ReadLastWrites{Place: Place(b), Of: files}})
	if waiting != "" || err != nil {
		return brick.LastWrites{}, waiting, err
	}
	return answers[0], "", nil
}

func ask[Answer any](ctx context.Context, visitor Visitor, round string, tasks ...Task) (answers []Answer, waiting string, err error) {
	outputs, waiting, err := visitor.Run(ctx, round, tasks)
	answers = make([]Answer, len(outputs))
	for i, output := range outputs {
		if err := json.Unmarshal([]byte(output), &answers[i]); err != nil {
			return nil, "", fmt.Errorf("read the answer from %s: %w", tasks[i].Brick.Location(), err)
		}
	}
	return answers, waiting, err
}

// Identify checks that the storage can be reached, and returns the bricks with each device named by its identity.
func Identify(ctx context.Context, live client.Reader, namespace string, bricks []v1alpha1.Brick) ([]v1alpha1.Brick, error) {
	bricks = slices.Clone(bricks)
	for i, b := range bricks {
		var node v1alpha1.StorageNode
		switch {
		case b.PVC != "":
			if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: b.PVC}, &corev1.PersistentVolumeClaim{}); apierrors.IsNotFound(err) {
				return nil, reconcile.Refusef("the namespace %s has no PersistentVolumeClaim %q; make it there", namespace, b.PVC)
			} else if err != nil {
				return nil, err
			}
		case b.Device != "":
			if err := live.Get(ctx, client.ObjectKey{Name: b.Node}, &node); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			at := slices.IndexFunc(node.Status.Disks, func(d v1alpha1.Disk) bool { return d.ID != "" && d.Named(b.Device) })
			if at < 0 {
				return nil, reconcile.Refusef("%s is no whole disk with an identity of its own (see `stowage device ls`); "+
					"mount it on its host at DIR/data, and give DIR as the brick's path", b.Location())
			}
			bricks[i].Device = node.Status.Disks[at].ID
		}
	}
	return bricks, nil
}
