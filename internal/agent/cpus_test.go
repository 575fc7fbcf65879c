package agent_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/fakehost"
)

func TestPublishesTheCPUsAndFollowsOverrides(t *testing.T) {
	m := fakehost.New(t)
	m.CPUs("", 1, 2)
	m.CPUs("proc/1/root/srv/made", 2, 3)
	m.AttachSATA("sda")
	start(t, "cpus", m)
	has := func(cores int, numa bool) func(*v1alpha1.StorageNode) bool {
		return func(node *v1alpha1.StorageNode) bool {
			return shows("sda[]")(node) && len(node.Status.Topology.Cores) == cores && (node.Status.Disks[0].NUMANode != nil) == numa
		}
	}
	node := await(t, "cpus", has(2, false))
	override := func(overrides v1alpha1.HardwareOverrides) {
		_, err := kube.Update(t.Context(), server.Client, node, func() error { node.Spec.Overrides = overrides; return nil })
		must(t, err)
	}
	override(v1alpha1.HardwareOverrides{Sysroot: "/srv/made", Disks: []v1alpha1.DiskOverride{{DiskID: "naa.5000sda", NUMANode: 1}}})
	await(t, "cpus", has(6, true))
	override(v1alpha1.HardwareOverrides{Sysroot: "/srv/absent"})
	if said := await(t, "cpus", has(0, false)).Status.Topology.Error; !strings.Contains(said, "/srv/absent") {
		t.Errorf("the error is %q", said)
	}
	override(v1alpha1.HardwareOverrides{})
	await(t, "cpus", has(2, false))
	m.File("sys/devices/system/cpu/online", "0,2\n")
	await(t, "cpus", has(1, false))
}
