// Package rookpods puts on an API server with no nodes and no controllers what a Rook cluster would have there.
package rookpods

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The image of every pod, and the version that Rook found in it.
const (
	Image   = "example.test/ceph:v19"
	Version = "19.2.3-0"
)

const templateHash = "6d5f7c9b8"

// Pod returns the healthy pod of a Deployment rook-ceph-APP-ID.
func Pod(namespace, app, id, node string, labels map[string]string) *corev1.Pod {
	replicaSet := "rook-ceph-" + app + "-" + id + "-" + templateHash
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: replicaSet + "-x7k2p", GenerateName: replicaSet + "-",
			Labels:          map[string]string{"app": "rook-ceph-" + app, "rook_cluster": namespace, "ceph_daemon_id": id, "pod-template-hash": templateHash},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: replicaSet, UID: "replica-set", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: app, Image: Image}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: "192.0.2.1",
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{containerStatus(app)},
		},
	}
	pod.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-50 * time.Hour))}
	maps.Copy(pod.Labels, labels)
	return pod
}

func containerStatus(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: name, Ready: true, Image: Image,
		ImageID:     "example.test/ceph@sha256:" + strings.Repeat("1a", 32),
		ContainerID: "containerd://" + strings.Repeat("2b", 32),
	}
}

// Deployment returns the Deployment of a pod that Pod made.
func Deployment(pod *corev1.Pod) *appsv1.Deployment {
	labels := maps.Clone(pod.Labels)
	delete(labels, "pod-template-hash")
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: strings.TrimSuffix(pod.GenerateName, "-"+templateHash+"-"), Labels: maps.Clone(labels)},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": labels["app"], "rook_cluster": pod.Namespace, "ceph_daemon_id": labels["ceph_daemon_id"]}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: *pod.Spec.DeepCopy()},
		},
	}
	deployment.Labels["ceph-version"] = Version
	deployment.Spec.Template.Spec.NodeName = ""
	return deployment
}

// Node returns a ready Node whose hostname label is its name.
func Node(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.10"}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// BusyNode is Node with the 50 images that a kubelet reports at most, which are most of a Node's bulk.
func BusyNode(name string) *corev1.Node {
	node := Node(name)
	for i := range 50 {
		image := fmt.Sprintf("example.test/team/image-%d", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{image + ":v1", fmt.Sprintf("%s@sha256:%064x", image, i)}})
	}
	return node
}

// Create stores an object and then its status, where its kind has one.
func Create(ctx context.Context, c client.Client, object client.Object) error {
	withStatus := object.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, object); err != nil {
		return fmt.Errorf("create %s: %w", object.GetName(), err)
	}
	withStatus.SetName(object.GetName())
	withStatus.SetResourceVersion(object.GetResourceVersion())
	if err := c.Status().Update(ctx, withStatus); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("set the status of %s: %w", object.GetName(), err)
	}
	return nil
}
