package operator

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// cacheOptions limits what the operator watches to its own workloads and Rook's OSDs.
func cacheOptions(namespace string) cache.Options {
	oursAndRooks := func(app string) cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{
			namespace:           {LabelSelector: labels.Everything()},
			cache.AllNamespaces: {LabelSelector: labels.SelectorFromSet(labels.Set{"app": app}), Transform: trimWorkload},
		}}
	}
	return cache.Options{
		SyncPeriod:       new(reconcile.Resync),
		NewInformer:      kube.NewPagingInformer,
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}:       {Transform: kube.TrimNode},
			&appsv1.DaemonSet{}:  {Namespaces: map[string]cache.Config{namespace: {}}},
			&appsv1.Deployment{}: oursAndRooks(rook.OSDApp),
			&batchv1.Job{}:       oursAndRooks(rook.PrepareApp),
			&corev1.Pod{}:        {Namespaces: map[string]cache.Config{namespace: {LabelSelector: pool.BrickLabels().AsSelector()}}},
		},
	}
}

// trimWorkload drops most of an OSD's Deployment or a prepare Job, of which there are thousands.
func trimWorkload(object any) (any, error) {
	switch workload := object.(type) {
	case *appsv1.Deployment:
		workload.ManagedFields, workload.Spec.Selector = nil, nil
		delete(workload.Annotations, rookCopyAnnotation)
		trimPod(&workload.Spec.Template)
	case *batchv1.Job:
		workload.ManagedFields = nil
		trimPod(&workload.Spec.Template)
	}
	return object, nil
}

// rookCopyAnnotation is where Rook keeps a copy of the whole Deployment.
const rookCopyAnnotation = "banzaicloud.com/last-applied"

// trimPod keeps the pod's host, and the variables that say which OSD or disks it is for.
func trimPod(pod *corev1.PodTemplateSpec) {
	var kept corev1.Container
	for i := range pod.Spec.Containers {
		for _, variable := range pod.Spec.Containers[i].Env {
			if variable.Name == rook.OSDUUIDVariable || variable.Name == rook.DevicesVariable {
				kept.Env = append(kept.Env, variable)
			}
		}
	}
	*pod = corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Containers: []corev1.Container{kept}}}
}
