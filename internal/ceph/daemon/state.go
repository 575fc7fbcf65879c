package daemon

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// podState says how a daemon is. The phase alone would not: a crash loop is Running.
func podState(pod *corev1.Pod) (Status, string) {
	status := &pod.Status
	switch {
	case pod.DeletionTimestamp != nil:
		return Stopped, "terminating"
	case status.Phase == corev1.PodFailed:
		return Error, explain(cmp.Or(status.Reason, "Failed"), status.Message)
	case status.Phase == corev1.PodSucceeded:
		return Stopped, "the pod has ended"
	case status.Phase == corev1.PodUnknown:
		return Unknown, explain(cmp.Or(status.Reason, "Unknown"), status.Message)
	case pod.Spec.NodeName == "":
		return unscheduled(pod)
	}
	if reason := failure(pod); reason != "" {
		return Error, reason
	}
	if reason := progress(pod); reason != "" {
		return Starting, reason
	}
	if ready := condition(pod, corev1.PodReady); ready.Status == corev1.ConditionFalse {
		// The node controller does this to the pods of a silent node, and leaves their containers as they were.
		return Unknown, "the pod is marked not ready; its node may be down"
	}
	return Running, ""
}

func unscheduled(pod *corev1.Pod) (Status, string) {
	scheduled := condition(pod, corev1.PodScheduled)
	if scheduled.Reason == corev1.PodReasonUnschedulable {
		return Error, explain(scheduled.Reason, scheduled.Message)
	}
	return Starting, explain("Pending", cmp.Or(scheduled.Message, "not scheduled yet"))
}

// failure describes the first container that fails: init containers, then the daemon, then its sidecars.
func failure(pod *corev1.Pod) string {
	for _, container := range pod.Status.InitContainerStatuses {
		if ended := container.State.Terminated; ended != nil && ended.ExitCode == 0 {
			continue
		}
		if reason := containerFailure("init container "+container.Name, &container); reason != "" {
			return reason
		}
	}
	var first string
	for _, container := range pod.Status.ContainerStatuses {
		reason := containerFailure(container.Name, &container)
		if reason != "" && (first == "" || container.Name == mainContainer(&pod.Spec).Name) {
			first = reason
		}
	}
	return first
}

func containerFailure(name string, container *corev1.ContainerStatus) string {
	waiting, last := container.State.Waiting, container.LastTerminationState.Terminated
	switch {
	case container.State.Terminated != nil:
		return name + " " + exit(container.State.Terminated)
	case waiting == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		return ""
	case waiting.Reason == "CrashLoopBackOff" && last != nil:
		return explain(waiting.Reason, name+" "+exit(last))
	default:
		return explain(waiting.Reason+" in "+name, waiting.Message)
	}
}

func exit(ended *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d", ended.ExitCode)
	if !slices.Contains([]string{"", "Error", "Completed"}, ended.Reason) {
		text += " (" + ended.Reason + ")"
	}
	return text
}

// progress says what a pod with no failure still waits for, if anything.
func progress(pod *corev1.Pod) string {
	for _, container := range pod.Status.InitContainerStatuses {
		if container.State.Running != nil && !container.Ready {
			return "init container " + container.Name + " is running"
		}
	}
	if len(pod.Status.ContainerStatuses) == 0 {
		return "Pending: its node has not started it yet"
	}
	for _, container := range pod.Status.ContainerStatuses {
		switch last := container.LastTerminationState.Terminated; {
		case container.State.Waiting != nil:
			return explain(cmp.Or(container.State.Waiting.Reason, "Pending"), container.State.Waiting.Message)
		case !container.Ready && last != nil:
			return container.Name + " is not ready; its last run " + exit(last)
		case !container.Ready:
			return container.Name + " is not ready"
		}
	}
	return ""
}

func condition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, found := range pod.Status.Conditions {
		if found.Type == name {
			return found
		}
	}
	return corev1.PodCondition{}
}

func explain(reason, message string) string {
	if message == "" {
		return reason
	}
	return reason + ": " + message
}
