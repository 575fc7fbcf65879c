package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Progress says how far the pods have come, and what holds one up. The
// installation is ready when all run the present settings and every agent has published its disks.
func Progress(ctx context.Context, c client.Reader, namespace string) (status string, ready bool, err error) {
	var operator appsv1.Deployment
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: operatorName}, &operator); err != nil {
		return "", false, err
	}
	var agents appsv1.DaemonSet
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: agentName}, &agents); err != nil {
		return "", false, err
	}
	var nodes v1alpha1.StorageNodeList
	if err := c.List(ctx, &nodes); err != nil {
		return "", false, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
		return "", false, err
	}

	o, a := operator.Status, agents.Status
	operatorReady := o.ObservedGeneration >= operator.Generation && o.AvailableReplicas > 0 && o.UpdatedReplicas == o.Replicas
	var working int32
	var blockers []string
	for _, pod := range pods.Items {
		isAgent := isOf(&pod, "agent")
		if pod.DeletionTimestamp != nil || !isAgent && !isOf(&pod, "operator") {
			continue
		}
		current := pod.Annotations[settingsAnnotation] == agents.Spec.Template.Annotations[settingsAnnotation]
		if reason := Blocker(&pod); reason != "" {
			blockers = append(blockers, fmt.Sprintf("pod %s: %s", pod.Name, reason))
		} else if isAgent && current && kube.PodReady(&pod) && published(nodes.Items, pod.Spec.NodeName) {
			working++
		}
	}
	status = "operator starting"
	if operatorReady {
		status = "operator ready"
	}
	status += fmt.Sprintf(", %d of %d agents ready", working, a.DesiredNumberScheduled)
	if len(blockers) > 0 {
		status += "; " + blockers[0]
	}
	rolled := a.ObservedGeneration >= agents.Generation && a.UpdatedNumberScheduled >= a.DesiredNumberScheduled
	return status, operatorReady && rolled && working >= a.DesiredNumberScheduled, nil
}

func isOf(pod *corev1.Pod, component string) bool {
	for key, value := range settings.Labels(component) {
		if pod.Labels[key] != value {
			return false
		}
	}
	return true
}

func published(nodes []v1alpha1.StorageNode, name string) bool {
	return slices.ContainsFunc(nodes, func(n v1alpha1.StorageNode) bool { return n.Name == name && n.Status.ObservedAt != nil })
}

// Blocker is why a pod does not start, where that is more than a matter of time.
func Blocker(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" {
			return strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	return ""
}
