package nodetask

import (
	"errors"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/expect"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{}) }

var must = expect.NoError

func wantState(t *testing.T, runner Runner, want State) Status {
	t.Helper()
	status, err := runner.Status(t.Context(), "task")
	if err != nil || status.State != want {
		t.Fatalf("status = %+v, %v; want %s", status, err, want)
	}
	return status
}

func start(t *testing.T, request Request) Runner {
	t.Helper()
	runner := Runner{Live: server.Client, Settings: settings.Default()}
	runner.Settings.Namespace = server.Namespace(t)
	wantState(t, runner, NotFound)
	job := Job{Name: "task", Request: request, NodeSelector: pinned, CephImage: "ceph:v18", Secret: "keys"}
	must(t, errors.Join(runner.Start(t.Context(), job), runner.Start(t.Context(), job)))
	wantState(t, runner, Running)
	return runner
}

// fail does what the kubelet and the Job controller would. An empty message stands for a pod that never ran.
func fail(t *testing.T, runner Runner, message string) {
	t.Helper()
	var job batchv1.Job
	must(t, runner.Live.Get(t.Context(), client.ObjectKey{Namespace: runner.Settings.Namespace, Name: "task"}, &job))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: "task-1", Labels: job.Spec.Template.Labels}, Spec: job.Spec.Template.Spec}
	must(t, runner.Live.Create(t.Context(), pod))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: pod.Spec.Containers[0].Name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: message}},
	}}
	job.Status.StartTime = new(metav1.Now())
	for _, kind := range []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Message: "out of time"})
	}
	must(t, errors.Join(runner.Live.Status().Update(t.Context(), pod), runner.Live.Status().Update(t.Context(), &job)))
}

func TestFailedJobGivesItsReason(t *testing.T) {
	for said, want := range map[string]Status{
		RefusedPrefix + "in use\n": {Output: RefusedPrefix + "in use"},
		"":                         {Output: "out of time"},
	} {
		runner := start(t, Wipe{})
		fail(t, runner, said)
		if got := wantState(t, runner, Failed); got.Output != want.Output {
			t.Errorf("the task said %q, and its status is %+v", said, got)
		}
		if gone, err := runner.Delete(t.Context(), "task"); !gone || err != nil {
			t.Errorf("gone = %t, %v", gone, err)
		}
		wantState(t, runner, NotFound)
	}
}

func TestRunningJobIsNotGoneUntilItsPodIs(t *testing.T) {
	for _, request := range []Request{CloseEncrypted{}, Wipe{}, Prepare{}, Light{}} {
		runner := start(t, request)
		if gone, err := runner.Delete(t.Context(), "task"); gone || err != nil {
			t.Errorf("%s: gone = %t, %v", request.Task(), gone, err)
		}
		wantState(t, runner, Running)
	}
}
