package install

import (
	"crypto/sha256"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/agent"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/internal/settings"
)

// settingsAnnotation rolls the pods when a setting changes, since the operator reads them only at its start.
const settingsAnnotation = "stowage.dev/settings"

func workloads(s settings.Settings, stored []byte) []client.Object {
	selector := func(component string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: settings.Labels(component)}
	}
	template := func(component, account string, pod corev1.PodSpec) corev1.PodTemplateSpec {
		pod.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
		s.Shape(&pod, account)
		return corev1.PodTemplateSpec{Spec: pod, ObjectMeta: metav1.ObjectMeta{
			Labels:      settings.Labels(component),
			Annotations: map[string]string{settingsAnnotation: fmt.Sprintf("%.8x", sha256.Sum256(stored))},
		}}
	}
	return []client.Object{
		&appsv1.Deployment{ObjectMeta: objectMeta(s.Namespace, operatorName, "operator"), Spec: appsv1.DeploymentSpec{
			Selector: selector("operator"),
			Template: template("operator", s.ServiceAccounts.Operator, operatorPod(s)),
		}},
		&appsv1.DaemonSet{ObjectMeta: objectMeta(s.Namespace, agentName, "agent"), Spec: appsv1.DaemonSetSpec{
			Selector: selector("agent"),
			Template: template("agent", s.ServiceAccounts.Agent, agentPod(s)),
			// No I/O depends on an agent, and one at a time would stop at the first dead node.
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{
				RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("50%"))},
			},
		}},
	}
}

func operatorPod(s settings.Settings) corev1.PodSpec {
	const nobody = 65532
	probe := func(path string, period int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(operator.HealthPort)}},
			PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: 6,
		}
	}
	return corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(nobody)),
			RunAsGroup:     new(int64(nobody)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name:           "operator",
			Image:          s.Image,
			Command:        []string{settings.Binary, "operator", "--namespace=" + s.Namespace},
			Ports:          settings.MetricsPorts(),
			Resources:      requests("20m", "64Mi"),
			LivenessProbe:  probe("/healthz", 10),
			ReadinessProbe: probe("/readyz", 2),
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				ReadOnlyRootFilesystem:   new(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}

// agentPod has what hardware.Local needs.
func agentPod(s settings.Settings) corev1.PodSpec {
	return corev1.PodSpec{
		HostPID:           true,
		PriorityClassName: "system-node-critical",
		Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Volumes:           []corev1.Volume{{Name: "dev", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev"}}}},
		Containers: []corev1.Container{{
			Name:    "agent",
			Image:   s.Image,
			Command: []string{settings.Binary, "agent"},
			Env: []corev1.EnvVar{{Name: agent.NodeVariable, ValueFrom: &corev1.EnvVarSource{
				FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "spec.nodeName"},
			}}},
			Resources:       requests("10m", "40Mi"),
			VolumeMounts:    []corev1.VolumeMount{{Name: "dev", MountPath: "/dev"}},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true)},
			// The default would leave a file in the host's /dev.
			TerminationMessagePath:   "/termination-log",
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}}
}
