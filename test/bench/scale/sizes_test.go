//go:build bench && linux

package scale

import (
	"strings"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// storedKiB is the most that etcd takes by default.
const storedKiB = 1536

// sizes weighs the objects that grow with the cluster, managed fields and all.
func (c *cluster) sizes() []figure {
	weigh := func(path string) float64 { return c.raw(path, kuberuntime.ContentTypeJSON) / kibibyte }
	const mostDisks = 1024
	largest, err := storageNode(c.hosts, mostDisks)
	c.must(err)
	for slot := osdsEach; slot < mostDisks; slot++ {
		makeOSD(largest, slot, slot)
	}
	c.must(rookpods.Create(c.Context(), c, largest))
	return []figure{
		{"CephCluster, KiB", weigh("/apis/ceph.rook.io/v1/namespaces/" + rookNamespace + "/cephclusters/ceph"), storedKiB, tenfold},
		{"  the largest that is stored", c.largestCluster(), 0, 0},
		{"DriveGroup, KiB", weigh(ourAPI + "drivegroups/bulk"), storedKiB, tenfold},
		{"CoreLayout, KiB", weigh(ourAPI + "corelayouts/all"), storedKiB, tenfold},
		{"StorageNode, KiB", weigh(ourAPI + "storagenodes/" + hostName(0)), storedKiB, 0},
		{"  with 1,024 OSDs", weigh(ourAPI + "storagenodes/" + largest.Name), storedKiB, 0},
	}
}

// largestCluster finds, in KiB, where the server begins to refuse a CephCluster.
func (c *cluster) largestCluster() float64 {
	stored, refused := rook.MaxClusterBytes/kibibyte, 2*storedKiB
	for refused-stored > 8 {
		try := (stored + refused) / 2
		cephCluster := rook.Cluster{Unstructured: rookpods.Cluster(appNamespace, "probe")}
		c.must(cephCluster.AddDevices(rook.Host{Hostname: "host"}, rook.Device{Name: strings.Repeat("x", try*kibibyte-cephCluster.Bytes())}))
		if err := c.Create(c.Context(), cephCluster.Unstructured); err == nil {
			stored = try
		} else if refused = try; !strings.Contains(err.Error(), "large") {
			c.Fatal(err)
		}
		c.must(client.IgnoreNotFound(c.Delete(c.Context(), cephCluster.Unstructured)))
	}
	return float64(stored)
}
