package client

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	component    = "ceph-client"
	clusterLabel = "stowage.dev/cluster-namespace"
	// specAnnotation holds a hash of what we asked for, which the server's defaults would otherwise hide.
	specAnnotation = "stowage.dev/spec-hash"
	nobody         = 65534
	// failoverSeconds is how long the pod stays on a lost node: a dead host is when it is needed most.
	failoverSeconds = 15
)

func deploymentName(clusterNamespace string) string { return component + "-" + clusterNamespace }

func podLabels(clusterNamespace string) map[string]string {
	labels := settings.Labels(component)
	labels[clusterLabel] = clusterNamespace
	return labels
}

// deployment keeps one idle pod of the cluster's own image, so that a command costs an exec and not a Job.
func deployment(installed settings.Settings, clusterNamespace, image string, tolerations []corev1.Toleration) (*appsv1.Deployment, error) {
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerations = append(tolerations, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(failoverSeconds)),
		})
	}
	pod := corev1.PodSpec{
		Tolerations:                   tolerations,
		TerminationGracePeriodSeconds: new(int64(1)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: component, Image: image, Command: []string{"sleep", "infinity"},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
			}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
	installed.Shape(&pod, installed.ServiceAccounts.Task)
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	labels := podLabels(clusterNamespace)
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: installed.Namespace, Name: deploymentName(clusterNamespace), Labels: labels,
			Annotations: map[string]string{specAnnotation: fmt.Sprintf("%x", sha256.Sum256(text))},
		},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	}, nil
}
