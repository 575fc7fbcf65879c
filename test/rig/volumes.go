//go:build linux

package rig

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/lab"
)

// DataPath is where a pod made by NewPod has its volume, as a directory or as a device.
const DataPath = "/data"

// NewClaim describes a claim in the default namespace that many nodes may write.
func NewClaim(name, class, size string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class,
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
		},
	}
}

// NewImageClass describes a class for file-system images in a pool.
func NewImageClass(pool string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: pool + "-images"}, Provisioner: v1alpha1.PoolDriver, AllowVolumeExpansion: new(true),
		Parameters: map[string]string{"pool": pool, "volumeKind": "Image"}, MountOptions: []string{"noatime"},
	}
}

// NewPod describes a pod that has a claim and a shell, and does nothing.
func NewPod(name, node string, claim *corev1.PersistentVolumeClaim) *corev1.Pod {
	container := corev1.Container{Name: "user", Image: lab.StowageImageName, Command: []string{"sleep", "infinity"}}
	if mode := claim.Spec.VolumeMode; mode != nil && *mode == corev1.PersistentVolumeBlock {
		container.VolumeDevices = []corev1.VolumeDevice{{Name: "data", DevicePath: DataPath}}
	} else {
		container.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: DataPath}}
	}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: name},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: node}, TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{container}, Volumes: []corev1.Volume{{Name: "data", VolumeSource: source}},
		},
	}
}

// CreateClaim makes a claim, and waits until it is bound.
func (r *Rig) CreateClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := r.Client.Create(ctx, claim); err != nil {
		return err
	}
	return Wait(ctx, "claim "+claim.Name, func(ctx context.Context) error {
		err := r.Client.Get(ctx, client.ObjectKeyFromObject(claim), claim)
		if err == nil && claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("it is %s", claim.Status.Phase)
		}
		return err
	})
}

// StartPods makes pods, and waits until they run.
func (r *Rig) StartPods(ctx context.Context, pods ...*corev1.Pod) error {
	for _, pod := range pods {
		if err := r.Client.Create(ctx, pod); err != nil {
			return err
		}
	}
	return Wait(ctx, "pods to run", func(ctx context.Context) error {
		for _, pod := range pods {
			if err := r.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
				return err
			}
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
			}
		}
		return nil
	})
}

// Shell runs a fixed script in a pod, with any further arguments as $1 and on.
func (r *Rig) Shell(ctx context.Context, pod *corev1.Pod, script string, args ...string) (string, error) {
	line := []string{"exec", "--namespace", pod.Namespace, pod.Name, "--"}
	return Output(r.Kubectl(ctx, append(line, bash(script, args...)...)...))
}
