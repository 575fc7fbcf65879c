package operation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	moverComponent = "mover"
	// moverGraceSeconds lets the file that is moving arrive.
	moverGraceSeconds = 300
	// fullPercent is the free room at which no more files are moved to a set.
	fullPercent = 5
)

func (p *Pass) moverLabels() map[string]string {
	labels := settings.Labels(moverComponent)
	labels[v1alpha1.OperationLabel] = p.Op.Name
	return labels
}

func (p *Pass) moverName(work spread.Work) string {
	return fmt.Sprintf("mover-%.8s-%s", p.Op.UID, strings.ToLower(string(work)))
}

// move keeps a Job at some work while that is safe. It returns the Job's report, or else what it waits for.
func (p *Pass) move(ctx context.Context, work spread.Work) (*spread.Report, *reconcile.Outcome, error) {
	name, hindrance := p.moverName(work), p.hindrance(work)
	if hindrance != "" {
		name = ""
	}
	waiting, err := p.endMovers(ctx, name)
	if waiting == nil && err == nil && hindrance != "" {
		waiting, err = p.Wait("paused while %s", hindrance)
	}
	if waiting != nil || err != nil {
		return nil, waiting, err
	}
	if err := p.startMover(ctx, work); err != nil {
		return nil, nil, err
	}
	labels := p.moverLabels()
	labels[batchv1.JobNameLabel] = name
	pods, err := p.pods(ctx, labels)
	if err != nil {
		return nil, nil, err
	}
	var report spread.Report
	at := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
	})
	if at < 0 {
		waiting, err = p.Wait("waiting for the pod of Job %s/%s", p.Settings.Namespace, name)
	} else if text, failure := p.Exec(ctx, &pods[at], "cat", pooltask.ReportFile); failure != nil {
		waiting, err = p.Wait("waiting for pod %s/%s to report: %v", p.Settings.Namespace, pods[at].Name, failure)
	} else if err = json.Unmarshal([]byte(text), &report); err == nil && report.Failure != "" {
		waiting, err = p.Wait("walking the pool again, after this: %s", report.Failure)
	}
	if waiting != nil || err != nil {
		return nil, waiting, err
	}
	return &report, nil, nil
}

// hindrance says why files and layouts should be left alone now, or nothing.
func (p *Pass) hindrance(work spread.Work) string {
	if trouble := p.brickTrouble(); trouble != "" {
		return trouble
	}
	if work != spread.Drain {
		return ""
	}
	for number, set := range p.Pool.Status.Sets {
		if p.Pool.SetState(number) == v1alpha1.SetOpen && set.FreeBytes < set.CapacityBytes/100*fullPercent {
			return fmt.Sprintf("set %d has only %s free; delete files or volumes", number, size.Format(set.FreeBytes))
		}
	}
	return ""
}

func (p *Pass) startMover(ctx context.Context, work spread.Work) error {
	if !p.Pool.Status.Moving {
		if err := p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) { live.Status.Moving = true }); err != nil {
			return err
		}
	}
	var job batchv1.Job
	err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Settings.Namespace, Name: p.moverName(work)}, &job)
	if apierrors.IsNotFound(err) {
		if job, err = p.moverJob(work); err != nil {
			return err
		}
		return p.Live.Create(ctx, &job)
	}
	// A Job ends by itself only if its pod was stopped. The next visit makes another.
	if err == nil && slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	}) {
		_, err = p.endMovers(ctx, "")
	}
	return err
}

// endMovers stops the operation's movers, but for the one of this name.
func (p *Pass) endMovers(ctx context.Context, but string) (*reconcile.Outcome, error) {
	return p.endJobs(ctx, p.moverLabels(), but)
}

func (p *Pass) moverJob(work spread.Work) (batchv1.Job, error) {
	task, seen := spread.NewTask(p.Pool, work)
	if removal := p.Op.Spec.Work.RemoveSet; removal != nil {
		task.From = int(removal.Set)
	}
	volume := pool.Volume(seen)
	// The graphs need no places or tolerations, which could outgrow an argument.
	volume.Spec.Bricks, volume.Spec.Tolerations = make([]v1alpha1.Brick, len(volume.Spec.Bricks)), nil
	command, err := pooltask.Request{Move: &pooltask.Move{Task: task, Volume: volume}}.Command()
	secret := func(name string, items ...corev1.KeyToPath) corev1.VolumeProjection {
		return corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Items: items}}
	}
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(moverGraceSeconds)), EnableServiceLinks: new(false),
		NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}, Tolerations: p.Pool.Spec.Tolerations,
		SecurityContext: &corev1.PodSecurityContext{Sysctls: volfile.Sysctls()},
		Containers: []corev1.Container{{
			Name: moverComponent, Image: p.Settings.Image, Command: command,
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
			}},
			SecurityContext:          &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			VolumeMounts:             []corev1.VolumeMount{{Name: "pool", MountPath: volfile.SecretDir, ReadOnly: true}},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
		Volumes: []corev1.Volume{{Name: "pool", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			DefaultMode: new(int32(0o400)),
			Sources: []corev1.VolumeProjection{
				secret(p.Pool.ClientSecretName()),
				secret(pool.CredentialsName(p.Pool), corev1.KeyToPath{Key: credentials.PasswordKey, Path: "password"}),
			},
		}}}},
	}
	p.Settings.Shape(&pod, p.Settings.ServiceAccounts.Task)
	labels := p.moverLabels()
	return batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Settings.Namespace, Name: p.moverName(work), Labels: labels},
		Spec: batchv1.JobSpec{
			PodReplacementPolicy: new(batchv1.Failed),
			Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(labels)}, Spec: pod},
		},
	}, err
}
