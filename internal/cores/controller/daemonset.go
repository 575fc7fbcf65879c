package controller

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

// keepers runs a keeper on every node that has a layout.
func keepers(s settings.Settings) *appsv1.DaemonSet {
	labels := settings.Labels(keeper.Component)
	pod := corev1.PodSpec{
		// Through the host's first process it sees NRI's socket and the cgroups, and makes no folder to do so.
		HostPID:           true,
		PriorityClassName: "system-node-critical",
		Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: v1alpha1.CoreLayoutLabel, Operator: corev1.NodeSelectorOpExists},
			}}},
		}}},
		Containers: []corev1.Container{{
			Name:    "keeper",
			Image:   s.Image,
			Command: []string{settings.Binary, "keeper", "--node=$(NODE_NAME)", "--namespace=" + s.Namespace, "--kubelet-dir=" + s.KubeletDir},
			Env: []corev1.EnvVar{{Name: "NODE_NAME", ValueFrom: &corev1.EnvVarSource{
				FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "spec.nodeName"},
			}}},
			// The runtime waits for its answers, so it must not starve among busy neighbours.
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("40Mi"),
			}},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true)},
			// The default would leave a file in the host's /dev.
			TerminationMessagePath:   "/termination-log",
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
	for _, mount := range []corev1.VolumeMount{
		{Name: "dev", MountPath: "/dev"},
		// Without propagation it would hold on to other pods' volumes after they were unmounted.
		{Name: "kubelet", MountPath: s.KubeletDir, MountPropagation: new(corev1.MountPropagationHostToContainer)},
		{Name: "device-plugins", MountPath: keeper.PluginDir},
	} {
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, mount)
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: mount.MountPath, Type: new(corev1.HostPathDirectory)},
		}})
	}
	s.Shape(&pod, s.ServiceAccounts.Keeper)
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "stowage-" + keeper.Component, Labels: labels},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	}
}

// absentKeepers says, by node, why its keeper's pod is not ready.
func absentKeepers(pods []corev1.Pod) map[string]string {
	absent := map[string]string{}
	for _, pod := range pods {
		if kube.PodReady(&pod) {
			continue
		}
		why := "not ready"
		for _, c := range pod.Status.ContainerStatuses {
			if c.State.Waiting != nil {
				why = "in " + c.State.Waiting.Reason
			}
		}
		absent[pod.Spec.NodeName] = "pod " + pod.Name + " is " + why
	}
	return absent
}
