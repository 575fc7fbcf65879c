package daemon

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/stowage-dev/stowage/test/rookpods"
)

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func ended(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
}

func osdContainer(pod *corev1.Pod, state, last corev1.ContainerState) {
	pod.Status.ContainerStatuses[0] = corev1.ContainerStatus{Name: "osd", State: state, LastTerminationState: last, RestartCount: 2}
}

func pending(pod *corev1.Pod, conditions ...corev1.PodCondition) {
	pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, Conditions: conditions}
}

var (
	running = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	never   = corev1.ContainerState{}
)

var states = map[string]struct {
	change func(*corev1.Pod)
	status Status
	reason string
}{
	"healthy": {func(*corev1.Pod) {}, Running, ""},
	"crash loop": {func(p *corev1.Pod) { osdContainer(p, waiting("CrashLoopBackOff", "back-off"), ended(137, "OOMKilled")) },
		Error, "CrashLoopBackOff: osd exited with code 137 (OOMKilled)"},
	"just crashed":    {func(p *corev1.Pod) { osdContainer(p, ended(1, "Error"), never) }, Error, "osd exited with code 1"},
	"between crashes": {func(p *corev1.Pod) { osdContainer(p, running, ended(1, "Error")) }, Starting, "osd is not ready; its last run exited with code 1"},
	"not ready":       {func(p *corev1.Pod) { osdContainer(p, running, never) }, Starting, "osd is not ready"},
	"creating":        {func(p *corev1.Pod) { osdContainer(p, waiting("ContainerCreating", ""), never) }, Starting, "ContainerCreating"},
	"no image":        {func(p *corev1.Pod) { osdContainer(p, waiting("ErrImagePull", "not found"), never) }, Error, "ErrImagePull in osd: not found"},
	"init at work": {func(p *corev1.Pod) {
		osdContainer(p, waiting("PodInitializing", ""), never)
		p.Status.InitContainerStatuses[3] = corev1.ContainerStatus{Name: "activate", State: running}
	}, Starting, "init container activate is running"},
	"init fails": {func(p *corev1.Pod) {
		osdContainer(p, waiting("PodInitializing", ""), never)
		p.Status.InitContainerStatuses[0] = corev1.ContainerStatus{Name: "activate", State: waiting("CrashLoopBackOff", ""), LastTerminationState: ended(2, "Error")}
	}, Error, "CrashLoopBackOff: init container activate exited with code 2"},
	"sidecar fails": {func(p *corev1.Pod) {
		p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, corev1.ContainerStatus{Name: "log-collector", State: ended(3, "Error")})
	}, Error, "log-collector exited with code 3"},
	"pending": {func(p *corev1.Pod) { pending(p) }, Starting, "Pending: not scheduled yet"},
	"unschedulable": {func(p *corev1.Pod) {
		pending(p, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "Insufficient memory"})
	}, Error, "Unschedulable: Insufficient memory"},
	"bound only":  {func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: corev1.PodPending} }, Starting, "Pending: its node has not started it yet"},
	"terminating": {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(1e9, 0)) }, Stopped, "terminating"},
	"evicted": {func(p *corev1.Pod) {
		p.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "low on disk"}
	},
		Error, "Evicted: low on disk"},
	"silent node": {func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }, Unknown, "the pod is marked not ready; its node may be down"},
	"maintenance": {func(p *corev1.Pod) {
		p.OwnerReferences[0].Name = strings.Replace(p.OwnerReferences[0].Name, "osd-7", "osd-7-maintenance", 1)
	}, Stopped, "in maintenance"},
}

func TestState(t *testing.T) {
	for name, c := range states {
		pod := rookpods.OSD("ceph", 7, "n1")
		c.change(pod)
		if d := FromPod(pod); d.Status != c.status || d.Reason != c.reason {
			t.Errorf("%s: %s (%s), want %s (%s)", name, d.Status, d.Reason, c.status, c.reason)
		}
	}
}

func encode(t *testing.T, pods ...corev1.Pod) []byte {
	t.Helper()
	var wire bytes.Buffer
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{ResourceVersion: "5"}, Items: pods}
	if err := protobuf.NewSerializer(nil, nil).Encode(list, &wire); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func TestCuttingLosesNothingInUse(t *testing.T) {
	var pods []corev1.Pod
	var want, got []Daemon
	for _, c := range states {
		pod := rookpods.OSD("ceph", 7, "n1")
		pod.UID, pod.CreationTimestamp = "uid", metav1.Unix(1e9, 0)
		pod.Status.ContainerStatuses[0].State.Running.StartedAt = metav1.Unix(2e9, 0)
		container := &pod.Spec.Containers[0]
		container.Args = append(container.Args, "--rgw-frontends=beast port=8080 ssl_port=443")
		container.Ports = []corev1.ContainerPort{{ContainerPort: 6800}}
		container.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("4Gi")}
		c.change(pod)
		pods, want = append(pods, *pod), append(want, FromPod(pod))
	}
	if err := eachPod(bytes.NewReader(encode(t, pods...)), func(pod *corev1.Pod) { got = append(got, FromPod(pod)) }); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Daemon{})); diff != "" {
		t.Error(diff)
	}
}

func TestABrokenAnswerIsNeverAShortList(t *testing.T) {
	pod := rookpods.Pod("ceph", "mon", "a", "n1", nil)
	whole := encode(t, *pod, *pod)
	for length := range whole {
		seen := 0
		if err := eachPod(bytes.NewReader(whole[:length]), func(*corev1.Pod) { seen++ }); err == nil && seen != 2 {
			t.Fatalf("%d of %d bytes read as a whole list of %d pods", length, len(whole), seen)
		}
	}
}
