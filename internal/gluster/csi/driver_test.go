//go:build e2e && linux

package csi_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
)

const (
	mib      = 1 << 20
	interval = 300 * time.Millisecond
)

func TestMain(m *testing.M) { glustertest.Main(m) }

var must = expect.NoError

// cluster stands in for Kubernetes.
type cluster struct {
	mu       sync.Mutex
	lost     string
	warnings []string
}

func (c *cluster) Lost(_ context.Context, holder volume.Holder) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return holder.Node == c.lost, nil
}

func (c *cluster) giveUp(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lost = node
}

func (c *cluster) Warn(_ context.Context, record volume.Record, reason, _ string) {
	c.note(reason + " " + record.Name)
}

func (c *cluster) note(warning string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = append(c.warnings, warning)
}

func (c *cluster) await(t *testing.T, warning string) {
	t.Helper()
	glustertest.Eventually(t, warning, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.Contains(c.warnings, warning)
	})
}

type nodeView struct{ *cluster }

func (nodeView) NodeUID(context.Context) (string, error) { return "uid", nil }

func (n nodeView) Warn(_ context.Context, pod node.Pod, reason, _ string) error {
	n.note(reason + " " + pod.Name)
	return nil
}

// driver is the controller service over one real pool.
type driver struct {
	*controller.Service
	t       *testing.T
	pool    *glustertest.Pool
	cluster *cluster
	update  func(*v1alpha1.StoragePool)
}

func newDriver(t *testing.T, kind v1alpha1.PoolType, bricks int) *driver {
	t.Helper()
	spec := glustertest.Spec(kind, bricks)
	spec.ReclaimPolicy = v1alpha1.ReclaimDelete
	d := &driver{t: t, pool: glustertest.NewPool(t, spec), cluster: &cluster{}}
	d.Service = &controller.Service{Cluster: d.cluster, Interval: interval}
	d.update = d.Serve(t.Context(), d.pool.Object, d.pool.Mount(t, volume.LayoutOf(&spec).MountFlags()...))
	glustertest.Eventually(t, "the pool to be read", func() bool {
		_, err := d.Choose(request("probe", volume.Directory, 1))
		return err == nil
	})
	return d
}

// report does the part of the pool's controller.
func (d *driver) report(state v1alpha1.BrickState, pendingHeals int64) {
	object := d.pool.Object.DeepCopy()
	object.Status.Bricks, object.Status.PendingHeals = []v1alpha1.BrickStatus{{State: state}}, pendingHeals
	d.update(object)
}

func capability(kind volume.Kind, options ...string) *csi.VolumeCapability {
	c := &csi.VolumeCapability{
		AccessMode: &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER},
		AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{MountFlags: options}},
	}
	if kind == volume.Block {
		c.AccessType = &csi.VolumeCapability_Block{Block: &csi.VolumeCapability_BlockVolume{}}
	}
	return c
}

func request(name string, kind volume.Kind, size int64) *csi.CreateVolumeRequest {
	r := &csi.CreateVolumeRequest{
		Name: name, CapacityRange: &csi.CapacityRange{RequiredBytes: size}, VolumeCapabilities: []*csi.VolumeCapability{capability(kind)},
		Parameters: map[string]string{},
	}
	if kind == volume.Image {
		r.Parameters["volumeKind"] = "Image"
	}
	return r
}

func cloneOf(source *csi.Volume, name string, size int64) *csi.CreateVolumeRequest {
	r := request(name, kindOf(source), size)
	r.VolumeContentSource = &csi.VolumeContentSource{Type: &csi.VolumeContentSource_Volume{Volume: &csi.VolumeContentSource_VolumeSource{VolumeId: source.VolumeId}}}
	return r
}

func (d *driver) create(r *csi.CreateVolumeRequest) *csi.Volume {
	d.t.Helper()
	made, err := d.CreateVolume(d.t.Context(), r)
	must(d.t, err)
	return made.Volume
}

func kindOf(v *csi.Volume) volume.Kind { return volume.Kind(v.VolumeContext["volumeKind"]) }

// host is a node with a mount holder and a node plugin.
type host struct {
	*node.Service
	t      *testing.T
	client mount.Client
}

func (d *driver) newHost(name string) *host {
	d.t.Helper()
	kubelet, err := os.MkdirTemp("", "")
	must(d.t, err)
	h := &host{t: d.t, Service: &node.Service{Node: name, Dirs: node.Dirs{Kubelet: kubelet}, Cluster: nodeView{d.cluster}}}
	h.client = mount.Client{Pool: d.pool.Object.Name, SecretDir: d.pool.SecretDir, Point: h.Dirs.PoolMount(d.pool.Object.Name), Flags: []string{"--log-level=ERROR"}}
	// The mount must outlast the cleanups that unstage, and so the test's context.
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = h.client.Keep(ctx) })
	running.Go(func() { h.Watch(ctx, interval) })
	d.t.Cleanup(func() { stop(); running.Wait() })
	return h
}

func (h *host) staging(v *csi.Volume) string {
	return filepath.Join(h.Dirs.Kubelet, "staging", v.VolumeId)
}

func (h *host) target(pod string) string { return filepath.Join(h.Dirs.Kubelet, pod) }

// start does what the kubelet does for a pod, and returns where the pod has the volume.
func (h *host) start(pod string, v *csi.Volume, options ...string) (string, error) {
	ctx, c := h.t.Context(), capability(kindOf(v), options...)
	h.t.Cleanup(func() { must(h.t, h.stop(pod, v)) })
	if _, err := h.NodeStageVolume(ctx, &csi.NodeStageVolumeRequest{
		VolumeId: v.VolumeId, StagingTargetPath: h.staging(v), VolumeCapability: c, VolumeContext: v.VolumeContext,
	}); err != nil {
		return "", err
	}
	_, err := h.NodePublishVolume(ctx, &csi.NodePublishVolumeRequest{
		VolumeId: v.VolumeId, StagingTargetPath: h.staging(v), TargetPath: h.target(pod), VolumeCapability: c,
		VolumeContext: map[string]string{"volumeKind": string(kindOf(v)), "csi.storage.k8s.io/pod.name": pod},
	})
	return h.target(pod), err
}

func (h *host) mustStart(pod string, v *csi.Volume, options ...string) string {
	h.t.Helper()
	path, err := h.start(pod, v, options...)
	must(h.t, err)
	return path
}

func (h *host) unpublish(pod string, v *csi.Volume) error {
	_, err := h.NodeUnpublishVolume(context.Background(), &csi.NodeUnpublishVolumeRequest{VolumeId: v.VolumeId, TargetPath: h.target(pod)})
	return err
}

func (h *host) stop(pod string, v *csi.Volume) error {
	if err := h.unpublish(pod, v); err != nil {
		return err
	}
	_, err := h.NodeUnstageVolume(context.Background(), &csi.NodeUnstageVolumeRequest{VolumeId: v.VolumeId, StagingTargetPath: h.staging(v)})
	if err != nil && strings.Contains(err.Error(), "still in these pods") {
		return nil // the last pod unstages
	}
	return err
}

// killClient kills the FUSE client. The sandbox's /proc has only this test's own processes.
func (h *host) killClient() {
	h.t.Helper()
	must(h.t, unix.Kill(h.clientPID(), unix.SIGKILL))
}

// clientHasChildren counts zombies too.
func (h *host) clientHasChildren() bool {
	h.t.Helper()
	parent := fmt.Sprintf("\nPPid:\t%d\n", h.clientPID())
	all, _ := filepath.Glob("/proc/[0-9]*/status")
	return slices.ContainsFunc(all, func(path string) bool {
		status, _ := os.ReadFile(path) // a process may end meanwhile
		return strings.Contains(string(status), parent)
	})
}

func (h *host) clientPID() int {
	h.t.Helper()
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		var pid int
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), "glusterfs\x00") && strings.Contains(string(line), h.client.Point) {
			_, err := fmt.Sscanf(path, "/proc/%d/", &pid)
			must(h.t, err)
			return pid
		}
	}
	h.t.Fatal("the host has no FUSE client")
	return 0
}

// fileIn is a place to write in a published volume of any kind.
func fileIn(target string, v *csi.Volume) string {
	if kindOf(v) == volume.Block {
		return target
	}
	return target + "/file"
}

func write(path string, size int) ([]byte, error) {
	data := make([]byte, size)
	rand.Read(data)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(data)
	return data, errors.Join(err, file.Sync(), file.Close())
}

func holds(path string, want []byte) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	got := make([]byte, len(want))
	_, err = file.ReadAt(got, 0)
	return err == nil && slices.Equal(got, want)
}
