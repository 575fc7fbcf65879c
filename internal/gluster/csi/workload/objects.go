// Package workload runs the CSI driver's pods for as long as there is a pool.
package workload

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// The components, each of which is also a container's name and a part of the role `csi`.
const (
	Provisioner = "provisioner"
	NodePlugin  = "node-plugin"
	MountHolder = "mount-holder"
)

// HealthPort serves /readyz in each component.
const HealthPort = 8081

const (
	// failoverSeconds is how long the provisioner stays on a lost node, whose images wait for it.
	failoverSeconds = 15
	// holderGraceSeconds is how long a deleted holder goes on serving the pods that need it.
	holderGraceSeconds = 3600
)

func driver() *storagev1.CSIDriver {
	return &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PoolDriver, Labels: settings.Labels("csi-driver")},
		Spec: storagev1.CSIDriverSpec{
			// Kubernetes detaches a volume from a silent node after six minutes, so the driver keeps track of images itself.
			AttachRequired: new(false),
			PodInfoOnMount: new(true),
			FSGroupPolicy:  new(storagev1.FileFSGroupPolicy),
		},
	}
}

func provisioner(s settings.Settings) *appsv1.Deployment {
	pod := podOf(s, Provisioner, "96Mi", "--namespace="+s.Namespace)
	pod.Containers[0].Ports = settings.MetricsPorts()
	pod.PriorityClassName = "system-cluster-critical"
	pod.ShareProcessNamespace = new(true) // for a process 1 that reaps the orphan that each mount leaves
	pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: volfile.Sysctls()}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(failoverSeconds)),
		})
	}
	// It has no emptyDir to mount the pools in, because the kubelet empties those.
	s.Shape(&pod, s.ServiceAccounts.Provisioner)
	meta, selector, template := parts(s, "stowage-"+Provisioner, settings.Labels(Provisioner), pod)
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
}

func nodePlugin(s settings.Settings) *appsv1.DaemonSet {
	pod := onEveryNode(podOf(s, NodePlugin, "40Mi", "--kubelet-dir="+s.KubeletDir, "--node=$(NODE)"))
	pod.Containers[0].Env = []corev1.EnvVar{{Name: "NODE", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "spec.nodeName"},
	}}}
	mountHostPath(&pod, "kubelet", s.KubeletDir, corev1.HostPathDirectory, corev1.MountPropagationBidirectional)
	s.Shape(&pod, s.ServiceAccounts.NodePlugin)
	meta, selector, template := parts(s, "stowage-"+NodePlugin, settings.Labels(NodePlugin), pod)
	return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
		Selector: selector, Template: template,
		// No I/O depends on a plugin, and one at a time would stop at the first dead node.
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("50%"))}},
	}}
}

// ImageAnnotation on a holder names the image that was asked for, which an admission webhook may have rewritten in the pod.
const ImageAnnotation = "stowage.dev/image"

// HolderLabels are on the pods that hold a pool's mounts.
func HolderLabels(pool string) map[string]string {
	labels := settings.Labels(MountHolder)
	labels[v1alpha1.PoolLabel] = pool
	return labels
}

const (
	metaLink     = "/run/gluster-meta"
	metaLinkFlag = "--meta-link=" + metaLink
)

// MetaPath is where a pod that has a pool mounted at point finds a file that Gluster shows below .meta.
// It goes by the pod, because a holder outlives upgrades.
func MetaPath(pod *corev1.Pod, point, file string) string {
	if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return slices.Contains(c.Command, metaLinkFlag) }) {
		return metaLink + strings.TrimPrefix(file, ".meta")
	}
	return point + "/" + file
}

// holder is a DaemonSet because a drain leaves those alone, and they return after a power cut with no operator.
func holder(s settings.Settings, pool *v1alpha1.StoragePool) *appsv1.DaemonSet {
	dirs := node.Dirs{Kubelet: s.KubeletDir}
	pod := onEveryNode(podOf(s, MountHolder, "64Mi", "--kubelet-dir="+s.KubeletDir, "--pool="+pool.Name))
	if pool.Spec.SingleVolume { // its pods get the root of the mount
		pod.Containers[0].Command = append(pod.Containers[0].Command, metaLinkFlag)
	}
	pod.HostPID = true // Gluster looks a caller's groups, and so its fsGroup, up by process id
	pod.SecurityContext = &corev1.PodSecurityContext{Sysctls: volfile.Sysctls()}
	pod.TerminationGracePeriodSeconds = new(int64(holderGraceSeconds))
	mountHostPath(&pod, "pool", dirs.Pool(pool.Name), corev1.HostPathDirectoryOrCreate, corev1.MountPropagationBidirectional)
	mountHostPath(&pod, "state", dirs.State(), corev1.HostPathDirectoryOrCreate, corev1.MountPropagationNone)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "client", VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: pool.ClientSecretName(), DefaultMode: new(int32(0o400))},
	}})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "client", MountPath: volfile.SecretDir, ReadOnly: true})
	s.Shape(&pod, s.ServiceAccounts.Task)
	meta, selector, template := parts(s, "pool-"+pool.Name+"-mount", HolderLabels(pool.Name), pod)
	template.Annotations = map[string]string{ImageAnnotation: s.Image}
	return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
		Selector: selector, Template: template,
		// A restart cuts off every pod that uses the pool on that node.
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
	}}
}

func podOf(s settings.Settings, component, memory string, args ...string) corev1.PodSpec {
	return corev1.PodSpec{
		NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
		EnableServiceLinks: new(false),
		Containers: []corev1.Container{{
			Name:    component,
			Image:   s.Image,
			Command: slices.Concat([]string{settings.Binary, "csi", component}, args),
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse(memory),
			}},
			// There is no liveness probe: a slow pool must not get its client killed.
			ReadinessProbe: &corev1.Probe{
				ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt32(HealthPort)}},
				PeriodSeconds: 5, TimeoutSeconds: 5,
			},
			SecurityContext:          &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}

// onEveryNode goes wherever a pod with a volume may. The priority also has it stop after those pods when a node shuts down.
func onEveryNode(pod corev1.PodSpec) corev1.PodSpec {
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod.PriorityClassName = "system-node-critical"
	return pod
}

func mountHostPath(pod *corev1.PodSpec, name, path string, kind corev1.HostPathType, propagation corev1.MountPropagationMode) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}}})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, MountPropagation: &propagation})
}

func parts(s settings.Settings, name string, labels map[string]string, pod corev1.PodSpec) (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: labels},
		&metav1.LabelSelector{MatchLabels: labels},
		corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod}
}
