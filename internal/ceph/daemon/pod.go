package daemon

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	nfsPort      = 2049
	versionLabel = "ceph-version"
)

var frontendPort = regexp.MustCompile(`\b(?:ssl_)?port=(\d+)`)

// FromPod describes the daemon in a pod. It reads only the fields that podFields keeps.
func FromPod(pod *corev1.Pod) Daemon {
	d := identify(pod.Labels, pod.Spec.NodeName, strings.TrimPrefix(pod.Name, pod.GenerateName))
	d.Pod, d.PodUID, d.IP = pod.Name, pod.UID, pod.Status.PodIP
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			d.Deployment = strings.TrimSuffix(owner.Name, "-"+hash)
		}
	}
	d.Created = metav1.MicroTime(pod.CreationTimestamp)
	d.LastDeployed, d.LastConfigured = d.Created, d.Created
	d.Version = Release(pod.Labels[versionLabel])
	d.leaving = pod.DeletionTimestamp != nil
	d.finished = pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	d.readSpec(&pod.Spec)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		d.Restarts += container.RestartCount
		if container.Name == mainContainer(&pod.Spec).Name {
			d.readContainer(&container)
		}
	}
	d.set(podState(pod))
	if d.Status == Running && (d.Type == TypeMon || d.Type == TypeOSD) && strings.HasSuffix(d.Deployment, "-maintenance") {
		// kubectl-rook-ceph runs a copy of the pod that only sleeps.
		d.set(Stopped, "in maintenance")
	}
	return d
}

// fromDeployment describes a daemon that has no pod.
func fromDeployment(deployment *appsv1.Deployment) Daemon {
	d := identify(deployment.Spec.Template.Labels, "", "")
	d.Deployment = deployment.Name
	d.Created = metav1.MicroTime(deployment.CreationTimestamp)
	d.Version = Release(deployment.Labels[versionLabel])
	d.readSpec(&deployment.Spec.Template.Spec)
	if replicas := deployment.Spec.Replicas; replicas != nil && *replicas == 0 {
		d.set(Stopped, "its Deployment is scaled to zero")
		return d
	}
	d.set(Starting, "its Deployment has no pod")
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			d.set(Error, explain(condition.Reason, condition.Message))
		}
	}
	return d
}

// mainContainer is the daemon's own. Rook puts it first, but a service mesh may put its proxy before it.
func mainContainer(pod *corev1.PodSpec) *corev1.Container {
	for i := range pod.Containers {
		if !strings.HasSuffix(pod.Containers[i].Name, "-proxy") {
			return &pod.Containers[i]
		}
	}
	return &corev1.Container{}
}

func (d *Daemon) readSpec(pod *corev1.PodSpec) {
	if d.Hostname = pod.NodeName; d.Hostname == "" {
		d.pinnedTo = pod.NodeSelector
	}
	container := mainContainer(pod)
	d.ImageName = container.Image
	d.MemoryRequest = container.Resources.Requests.Memory().Value()
	d.MemoryLimit = container.Resources.Limits.Memory().Value()
	d.Ports = ports(d.Type, container)
}

func (d *Daemon) readContainer(container *corev1.ContainerStatus) {
	_, d.ContainerID, _ = strings.Cut(container.ContainerID, "://")
	_, d.ImageID, _ = strings.Cut(container.ImageID, "sha256:")
	if strings.Contains(container.ImageID, "@") {
		d.ImageDigests = []string{strings.TrimPrefix(container.ImageID, "docker-pullable://")}
	}
	if running := container.State.Running; running != nil {
		d.Started = metav1.MicroTime(running.StartedAt)
	}
}

// ports are those that the daemon listens on in its pod. Rook declares none for rgw and nfs.
func ports(daemonType string, container *corev1.Container) []int {
	var found []int
	for _, port := range container.Ports {
		found = append(found, int(port.ContainerPort))
	}
	if daemonType == TypeNFS && len(found) == 0 {
		found = append(found, nfsPort)
	}
	for _, arg := range container.Args {
		if !strings.HasPrefix(arg, "--rgw-frontends=") {
			continue
		}
		for _, match := range frontendPort.FindAllStringSubmatch(arg, -1) {
			if port, err := strconv.Atoi(match[1]); err == nil {
				found = append(found, port)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Release turns Rook's 18.2.7-0 into Ceph's 18.2.7. Any other build number stays.
func Release(version string) string { return strings.TrimSuffix(version, "-0") }
