package rookstandin

import (
	"context"
	"maps"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
)

const (
	doNotReconcile = "ceph.rook.io/do-not-reconcile"
	// cephVersion is that of the lab's Ceph image, as Rook writes it.
	cephVersion = "18.2.7-0"
	keyringDir  = "/etc/ceph/keyring-store"
)

// A daemon is one Ceph process, and so one Deployment.
type daemon struct {
	kind, id string
	// labels are those that other kinds of daemon lack.
	labels map[string]string
	pod    corev1.PodSpec
}

func (d daemon) name() string { return "rook-ceph-" + d.kind + "-" + d.id }

func (c *cluster) selector(kind, id string) map[string]string {
	return map[string]string{"app": "rook-ceph-" + kind, "rook_cluster": c.namespace(), kind: id}
}

func (c *cluster) deployment(d daemon) *appsv1.Deployment {
	labels := map[string]string{
		"app.kubernetes.io/component":  "cephclusters.ceph.rook.io",
		"app.kubernetes.io/created-by": "rook-ceph-operator",
		"app.kubernetes.io/instance":   d.id,
		"app.kubernetes.io/managed-by": "rook-ceph-operator",
		"app.kubernetes.io/name":       "ceph-" + d.kind,
		"app.kubernetes.io/part-of":    c.object.GetName(),
		"ceph_daemon_id":               d.id,
		"ceph_daemon_type":             d.kind,
		"rook.io/operator-namespace":   c.namespace(),
	}
	maps.Copy(labels, c.selector(d.kind, d.id))
	maps.Copy(labels, d.labels)
	d.pod.AutomountServiceAccountToken, d.pod.Tolerations = new(false), c.tolerations(d.kind)
	return &appsv1.Deployment{ObjectMeta: c.meta(d.name(), c.versioned(labels)), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		Selector: &metav1.LabelSelector{MatchLabels: c.selector(d.kind, d.id)},
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: d.pod},
	}}
}

func (c *cluster) versioned(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	labels["rook-version"], labels["ceph-version"] = string(c.release), cephVersion
	return labels
}

func (c *cluster) deployments(ctx context.Context, kind string) (map[string]*appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := c.List(ctx, &list, client.MatchingLabels{"app": "rook-ceph-" + kind})
	byID := map[string]*appsv1.Deployment{}
	for i, item := range list.Items {
		byID[item.Labels["ceph_daemon_id"]] = &list.Items[i]
	}
	return byID, err
}

// restore undoes a scale-down, unless the Deployment is fenced.
func (c *cluster) restore(ctx context.Context, existing *appsv1.Deployment) error {
	deployment := existing.DeepCopy()
	_, err := kube.Update(ctx, c, deployment, func() error {
		if !fenced(deployment) {
			deployment.Labels, deployment.Spec.Replicas = c.versioned(deployment.Labels), new(int32(1))
		}
		return nil
	})
	return client.IgnoreNotFound(err)
}

// cephContainer returns a container of the cluster's image that runs ceph-KIND.
func (c *cluster) cephContainer(kind, id string, args ...string) corev1.Container {
	return corev1.Container{
		Name:    kind,
		Image:   c.Spec.CephVersion.Image,
		Command: []string{"ceph-" + kind},
		Args: append([]string{
			"--id=" + id, "--fsid=" + c.fsid, "--mon-host=$(ROOK_CEPH_MON_HOST)", "--setuser=ceph", "--setgroup=ceph",
			"--default-log-to-stderr=true", "--default-log-to-file=false", "--default-mon-cluster-log-to-file=false",
		}, args...),
		Env: []corev1.EnvVar{
			{Name: "CONTAINER_IMAGE", Value: c.Spec.CephVersion.Image},
			// Every daemon is process 1, so its default nonce would not tell it from its predecessor.
			{Name: "CEPH_USE_RANDOM_NONCE", Value: "true"},
			fromField("POD_NAME", "metadata.name"),
			fromField("POD_NAMESPACE", "metadata.namespace"),
			fromField("NODE_NAME", "spec.nodeName"),
			fromField("ROOK_POD_IP", "status.podIP"),
			monHostEnv,
		},
	}
}

var (
	monHostEnv  = fromSecret("ROOK_CEPH_MON_HOST", monHostSecret, "mon_host")
	adminKeyEnv = fromSecret("ROOK_CEPH_SECRET", identitySecret, "ceph-secret")
	privileged  = &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))}

	configOverride = corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: "rook-config-override"},
		Items:                []corev1.KeyToPath{{Key: "config", Path: "ceph.conf"}},
		Optional:             new(true),
	}}
)

func fromField(name, field string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}}}
}

func fromSecret(name, secret, key string) corev1.EnvVar {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: ref}}
}

func hostDir(elements ...string) corev1.VolumeSource {
	return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path.Join(elements...), Type: new(corev1.HostPathDirectoryOrCreate)}}
}

// mount adds a volume to a pod and to all its containers.
func mount(pod *corev1.PodSpec, name, at string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = append(containers[i].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at})
		}
	}
}

func mountConfig(pod *corev1.PodSpec, keyringSecret string) {
	mount(pod, "rook-config-override", "/etc/ceph", configOverride)
	mount(pod, "keyring", keyringDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: keyringSecret}})
}

// letter names the monitor or manager with that index.
func letter(index int) string {
	if index < 26 {
		return string(rune('a' + index))
	}
	return letter(index/26-1) + letter(index%26)
}
