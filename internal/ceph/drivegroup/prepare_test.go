package drivegroup_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func (b *bed) startPrepareJob(name, devices string) *batchv1.Job {
	pod := podSpec("ROOK_DATA_DEVICES", devices)
	pod.NodeSelector, pod.RestartPolicy = map[string]string{corev1.LabelHostname: "n1"}, corev1.RestartPolicyOnFailure
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: map[string]string{"app": "rook-ceph-osd-prepare"}},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}},
	}
	b.must(b.c.Create(b.Context(), job))
	return job
}

func TestARunningPrepareJobHoldsBackItsHost(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.addHost("n2", hdd("sdb", "b"))
	job := b.startPrepareJob("earlier", `[{"id":"/dev/sdz"}]`)
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "b")
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "earlier prepare Job")
	b.must(b.c.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	b.settle()
	b.expect("listed", b.listed(), "a", "b")
}

func TestThePrepareJobsErrorIsShown(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.settle()
	fail := func(name, devices string) {
		template := b.startPrepareJob(name, devices).Spec.Template
		running := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: template.Labels}, Spec: template.Spec}
		b.must(b.c.Create(t.Context(), running))
		running.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", LastTerminationState: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "failed ceph-volume in " + name},
		}}}
		b.must(b.c.Status().Update(t.Context(), running))
		b.settle()
	}
	fail("earlier", `[{"id":"/dev/sdz"}]`)
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "")
	fail("ours", `[{"id":"/dev/disk/by-id/a"}]`)
	b.expectOutcome("bulk", v1alpha1.DriveGroupPrepareFailed, "failed ceph-volume in ours")
}
