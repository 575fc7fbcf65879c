//go:build linux

package rig

import (
	"context"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/cpuset"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/lab"
)

// OneExclusiveCore makes a layout of that name that fits a node with two cores.
func OneExclusiveCore(name, node string, flags ...string) []string {
	return append([]string{"cores", "init", name, "--host-list", node, "--num-exclusive-cores", "1", "--num-shared-cores", "0", "--wait"}, flags...)
}

// NewCorePod describes a pod that does nothing, and requests one of each resource.
func NewCorePod(name, node string, resources ...corev1.ResourceName) *corev1.Pod {
	limits := corev1.ResourceList{}
	for _, name := range resources {
		limits[name] = resource.MustParse("1")
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: node}, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{
				Name: "main", Image: lab.StowageImageName, Command: []string{"sleep", "infinity"}, Resources: corev1.ResourceRequirements{Limits: limits},
			}},
		},
	}
}

// Affinities has, by pod/container, the CPUs on which the kernel lets some thread of that container run.
type Affinities map[string]cpuset.CPUSet

// Affinities asks the kernel about every thread in a node's pods but the pause processes, which are confined only once their pods run.
func (r *Rig) Affinities(ctx context.Context, node string) (Affinities, error) {
	// A thread may end between the shell's look and grep's.
	out, err := r.Exec(ctx, node, "bash", "-c", `grep -sH -e ^Name: -e ^State: -e ^Cpus_allowed_list: -e ^/ /proc/[0-9]*/task/*/{cpuset,status} || :`)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return nil, err
	}
	names := map[string]string{}
	for _, pod := range pods.Items {
		for _, c := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			names[path.Base(c.ContainerID)] = pod.Name + "/" + c.Name
		}
	}
	found := Affinities{}
	for _, thread := range threadsIn(out) {
		// runc sets up a pause container under a name of its own, and a thread that has ended keeps its last mask.
		if !strings.Contains(thread.cgroup, "kubepods") || thread.name == "pause" || strings.HasPrefix(thread.name, "runc:") || thread.ended || thread.cpus.IsEmpty() {
			continue
		}
		name := path.Base(thread.cgroup)
		if known := names[name]; known != "" {
			name = known
		}
		found[name] = found[name].Union(thread.cpus)
	}
	return found, nil
}

type thread struct {
	name, cgroup string
	cpus         cpuset.CPUSet
	ended        bool
}

func threadsIn(grepped string) map[string]thread {
	threads := map[string]thread{}
	for line := range strings.Lines(grepped) {
		file, text, _ := strings.Cut(strings.TrimSpace(line), ":")
		t := threads[path.Dir(file)]
		switch key, value, _ := strings.Cut(text, ":\t"); key {
		case "Name":
			t.name = value
		case "State":
			t.ended = strings.ContainsAny(value[:1], "ZX")
		case "Cpus_allowed_list":
			t.cpus, _ = cpuset.Parse(value)
		default:
			t.cgroup = text
		}
		threads[path.Dir(file)] = t
	}
	return threads
}

// Alone returns an error unless a container runs, among others, on CPUs that none of those may use.
func (a Affinities) Alone(holder string) error {
	if a[holder].IsEmpty() || len(a) < 2 {
		return fmt.Errorf("%s does not run beside other containers: %v", holder, a)
	}
	for name, cpus := range a {
		if shared := cpus.Intersection(a[holder]); name != holder && !shared.IsEmpty() {
			return fmt.Errorf("%s may run on CPUs %s of %s", name, shared, holder)
		}
	}
	return nil
}

// Unconfined returns an error unless every container may run on all that the node itself may.
func (r *Rig) Unconfined(ctx context.Context, node string) error {
	own, err := r.Exec(ctx, node, "grep", "-H", "^Cpus_allowed_list:", "/proc/1/status")
	if err != nil {
		return err
	}
	all := threadsIn(own)["/proc/1"].cpus
	affinities, err := r.Affinities(ctx, node)
	for name, cpus := range affinities {
		if !cpus.Equals(all) {
			return fmt.Errorf("%s has CPUs %s of %s", name, cpus, all)
		}
	}
	return err
}

// HoldACore starts a pod with an exclusive core, and returns the kernel's view once that shows it alone there.
func (r *Rig) HoldACore(ctx context.Context, pod *corev1.Pod) (Affinities, error) {
	if err := r.StartPods(ctx, pod); err != nil {
		return nil, err
	}
	affinities, err := r.Affinities(ctx, pod.Spec.NodeName)
	if err != nil {
		return nil, err
	}
	return affinities, affinities.Alone(pod.Name + "/main")
}
