package apply_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// start plays the kubelet for one new pod. With no grace period, deleting it is immediate.
func (c cluster) start(app, id string) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, GenerateName: app + "-" + id + "-",
			Labels: map[string]string{"app": app, "rook_cluster": c.Namespace, "ceph_daemon_id": id, "rook_object_store": id}},
		Spec: corev1.PodSpec{NodeName: "n1", TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "daemon", Image: "ceph"}}},
	}
	if err := c.client.Create(c.t.Context(), pod); err != nil {
		return err
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "daemon", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}}
	return c.client.Status().Update(c.t.Context(), pod)
}

func (c cluster) pods() (names []string) {
	var pods corev1.PodList
	c.must(c.client.List(c.t.Context(), &pods, client.InNamespace(c.Namespace)))
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}

func TestWaitNeedsRookAndThePods(t *testing.T) {
	c := newCluster(t)
	c.OK(t, "apply", "rgw", "a.b", "2")
	wait := func(timeout string) []string {
		return []string{"apply", "rgw", "a.b", "2", "--wait", "--timeout", timeout}
	}
	report := func(status string) {
		c.must(c.client.Status().Patch(t.Context(), rook.KindObjectStore.New(c.Namespace, "a-b"), c.merge(status)))
	}
	c.must(c.start("rook-ceph-rgw", "a-b"))
	c.Run(t, wait("3s")...).Fails(t, 1, "stopped waiting", "rgw.a.b: 1/2 running")
	c.must(c.start("rook-ceph-rgw", "a-b"))
	report("status: {phase: Progressing}")
	c.Run(t, wait("3s")...).Fails(t, 1, "2/2 running; waiting for Rook: Progressing")
	report("status: {phase: Ready, observedGeneration: 1}")
	contains(t, c.OK(t, wait("2m")...).Stderr, "rgw.a.b: 2/2 running")
}

func TestRestartReplacesEveryGateway(t *testing.T) {
	c := newCluster(t)
	c.must(c.start("rook-ceph-rgw", "a-b"))
	c.must(c.start("rook-ceph-rgw", "a-b"))
	old := c.pods()
	events, err := c.client.Watch(t.Context(), &corev1.PodList{}, client.InNamespace(c.Namespace))
	c.must(err)
	fewest := make(chan int)
	go func() { // the ReplicaSet
		running, least := 0, len(old)
		for event := range events.ResultChan() {
			switch event.Type {
			case watch.Added:
				running++
			case watch.Deleted:
				running--
				least = min(least, running)
				if err := c.start("rook-ceph-rgw", "a-b"); err != nil {
					t.Error(err)
				}
			}
		}
		fewest <- least
	}()
	contains(t, c.Run(t, "restart", "rgw.a.b", "--timeout", "2m").Stdout, old...)
	events.Stop()
	if least := <-fewest; least != 1 {
		t.Errorf("at one moment %d gateways were left, want 1", least)
	}
	if now := c.pods(); len(now) != 2 || strings.Contains(strings.Join(now, " "), old[0]) || strings.Contains(strings.Join(now, " "), old[1]) {
		t.Errorf("pods went from %v to %v", old, now)
	}
}

func TestMonitorStaysWhenCephCannotBeAsked(t *testing.T) {
	c := newCluster(t)
	c.must(c.start("rook-ceph-mon", "a"))
	c.Run(t, "restart", "mon").Fails(t, 1, "stowage install", "--force")
	c.Run(t, "daemon", "rm", "mon.a").Fails(t, 1, "stowage install", "--force")
	c.Run(t, "daemon", "restart", "mon.a", "mon.z", "--force").Fails(t, 1, `no daemon named "mon.z"`)
	c.Run(t, "restart", "mom").Fails(t, 1, `did you mean "mon"`)
	contains(t, c.OK(t, "restart", "mon", "--force", "--dry-run").Stdout, "(dry run)")
	if len(c.pods()) != 1 {
		t.Fatal("the monitor's pod was deleted")
	}
	c.OK(t, "daemon", "rm", "mon.a", "--force")
	if len(c.pods()) != 0 {
		t.Error("--force left the pod")
	}
}
