//go:build bench && linux

// Package pool measures the CSI driver on real bricks, with no cluster. It needs root.
package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
	"github.com/stowage-dev/stowage/test/rootfs"
)

func TestMain(m *testing.M) {
	glustertest.MainIn(m, rootfs.Recipe{Name: "fio", Packages: append(slices.Clone(rootfs.Stowage.Packages), "fio")})
}

var must = expect.NoError

func replica3(t *testing.T, options map[string]string) *glustertest.Pool {
	return glustertest.NewPool(t, v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3, Bricks: make([]v1alpha1.Brick, 3), Options: options})
}

var writer = &csi.VolumeCapability{
	AccessMode: &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER},
	AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{}},
}

func request(name string, size int64) *csi.CreateVolumeRequest {
	return &csi.CreateVolumeRequest{Name: name, CapacityRange: &csi.CapacityRange{RequiredBytes: size}, VolumeCapabilities: []*csi.VolumeCapability{writer}}
}

type quiet struct{}

func (quiet) Lost(context.Context, volume.Holder) (bool, error)   { return false, nil }
func (quiet) Warn(context.Context, volume.Record, string, string) {}

// serve runs the controller service as the provisioner does, upkeep included, and returns a gRPC client and the mount.
func serve(t *testing.T, pool *glustertest.Pool) (csi.ControllerClient, string) {
	syscall.Umask(0)
	root, path := pool.Mount(t, volume.QuotaClientFlag), t.TempDir()+"/csi.sock"
	service := &controller.Service{Cluster: quiet{}, Interval: 5 * time.Second}
	service.Serve(t.Context(), pool.Object, root)
	glustertest.Eventually(t, "the pool to be read", func() bool { _, err := service.Choose(request("probe", 1)); return err == nil })
	socket, err := rpc.Listen(path)
	must(t, err)
	csi.RegisterControllerServer(socket, service)
	go func() { _ = socket.Run(t.Context()) }()
	connection, err := grpc.NewClient("unix://"+path, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return csi.NewControllerClient(connection), root
}

// timeEach returns the milliseconds of each of count calls.
func timeEach(t *testing.T, callers, count int, call func() error) []float64 {
	var group errgroup.Group
	group.SetLimit(callers)
	times := make([]float64, count)
	for i := range times {
		group.Go(func() error {
			started := time.Now()
			err := call()
			times[i] = time.Since(started).Seconds() * 1000
			return err
		})
	}
	must(t, group.Wait())
	return times
}

// creator returns what makes one more volume in a new pool, and that pool's mount.
func creator(t *testing.T) (create func() error, root string) {
	client, root := serve(t, replica3(t, nil))
	var volumes atomic.Int64
	return func() error {
		_, err := client.CreateVolume(t.Context(), request(fmt.Sprint("v", volumes.Add(1)), 1<<16))
		return err
	}, root
}

// inTurns returns the median milliseconds of 200 calls of each. They take turns, so that both meet the same machine.
func inTurns(t *testing.T, callers int, first, second func() error) (float64, float64) {
	const calls = 200
	turn := 5 * callers
	var times [2][]float64
	for range calls / turn {
		times[0] = append(times[0], timeEach(t, callers, turn, first)...)
		times[1] = append(times[1], timeEach(t, callers, turn, second)...)
	}
	return target.Median(times[0]), target.Median(times[1])
}

func TestCreateVolumeAgainstTheFloor(t *testing.T) {
	create, root := creator(t)
	must(t, os.Mkdir(root+"/floor", 0o700))
	var directories atomic.Int64
	bare := func() error {
		dir := fmt.Sprint(root, "/floor/", directories.Add(1))
		return errors.Join(os.Mkdir(dir, 0o700),
			unix.Setxattr(dir, volume.MarkAttribute, []byte("true"), 0), unix.Setxattr(dir, volume.LimitAttribute, []byte("65536"), 0))
	}
	for _, callers := range []int{1, 10} {
		ours, floor := inTurns(t, callers, create, bare)
		target.Show(fmt.Sprintf("CreateVolume, %d at once, ms", callers), ours)
		target.Report(t, "  times the floor", ours/floor, ours/floor <= 3, "at most 3")
	}
}

func TestCreateVolumeInAFullerPool(t *testing.T) {
	few, _ := creator(t)
	many, _ := creator(t)
	timeEach(t, 10, 100, few)
	timeEach(t, 10, 1900, many)
	early, late := inTurns(t, 1, few, many)
	target.Report(t, "2,000th volume over 200th", late/early, late/early <= 1.1, "1, within 10%")
}
