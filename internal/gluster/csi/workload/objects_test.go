package workload

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
)

func TestTheHolderOfAWholePoolHidesItsMetaDirectory(t *testing.T) {
	for single, want := range map[bool]string{false: "/point/.meta/graphs", true: "/run/gluster-meta/graphs"} {
		pool := &v1alpha1.StoragePool{Spec: v1alpha1.StoragePoolSpec{SingleVolume: single}}
		pod := &corev1.Pod{Spec: holder(settings.Default(), pool).Spec.Template.Spec}
		if got := MetaPath(pod, "/point", ".meta/graphs"); got != want {
			t.Errorf("with singleVolume %t, the operator looks at %s", single, got)
		}
	}
}
