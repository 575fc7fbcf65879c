package operation

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	execPatience = 20 * time.Second
	// cancelPatience is how long a node that is not ready holds a deleted operation.
	cancelPatience = time.Minute
	// nudgeAnnotation is put on a pod because any change to one makes the kubelet refresh its Secrets at once.
	nudgeAnnotation = "stowage.dev/refreshed"
)

// Exec runs a command in a pod's first container, and returns what it printed.
type Exec func(ctx context.Context, pod *corev1.Pod, command ...string) (string, error)

// ExecWith returns the real Exec.
func ExecWith(config *rest.Config) Exec {
	return func(ctx context.Context, pod *corev1.Pod, command ...string) (string, error) {
		if _, limited := ctx.Deadline(); !limited {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, execPatience)
			defer cancel()
		}
		var stdout, stderr bytes.Buffer
		streams := remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}
		if err := kube.Exec(ctx, config, client.ObjectKeyFromObject(pod), pod.Spec.Containers[0].Name, command, streams); err != nil {
			return "", fmt.Errorf("%w %s", err, bytes.TrimSpace(stderr.Bytes()))
		}
		return stdout.String(), nil
	}
}

// AwaitClients waits until the graph in use by every mount of the pool passes a test of its translators' names.
func (p *Pass) AwaitClients(ctx context.Context, current func(translators []string) bool) (*reconcile.Outcome, error) {
	return p.awaitMounts(ctx, "ls", ".meta/graphs/active/", func(names string) bool { return current(strings.Fields(names)) })
}

// awaitMounts waits until what a program prints of a path in every mount of the pool passes a test.
func (p *Pass) awaitMounts(ctx context.Context, program, path string, current func(output string) bool) (*reconcile.Outcome, error) {
	holders, err := p.holders(ctx)
	if err != nil {
		return nil, err
	}
	provisioners, err := p.pods(ctx, settings.Labels(workload.Provisioner))
	if err != nil {
		return nil, err
	}
	var behind []string
	for _, pod := range slices.Concat(holders, provisioners) {
		// A holder that is starting may have been given the old Secret already.
		starting := pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" && pod.Labels[v1alpha1.PoolLabel] != ""
		if pod.Status.Phase != corev1.PodRunning && !starting {
			continue // it reads the Secret when it starts
		}
		if p.Op.DeletionTimestamp != nil && p.nodeLost(ctx, pod.Spec.NodeName) {
			continue
		}
		point := node.Dirs{Kubelet: p.Settings.KubeletDir}.PoolMount(p.Pool.Name)
		if pod.Labels[v1alpha1.PoolLabel] == "" {
			point = provision.MountPoint(provision.RunDir, p.Pool.Name)
		}
		output, err := p.Exec(ctx, &pod, program, workload.MetaPath(&pod, point, path))
		if err == nil && current(output) {
			continue
		}
		if behind = append(behind, fmt.Sprintf("pod %s on %s", pod.Name, pod.Spec.NodeName)); err != nil {
			behind[len(behind)-1] += fmt.Sprintf(" (%v)", err)
		}
		if err := p.nudge(ctx, &pod); err != nil {
			return nil, err
		}
	}
	if len(behind) > 0 {
		return p.Wait("%d mounts have not taken up the new layout, such as that of %s; if a node is gone for good, delete the Node", len(behind), behind[0])
	}
	return nil, nil
}

// nodeLost is false for a node that cannot be read, which is then waited for.
func (p *Pass) nodeLost(ctx context.Context, name string) bool {
	var node corev1.Node
	return p.Live.Get(ctx, client.ObjectKey{Name: name}, &node) == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && p.Now().Sub(c.LastTransitionTime.Time) > cancelPatience
	})
}

// nudge has a pod's Secret refreshed, at most every few seconds.
func (p *Pass) nudge(ctx context.Context, pod *corev1.Pod) error {
	before := pod.DeepCopy()
	if pod.Annotations == nil {
		pod.Annotations = map[string]string{}
	}
	pod.Annotations[nudgeAnnotation] = strconv.FormatInt(p.Now().Truncate(5*time.Second).Unix(), 10)
	return client.IgnoreNotFound(p.Live.Patch(ctx, pod, client.MergeFrom(before)))
}

func (p *Pass) holders(ctx context.Context) ([]corev1.Pod, error) {
	return p.pods(ctx, workload.HolderLabels(p.Pool.Name))
}

func (p *Pass) pods(ctx context.Context, labels map[string]string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := p.Live.List(ctx, &pods, client.InNamespace(p.Settings.Namespace), client.MatchingLabels(labels))
	return pods.Items, err
}
