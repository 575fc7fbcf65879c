package rookpods

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Cluster returns a healthy CephCluster with one monitor and one manager.
func Cluster(namespace, name string) *unstructured.Unstructured {
	cluster := rook.KindCluster.New(namespace, name)
	cluster.Object["spec"] = map[string]any{
		"cephVersion": map[string]any{"image": Image}, "dataDirHostPath": "/var/lib/rook",
		"mon": map[string]any{"count": int64(1)}, "mgr": map[string]any{"count": int64(1)},
	}
	cluster.Object["status"] = map[string]any{
		"phase":   "Ready",
		"version": map[string]any{"image": Image, "version": Version},
		"ceph": map[string]any{
			"health":   "HEALTH_OK",
			"capacity": map[string]any{"bytesTotal": int64(4 << 40), "bytesUsed": int64(1 << 40), "bytesAvailable": int64(3 << 40)},
		},
	}
	return cluster
}

// OSDUUID is the identity of the OSD that OSD makes for an id.
func OSDUUID(id int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", id) }

// OSD returns an OSD's pod with the bulk of Rook's: as many labels, variables, mounts and init containers, and scripts as long.
func OSD(namespace string, id int, node string) *corev1.Pod {
	labels := map[string]string{"ceph-osd-id": strconv.Itoa(id), "ceph_daemon_type": "osd", "topology-location-host": node}
	for i := range 14 {
		labels[fmt.Sprintf("example.test/label-%d", i)] = "rook-ceph-operator"
	}
	pod := Pod(namespace, "osd", strconv.Itoa(id), node, labels)
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	var mounts []corev1.VolumeMount
	var mounted []corev1.VolumeMountStatus
	for i := range 11 {
		name, path := fmt.Sprintf("rook-ceph-volume-%d", i), fmt.Sprintf("/var/lib/rook/rook-ceph/volume-%d", i)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path})
		mounted = append(mounted, corev1.VolumeMountStatus{Name: name, MountPath: path})
	}
	osd := &pod.Spec.Containers[0]
	osd.Env = append(variables(31), corev1.EnvVar{Name: "ROOK_OSD_UUID", Value: OSDUUID(id)})
	osd.VolumeMounts, pod.Status.ContainerStatuses[0].VolumeMounts = mounts[:9], mounted[:9]
	osd.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: script(800)}}}
	osd.StartupProbe = osd.LivenessProbe
	for i := range 17 {
		osd.Args = append(osd.Args, fmt.Sprintf("--default-option-%d=true", i))
	}
	for i, scriptBytes := range []int{4500, 0, 1200, 0} {
		name := fmt.Sprintf("prepare-step-%d", i)
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{
			Name: name, Image: Image, Command: script(scriptBytes), Env: variables(3), VolumeMounts: mounts[:6],
			SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		})
		status := containerStatus(name)
		status.VolumeMounts = mounted[:6]
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", ContainerID: status.ContainerID}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue})
	}
	return pod
}

func variables(count int) []corev1.EnvVar {
	all := make([]corev1.EnvVar, count)
	for i := range all {
		all[i].Name = fmt.Sprintf("ROOK_SETTING_%d", i)
		if i%3 == 0 {
			all[i].ValueFrom = &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}
		} else {
			all[i].Value = "/etc/rook/config/value"
		}
	}
	return all
}

func script(bytes int) []string {
	var text strings.Builder
	for line := 0; text.Len() < bytes; line++ {
		fmt.Fprintf(&text, "echo 'step %d of the work: %x'\n", line, line*line*2654435761)
	}
	return []string{"/bin/bash", "-c", text.String()}
}
