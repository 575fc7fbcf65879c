package nodetask

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/settings"
)

// TaskLabel holds the name of a Job's task.
const TaskLabel = "stowage.dev/task"

// toolDir is where our binary is copied to, beside the programs of another image.
const toolDir = "/run/stowage/bin"

// Job is one task on one node.
type Job struct {
	Name    string
	Request Request
	// NodeSelector pins the task by the node's hostname label, as Rook pins its OSDs.
	NodeSelector map[string]string
	// Tolerations are the OSD's. With none, the task tolerates every taint.
	Tolerations       []corev1.Toleration
	PriorityClassName string
	// CephImage brings Ceph, LVM and cryptsetup. Without it the task has our binary alone.
	CephImage string
	// Secret is mounted at SecretDir.
	Secret string
	Labels map[string]string
	Owner  *metav1.OwnerReference
}

// limits gives a task's retries, and its deadline in seconds, time spent pending included.
func limits(request Request) (retries int32, deadline int64) {
	switch request.(type) {
	case Light:
		return 0, 60
	case Prepare:
		return 3, 1800
	default:
		return 3, 600
	}
}

// Build makes the Kubernetes Job.
func (j Job) Build(installed settings.Settings) (*batchv1.Job, error) {
	pod, err := j.pod(installed)
	if err != nil {
		return nil, err
	}
	labels := settings.Labels("node-task")
	labels[TaskLabel] = j.Request.Task()
	retries, deadline := limits(j.Request)
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: installed.Namespace, Name: j.Name, Labels: maps.Clone(labels)},
		Spec: batchv1.JobSpec{
			BackoffLimit: &retries, ActiveDeadlineSeconds: &deadline,
			// Two pods must never work on one disk at once.
			PodReplacementPolicy: new(batchv1.Failed),
			Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	}
	maps.Copy(job.Labels, j.Labels)
	if j.Owner != nil {
		job.OwnerReferences = []metav1.OwnerReference{*j.Owner}
	}
	return job, nil
}

func (j Job) pod(installed settings.Settings) (corev1.PodSpec, error) {
	if len(j.NodeSelector) == 0 {
		return corev1.PodSpec{}, fmt.Errorf("task %s is pinned to no node", j.Name)
	}
	request, err := json.Marshal(j.Request)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	pod := corev1.PodSpec{
		NodeSelector: j.NodeSelector, Tolerations: j.tolerations(), PriorityClassName: j.PriorityClassName,
		// Failed pods stay, and with them the reason.
		RestartPolicy: corev1.RestartPolicyNever,
		// cryptsetup waits on a semaphore that the host's udev releases.
		HostIPC: true,
		Containers: []corev1.Container{{
			Name: j.Request.Task(), Image: installed.Image,
			Command:                  []string{settings.Binary, "node", j.Request.Task()},
			Args:                     []string{"--request", literal(string(request))},
			Env:                      []corev1.EnvVar{{Name: "DM_DISABLE_UDEV", Value: "1"}},
			SecurityContext:          &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
	mount(&pod, "dev", "/dev", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev"}})
	mount(&pod, "udev", "/run/udev", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/run/udev"}})
	switch j.Request.(type) {
	case Wipe, Prepare:
		// The host's mounts show through its first process.
		pod.HostPID = true
		// LVM takes turns with the host's own, and tells it of changes, through these.
		for _, folder := range [][2]string{{"lvm-locks", "/run/lock/lvm"}, {"lvm-hints", "/run/lvm"}} {
			source := corev1.HostPathVolumeSource{Path: folder[1], Type: new(corev1.HostPathDirectoryOrCreate)}
			mount(&pod, folder[0], folder[1], corev1.VolumeSource{HostPath: &source})
		}
	}
	if j.Secret != "" {
		mount(&pod, "ceph", SecretDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: j.Secret, DefaultMode: new(int32(0o400))}})
	}
	if j.CephImage != "" {
		mount(&pod, "bin", toolDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		pod.InitContainers = []corev1.Container{{
			Name: "copy", Image: installed.Image,
			Command:      []string{settings.Binary, "node", "copy-self", toolDir + settings.Binary},
			VolumeMounts: []corev1.VolumeMount{{Name: "bin", MountPath: toolDir}},
		}}
		pod.Containers[0].Image = j.CephImage
		pod.Containers[0].Command[0] = toolDir + settings.Binary
	}
	installed.Shape(&pod, installed.ServiceAccounts.Task)
	return pod, nil
}

func (j Job) tolerations() []corev1.Toleration {
	if len(j.Tolerations) == 0 {
		return []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	// A host is often cordoned while its disks are worked on.
	cordon := corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}
	return append([]corev1.Toleration{cordon}, j.Tolerations...)
}

// literal keeps the kubelet from expanding $(NAME) in a disk's identity.
func literal(argument string) string { return strings.ReplaceAll(argument, "$", "$$") }

func mount(pod *corev1.PodSpec, name, path string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}
