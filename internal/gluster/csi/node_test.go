//go:build e2e && linux

package csi_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

var kinds = []volume.Kind{volume.Directory, volume.Image, volume.Block}

func (h *host) total(v *csi.Volume, path string) int64 {
	h.t.Helper()
	stats, err := h.NodeGetVolumeStats(h.t.Context(), &csi.NodeGetVolumeStatsRequest{VolumeId: v.VolumeId, VolumePath: path})
	must(h.t, err)
	return stats.Usage[0].Total
}

func TestEachKindGrowsInUseMovesAndIsCloned(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica3, 3)
	a, b := d.newHost("a"), d.newHost("b")
	for _, kind := range kinds {
		name := strings.ToLower(string(kind))
		v := d.create(request(name, kind, 300*mib))
		path := a.mustStart(name, v)
		data, err := write(fileIn(path, v), mib)
		must(t, err)

		before := a.total(v, path)
		_, err = d.ControllerExpandVolume(t.Context(), &csi.ControllerExpandVolumeRequest{VolumeId: v.VolumeId, CapacityRange: &csi.CapacityRange{RequiredBytes: 400 * mib}})
		must(t, err)
		_, err = a.NodeExpandVolume(t.Context(), &csi.NodeExpandVolumeRequest{VolumeId: v.VolumeId, VolumePath: path})
		must(t, err)
		if grown := a.total(v, path) - before; grown < 95*mib || grown > 101*mib {
			t.Errorf("the %s grew by %d bytes, want 100 MiB", kind, grown)
		}

		if _, err := b.start(name, v); kind.IsFile() != (status.Code(err) == codes.FailedPrecondition) {
			t.Errorf("a second node asked for the %s, and got %v", kind, err)
		}
		must(t, a.stop(name, v))
		if !holds(fileIn(b.mustStart(name, v), v), data) {
			t.Errorf("the %s differs on another node", kind)
		}
		must(t, b.stop(name, v))

		clone := d.create(cloneOf(v, name+"-clone", 500*mib))
		a.mustStart(name, v)
		if path = a.mustStart(name+"-clone", clone); !holds(fileIn(path, clone), data) || a.total(clone, path) < before+190*mib {
			t.Errorf("the clone of the %s differs, or has only %d bytes", kind, a.total(clone, path))
		}
	}
}

func TestACloneIsMountedReadOnlyHoweverItsOptionsAreWritten(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	a, source := d.newHost("a"), d.create(request("source", volume.Image, 300*mib))
	clone := d.create(cloneOf(source, "clone", 400*mib))
	for _, options := range [][]string{{"noatime", "ro"}, {"noatime,ro"}} {
		if _, err := write(a.mustStart("pod", clone, options...)+"/file", 1); !errors.Is(err, syscall.EROFS) {
			t.Errorf("with %q a write gave %v", options, err)
		}
		must(t, a.stop("pod", clone))
	}
}

func TestAnExt4ImageKeepsItsFiles(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolDisperse, 3)
	a, r := d.newHost("a"), request("v", volume.Image, 32*mib)
	r.Parameters["csi.storage.k8s.io/fstype"] = "ext4"
	v := d.create(r)
	data, err := write(a.mustStart("pod", v, "data=ordered")+"/file", mib)
	must(t, errors.Join(err, a.stop("pod", v)))
	path := a.mustStart("pod", v)
	if _, err := write(path+"/big", 40*mib); !holds(path+"/file", data) || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the file differs, or a write past the size gave %v", err)
	}
}

func TestOptionsReachOnlyTheirOwnPod(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	a, v := d.newHost("a"), d.create(request("v", volume.Directory, mib))
	if _, err := write(a.mustStart("reader", v, "ro,noexec")+"/file", 1); !errors.Is(err, syscall.EROFS) {
		t.Errorf("a write to a read-only volume gave %v", err)
	}
	_, err := write(a.mustStart("writer", v)+"/file", 1)
	must(t, err)
	if _, err := a.start("odd", v, "discard"); status.Code(err) != codes.InvalidArgument {
		t.Errorf("an option that cannot apply gave %v", err)
	}
}

func TestAPodNeverGetsAnEmptyDirectoryForItsVolume(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	a, v := d.newHost("a"), d.create(request("v", volume.Directory, mib))
	must(t, os.Remove(d.pool.Mount(t)+"/volumes/v/data"))
	unmounted := &host{t: t, Service: &node.Service{Node: "b", Dirs: node.Dirs{Kubelet: t.TempDir()}}}
	must(t, os.MkdirAll(unmounted.Dirs.PoolMount(d.pool.Object.Name)+"/volumes/v/data", 0o755))
	for _, h := range []*host{a, unmounted} {
		_, err := h.start("pod", v)
		if _, statErr := os.Stat(h.target("pod")); err == nil || statErr == nil {
			t.Errorf("node %s gave %v, and its target %v", h.Node, err, statErr)
		}
	}
}

func TestADeadClientIsReplacedAndItsPodsAreNamed(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	a, volumes, data := d.newHost("a"), map[string]*csi.Volume{}, map[string][]byte{}
	for _, kind := range kinds {
		name := strings.ToLower(string(kind))
		volumes[name] = d.create(request(name, kind, 300*mib))
		var err error
		data[name], err = write(fileIn(a.mustStart(name, volumes[name]), volumes[name]), mib)
		must(t, err)
	}
	glustertest.Eventually(t, "the client's mount agent to be reaped", func() bool { return !a.clientHasChildren() })
	a.killClient()
	for name := range volumes {
		d.cluster.await(t, node.ReasonMountLost+" "+name)
	}
	glustertest.Eventually(t, "the directory to be back for a new container", func() bool { return holds(a.target("directory")+"/file", data["directory"]) })
	for _, name := range []string{"image", "block"} {
		v := volumes[name]
		if _, err := a.start(name+"-next", v); err == nil || !strings.Contains(err.Error(), "delete them first: /"+name) {
			t.Errorf("a new pod beside the cut-off one got %v", err)
		}
		// A quick replacement leaves the kubelet no time to unstage.
		must(t, a.unpublish(name, v))
		if !holds(fileIn(a.mustStart(name+"-next", v), v), data[name]) {
			t.Errorf("the %s lost an acknowledged write", name)
		}
	}
}

func TestAnImageLeavesALostNodeWhichThenCannotHarmIt(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica3, 3)
	old, next, v := d.newHost("old"), d.newHost("next"), d.create(request("v", volume.Block, 64*mib))
	stale := old.mustStart("pod", v)
	data, err := write(stale, mib)
	must(t, err)
	d.cluster.giveUp("old")
	glustertest.Eventually(t, "the image to move", func() bool {
		_, err := next.start("pod", v)
		return err == nil
	})
	d.cluster.giveUp("")

	_, _ = write(stale, mib) // it may seem to succeed
	must(t, old.stop("pod", v))
	if _, err := old.start("pod", v); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("the old node asked for the image again, and got %v", err)
	}
	must(t, next.stop("pod", v))
	if !holds(next.mustStart("pod", v), data) {
		t.Error("the old node's write reached the image")
	}
}

func TestAnImageIsLetGoAfterARebootThatItsPodDidNotSurvive(t *testing.T) {
	d := newDriver(t, v1alpha1.PoolReplica1, 1)
	a, b, v := d.newHost("a"), d.newHost("b"), d.create(request("v", volume.Image, 300*mib))
	must(t, errors.Join(mount.Unmount(a.mustStart("pod", v)), mount.Unmount(a.staging(v))))
	glustertest.Eventually(t, "the rebooted node to have no users", func() bool {
		users, err := a.Dirs.Users(d.pool.Object.Name)
		return err == nil && len(users) == 0
	})
	b.mustStart("pod", v)
}
