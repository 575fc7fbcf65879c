//go:build e2e && linux

package csi_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// fill writes files of 1 MiB until the quota stops it, and returns how many fitted. A test that
// calls it must run alone: a program that another one starts closes the file, and may take its error.
func fill(t *testing.T, dir string, most int, between func()) (files int) {
	t.Helper()
	for ; files < most; files++ {
		_, err := write(fmt.Sprint(dir, "/", time.Now().UnixNano()), mib)
		if errors.Is(err, syscall.EDQUOT) {
			break
		}
		must(t, err)
		between()
	}
	return files
}

func TestTheQuotaHoldsOverSeveralSets(t *testing.T) {
	for kind, bricks := range map[v1alpha1.PoolType]int{v1alpha1.PoolReplica1: 3, v1alpha1.PoolDisperse: 6} {
		t.Run(string(kind), func(t *testing.T) {
			d := newDriver(t, kind, bricks)
			dir := d.newHost("a").mustStart("pod", d.create(request("v", volume.Directory, 8*mib)))
			// The sets learn of each other a round later, so a few more files may slip in on a busy machine.
			if files := fill(t, dir, 14, func() { time.Sleep(3 * interval) }); files < 7 || files > 11 {
				t.Errorf("%d MiB fitted into 8", files)
			}
		})
	}
}

func TestNoVolumeIsMadeWhileASetIsOutOfReach(t *testing.T) {
	for kind, bricks := range map[v1alpha1.PoolType]int{v1alpha1.PoolReplica1: 2, v1alpha1.PoolReplica3: 6, v1alpha1.PoolDisperse: 6} {
		t.Run(string(kind), func(t *testing.T) {
			d := newDriver(t, kind, bricks)
			d.create(request("before", volume.Directory, 8*mib))
			away := d.pool.Bricks[bricks/2:]
			for _, brick := range away {
				brick.Stop()
			}
			glustertest.Eventually(t, "the mount to miss the set", func() bool {
				_, err := d.CreateVolume(t.Context(), request("probe", volume.Directory, 8*mib))
				return err != nil && strings.Contains(err.Error(), "only 1 of the pool's 2 sets")
			})
			// Half of all names belong to the set that is there.
			for i := range 8 {
				if _, err := d.CreateVolume(t.Context(), request(fmt.Sprint("v", i), volume.Directory, 8*mib)); err == nil {
					t.Fatalf("v%d was made on one set of two", i)
				}
			}
			if made, _ := filepath.Glob(d.pool.Bricks[0].Root + "/volumes/v*"); len(made) > 0 {
				t.Errorf("%v were left", made)
			}
		})
	}
}

func TestAQuotaThatWasSwitchedOffComesBackAndIsReported(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	dir := d.newHost("a").mustStart("pod", d.create(request("v", volume.Directory, 2*mib)))
	glustertest.Eventually(t, "the volume to be overfilled", func() bool {
		must(t, unix.Setxattr(dir, "glusterfs.quota.disable-check", []byte("1"), 0))
		_, err := write(dir+"/big", 4*mib)
		return err == nil
	})
	d.cluster.await(t, "VolumeOverSize v")
	glustertest.Eventually(t, "the pool's summary to show it", func() bool {
		summary := d.Summaries()[0]
		return len(summary.Volumes) == 1 && summary.Volumes[0].OverSize() && summary.RoomBytes > 0
	})
	glustertest.Eventually(t, "the quota to hold again", func() bool { return fill(t, dir, 1, func() {}) == 0 })
}

func TestABrickThatWasAwayGetsItsLimits(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica3, 3)
	grown, away := d.create(request("grown", volume.Directory, 8*mib)), d.pool.Bricks[2]
	away.Stop()
	d.report(v1alpha1.BrickDown, 0)
	d.create(request("new", volume.Directory, 16*mib))
	_, err := d.ControllerExpandVolume(t.Context(), &csi.ControllerExpandVolumeRequest{VolumeId: grown.VolumeId, CapacityRange: &csi.CapacityRange{RequiredBytes: 16 * mib}})
	must(t, err)
	away.Start()
	d.report(v1alpha1.BrickUp, 1)
	d.pool.AwaitHealed(t)
	d.report(v1alpha1.BrickUp, 0)
	for _, name := range []string{"grown", "new"} {
		glustertest.Eventually(t, "the limit of "+name, func() bool {
			limit := make([]byte, 32)
			_, err := unix.Getxattr(away.Root+"/volumes/"+name, volume.LimitAttribute, limit)
			return err == nil && strings.TrimRight(string(limit), "\x00") == fmt.Sprint(16*mib)
		})
	}
}

func TestAFullVolumeHeals(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica3, 3)
	a, v := d.newHost("a"), d.create(request("v", volume.Directory, 4*mib))
	dir := a.mustStart("pod", v)
	_, err := write(dir+"/file", 4*mib-32<<10)
	must(t, err)
	d.pool.Bricks[2].Stop()
	d.report(v1alpha1.BrickDown, 0)
	data, err := write(dir+"/file", 4096)
	must(t, err)
	d.pool.Bricks[2].Start()
	d.report(v1alpha1.BrickUp, 1)
	glustertest.Eventually(t, "the write to reach the brick", func() bool { return holds(d.pool.Bricks[2].Root+"/volumes/v/data/file", data) })
	d.pool.AwaitHealed(t)
	d.report(v1alpha1.BrickUp, 0)
	glustertest.Eventually(t, "the limit to be the size again", func() bool { return a.total(v, dir) < 5*mib })
}

func TestAFrozenPoolStallsNoOther(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	frozen := glustertest.NewPool(t, v1alpha1.StoragePoolSpec{
		Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, 1), Options: map[string]string{"network.ping-timeout": "300"},
	})
	d.Serve(t.Context(), frozen.Object, frozen.Mount(t, volume.QuotaClientFlag))
	in := func(pool *glustertest.Pool, name string) *csi.CreateVolumeRequest {
		r := request(name, volume.Directory, mib)
		r.Parameters["pool"] = pool.Object.Name
		return r
	}
	glustertest.Eventually(t, "the second pool", func() bool { _, err := d.Choose(in(frozen, "v")); return err == nil })
	frozen.Bricks[0].Freeze()
	stuck := make(chan error, 1)
	go func() { _, err := d.CreateVolume(t.Context(), in(frozen, "v")); stuck <- err }()
	for i := range 20 {
		d.create(in(d.pool, fmt.Sprint("v", i)))
	}
	if len(stuck) > 0 {
		t.Errorf("the call to the frozen pool ended first: %v", <-stuck)
	}
	frozen.Bricks[0].Thaw()
	glustertest.Eventually(t, "the thawed pool", func() bool { _, err := d.CreateVolume(t.Context(), in(frozen, "v")); return err == nil })
}

func TestARunningPodIsBackUnderItsQuotaAfterABrickRestarts(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	dir := d.newHost("a").mustStart("pod", d.create(request("v", volume.Directory, 4*mib)))
	d.pool.Bricks[0].Stop()
	d.pool.Bricks[0].Start()
	var stat unix.Statfs_t
	glustertest.Eventually(t, "the pod's mount to reconnect", func() bool { return unix.Statfs(dir, &stat) == nil })
	glustertest.Eventually(t, "the pod to see its limit", func() bool {
		return unix.Statfs(dir, &stat) == nil && int64(stat.Blocks)*stat.Frsize < 5*mib
	})
	if files := fill(t, dir, 8, func() {}); files > 4 {
		t.Errorf("%d MiB fitted into 4", files)
	}
}

func TestAQuotaHoldsAfterTheBricksAndTheProvisionerAllRestart(t *testing.T) {
	for name, sets := range map[string]int{"one set": 1, "two sets": 2} {
		t.Run(name, func(t *testing.T) {
			pool := glustertest.NewPool(t, v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, sets)})
			store := volume.Store{Root: pool.Mount(t, volume.QuotaClientFlag), Layout: volume.LayoutOf(&pool.Object.Spec)}
			record, err := store.Create(volume.Record{Name: "v", Kind: volume.Directory, SizeBytes: 4 * mib}, nil)
			must(t, errors.Join(err, glustertest.Client(store.Root).Kill()))
			for _, brick := range pool.Bricks {
				brick.Stop()
				brick.Start()
				brick.Await(v1alpha1.BrickUp)
			}

			store.Root = pool.Mount(t, store.MountFlags()...)
			service := &controller.Service{Cluster: &cluster{}, Interval: interval}
			service.Serve(t.Context(), pool.Object, store.Root)
			glustertest.Eventually(t, "the pool to be read", func() bool {
				_, err := service.Choose(request("probe", volume.Directory, 1))
				return err == nil
			})
			if usage, err := store.Usage(record); err != nil || usage.Limit/mib != 4 {
				t.Errorf("the quota shows %+v (error %v)", usage, err)
			}
			// One set that keeps the quota hides another that does not.
			err = store.SetLimit(record, record.SizeBytes)
			for i, brick := range pool.Bricks {
				if err != nil || strings.Contains(brick.Log(), "non-namespace inode") {
					t.Errorf("brick %d refuses the volume's limit (error %v)", i, err)
				}
			}
		})
	}
}
