package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/printable"
)

// Volumes returns the PersistentVolumes of each pool, whatever their class, by the pool's name.
func Volumes(ctx context.Context, c client.Reader) (map[string][]corev1.PersistentVolume, error) {
	byPool := map[string][]corev1.PersistentVolume{}
	err := kube.EachPage(ctx, c, func(page *corev1.PersistentVolumeList) {
		for _, volume := range page.Items {
			if source := volume.Spec.CSI; source != nil && source.Driver == v1alpha1.PoolDriver {
				// Mounts go by the handle, whatever the attributes of a volume made by hand say.
				name, _, _ := strings.Cut(source.VolumeHandle, "/")
				volume.ManagedFields = nil
				byPool[name] = append(byPool[name], volume)
			}
		}
	})
	return byPool, err
}

// NameVolumes names the first few volumes, with their claims.
func NameVolumes(volumes []corev1.PersistentVolume) string {
	const shown = 5
	var names []string
	for _, volume := range volumes[:min(len(volumes), shown)] {
		name := volume.Name
		if ref := volume.Spec.ClaimRef; ref != nil {
			name += fmt.Sprintf(" (claim %s/%s)", ref.Namespace, ref.Name)
		}
		names = append(names, name)
	}
	return printable.FewOf(names, len(volumes))
}

// PodsUsing lists the pods that have, or are about to have, one of these volumes mounted.
func PodsUsing(ctx context.Context, c client.Reader, volumes []corev1.PersistentVolume) ([]corev1.Pod, error) {
	claims := map[string][]string{}
	for _, volume := range volumes {
		if ref := volume.Spec.ClaimRef; ref != nil {
			claims[ref.Namespace] = append(claims[ref.Namespace], ref.Name)
		}
	}
	var users []corev1.Pod
	for _, namespace := range slices.Sorted(maps.Keys(claims)) {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		users = append(users, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !uses(&pod, claims[namespace]) })...)
	}
	return users, nil
}

func uses(pod *corev1.Pod, claims []string) bool {
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return pod.Spec.NodeName != "" && !ended && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && slices.Contains(claims, v.PersistentVolumeClaim.ClaimName) ||
			v.Ephemeral != nil && slices.Contains(claims, pod.Name+"-"+v.Name)
	})
}
