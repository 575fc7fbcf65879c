//go:build bench && linux

package scale

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
)

// provisioner starts with one more volume in 25 released. Their handles name nothing in a pool, so only Kubernetes' side is measured.
func (c *cluster) provisioner() []figure {
	const label = "released"
	for i := range c.hosts * volumesEach / 25 {
		pv, _ := boundVolume(c.hosts*volumesEach + i)
		pv.Labels[label], pv.Spec.CSI.VolumeHandle = "true", pv.Name
		c.must(c.Create(c.Context(), pv))
		pv.Status.Phase, pv.Finalizers = corev1.VolumeReleased, pv.Finalizers[:1] // no controller would take away Kubernetes' own
		c.must(c.Update(c.Context(), pv.DeepCopy()))
		pv.ResourceVersion = ""
		c.must(c.Status().Update(c.Context(), pv))
	}
	p := c.start("csi", workload.Provisioner)
	defer p.stop()
	c.await("the released volumes to go", func() bool {
		var left corev1.PersistentVolumeList
		c.must(c.List(c.Context(), &left, client.HasLabels{label}))
		return len(left.Items) == 0
	})
	p.awaitRest()
	return []figure{
		{"provisioner, CPU s", p.cpu().Seconds(), 0, tenfold},
		{"provisioner, lists of all volumes", p.take().count(`^GET .*/persistentvolumes$`), 0, 0},
		{"provisioner, peak MiB", p.peakMiB(), 200, tenfold},
	}
}
