package doctor

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/kube"
)

// checkAgents goes by pods and unanswered requests. An agent writes only what has changed, so the age of its report says nothing.
func checkAgents(s *State, r *Result) {
	if r.blind(s.SettingsErr) || r.skipIf(s.Settings == nil, "Stowage is not installed") || r.blind(s.Nodes.Err, s.StorageNodes.Err, s.Pods.Err) {
		return
	}
	pods, reports := map[string]*corev1.Pod{}, map[string]*v1alpha1.StorageNode{}
	for _, pod := range s.podsOf("agent") {
		pods[pod.Spec.NodeName] = pod
	}
	for _, report := range s.reporting() {
		reports[report.Name] = report
	}
	for i := range s.Nodes.Items {
		if node := &s.Nodes.Items[i]; isLinux(node) {
			checkAgent(s, r, node, pods[node.Name], reports[node.Name])
		}
	}
}

func isLinux(node *corev1.Node) bool { return node.Labels[corev1.LabelOSStable] == "linux" }

func checkAgent(s *State, r *Result, node *corev1.Node, pod *corev1.Pod, report *v1alpha1.StorageNode) {
	kubectl := func(args ...string) []string { return append([]string{"kubectl", "-n", s.Settings.Namespace}, args...) }
	switch {
	case isOffline(node):
		r.found(Warning, "HostOffline", node.Name, "the Node is not ready, so what is known of its disks is stale").
			fix("Bring it back, or delete the Node if it is gone for good:", "kubectl", "describe", "node", node.Name)
	case pod == nil:
		r.found(Failure, "AgentMissing", node.Name, "it has no agent, so what is known of its disks is stale").
			fix("The DaemonSet's events say why:", kubectl("describe", "daemonset", "stowage-agent")...)
	case !kube.PodReady(pod):
		r.found(Failure, "AgentDown", node.Name, "its agent does not run (%s), so what is known of its disks is stale", cmp.Or(install.Blocker(pod), "not ready")).
			fix("Remove what holds the pod up:", kubectl("describe", "pod", pod.Name)...)
	case report == nil:
		r.found(Failure, "AgentSilent", node.Name, "its agent runs, but has published nothing").
			fix("Its log says why:", kubectl("logs", pod.Name)...)
	case report.Annotations[v1alpha1.RefreshAnnotation] != report.Status.RefreshToken:
		r.found(Warning, "AgentStale", node.Name, "its agent has not answered the last request for a fresh look, which takes seconds").
			fix("If that lasts, restart it; no I/O depends on it:", kubectl("delete", "pod", pod.Name)...)
	}
}
