package pool

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// templateAnnotation is a digest of the pod that was wanted, on a StatefulSet's template and so on its pod.
const templateAnnotation = "stowage.dev/template"

// statefulSet runs one member. A running pod is never replaced because the template changed.
func (o objects) statefulSet(m Member) (*appsv1.StatefulSet, error) {
	pod := o.pod(m)
	text, err := json.Marshal(pod)
	replicas := int32(1)
	if m.Status.Stopped {
		replicas = 0
	}
	return &appsv1.StatefulSet{ObjectMeta: o.meta(m.Name), Spec: appsv1.StatefulSetSpec{
		Replicas:       &replicas,
		Selector:       &metav1.LabelSelector{MatchLabels: o.pods(labels.Set{brickLabel: m.ID()})},
		ServiceName:    m.Name,
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      o.pods(labels.Set{brickLabel: m.ID(), setLabel: m.group(&o.pool.Spec)}),
				Annotations: map[string]string{templateAnnotation: fmt.Sprintf("%.8x", sha256.Sum256(text))},
			},
			Spec: pod,
		},
	}}, err
}

func (o objects) pod(m Member) corev1.PodSpec {
	pod := corev1.PodSpec{
		Affinity:    o.affinity(m),
		Tolerations: slices.Clone(o.pool.Spec.Tolerations),
		// A brick is neither evicted for room nor, at a shutdown, stopped before its users.
		PriorityClassName:  "system-node-critical",
		SecurityContext:    &corev1.PodSecurityContext{Sysctls: volfile.Sysctls()},
		EnableServiceLinks: new(false),
		Containers: []corev1.Container{{
			Name: "brick", Image: o.installed.Image, Command: []string{settings.Binary, "brick"},
			Ports:     []corev1.ContainerPort{{Name: "gluster", ContainerPort: brick.Port}, {Name: "control", ContainerPort: brick.ControlPort}},
			Resources: o.pool.Spec.Resources,
			// Gluster keeps its records in trusted attributes, and makes device files for its users.
			SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			ReadinessProbe: &corev1.Probe{
				ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: brick.ReadyPath, Port: intstr.FromString("control")}},
				PeriodSeconds: 5, TimeoutSeconds: 5,
			},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
	mount := func(at corev1.VolumeMount, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: at.Name, VolumeSource: source})
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, at)
	}
	mount(corev1.VolumeMount{Name: "pool", MountPath: volfile.SecretDir, ReadOnly: true},
		corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: m.Name, DefaultMode: new(int32(0o400))}})
	storage := corev1.VolumeMount{Name: "storage", MountPath: brick.StorageDir}
	switch {
	case m.Spec.PVC != "":
		mount(storage, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.Spec.PVC}})
	case m.Spec.Path != "":
		// A disk that the host mounts there late then reaches the waiting brick.
		storage.MountPropagation = new(corev1.MountPropagationHostToContainer)
		mount(storage, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: m.Spec.Path, Type: new(corev1.HostPathDirectoryOrCreate)}})
	default:
		pod.HostPID = true // to see whether the host has the disk mounted
		mount(corev1.VolumeMount{Name: "dev", MountPath: "/dev"}, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev"}})
	}
	if m.Spec.Node != "" {
		// It can run nowhere else, so it waits for its node to come back.
		for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
		}
	}
	o.installed.Shape(&pod, o.installed.ServiceAccounts.Task)
	return pod
}

// affinity pins a member to its node. It keeps a brick on a claim from the nodes of its set's other members.
func (o objects) affinity(m Member) *corev1.Affinity {
	spec := &o.pool.Spec
	onNodes := func(requirements ...corev1.NodeSelectorRequirement) *corev1.NodeAffinity {
		return &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: requirements}},
		}}
	}
	named := func(operator corev1.NodeSelectorOperator, node string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: operator, Values: []string{node}}
	}
	if m.Spec.Node != "" {
		return &corev1.Affinity{NodeAffinity: onNodes(named(corev1.NodeSelectorOpIn, m.Spec.Node))}
	}
	if spec.AllowSharedNodes {
		return nil
	}
	affinity := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: o.pods(labels.Set{setLabel: m.group(spec)})},
			TopologyKey:   corev1.LabelHostname,
		}},
	}}
	var taken []corev1.NodeSelectorRequirement
	for _, other := range Members(o.pool) {
		if other.Spec.Node != "" && (other.Index == volfile.Tiebreaker || other.group(spec) == m.group(spec)) {
			taken = append(taken, named(corev1.NodeSelectorOpNotIn, other.Spec.Node))
		}
	}
	if len(taken) > 0 {
		affinity.NodeAffinity = onNodes(taken...)
	}
	return affinity
}
