package pool

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/settings"
)

const maxOutdatedMounts = 64

// Outdated tells whether a member's pod, if it has one, differs from the one that it would get now.
func Outdated(pool *v1alpha1.StoragePool, installed settings.Settings, m Member, pod *corev1.Pod) bool {
	want, err := objects{pool, installed}.statefulSet(m)
	return err == nil && pod != nil && pod.Annotations[templateAnnotation] != want.Spec.Template.Annotations[templateAnnotation]
}

// OutdatedMount tells whether a mount holder runs another image than the installed one.
func OutdatedMount(installed settings.Settings, holder *corev1.Pod) bool {
	return holder.Annotations[workload.ImageAnnotation] != installed.Image
}

func (p *pass) findOutdatedMounts(ctx context.Context) error {
	var holders corev1.PodList
	if err := p.Live.List(ctx, &holders, client.InNamespace(p.Settings.Namespace), client.MatchingLabels(workload.HolderLabels(p.pool.Name))); err != nil {
		return err
	}
	var nodes []string
	for _, holder := range holders.Items {
		if holder.Spec.NodeName != "" && OutdatedMount(p.Settings, &holder) {
			nodes = append(nodes, holder.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	p.pool.Status.OutdatedMounts = nodes[:min(len(nodes), maxOutdatedMounts)]
	return nil
}
