//go:build bench

package bench

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/rookpods"
)

const (
	hosts       = 100
	osdsPerHost = 20
	osds        = hosts * osdsPerHost
	group       = "bulk"
)

// load stores all that ps and ls read: besides the pods, their Deployments, the Nodes, and a drive group that has claimed every disk.
func load(t *testing.T, server *apiserver.Server, namespace string) {
	t.Helper()
	creates, ctx := errgroup.WithContext(t.Context())
	creates.SetLimit(8)
	create := func(object client.Object) {
		creates.Go(func() error { return rookpods.Create(ctx, server.Client, object) })
	}
	create(rookpods.Cluster(namespace, "ceph"))
	var made []v1alpha1.DriveGroupHost
	for host := range hosts {
		name := fmt.Sprintf("host%03d", host)
		create(rookpods.BusyNode(name))
		disks := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		made = append(made, v1alpha1.DriveGroupHost{Name: name})
		for id := host * osdsPerHost; id < (host+1)*osdsPerHost; id++ {
			rookpods.AddOSDDisk(disks, id, group)
			made[host].OSDs = append(made[host].OSDs, int32(id))
			pod := rookpods.OSD(namespace, id, name)
			deployment := rookpods.Deployment(pod)
			creates.Go(func() error { return server.Client.Create(ctx, deployment) })
			create(pod)
		}
		create(disks)
	}
	create(rookpods.DriveGroup(namespace, group, made...))
	if err := creates.Wait(); err != nil {
		t.Fatal(err)
	}
}
