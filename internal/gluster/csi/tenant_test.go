//go:build e2e && linux

package csi_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// asTenant runs a program without CAP_SYS_ADMIN, which the baseline standard gives to no pod.
func asTenant(dir string, command ...string) ([]byte, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1000, Gid: 1000}}
	return cmd.CombinedOutput()
}

// neighbours are two directory volumes of one pool, published on one node. The other one has a file.
type neighbours struct {
	*driver
	host          *host
	own           *csi.Volume
	ownAt, theirs string
	data          []byte
}

func newNeighbours(t *testing.T) neighbours {
	n := neighbours{driver: newDriver(t, v1alpha1.PoolReplica1, 1)}
	n.host, n.own = n.newHost("node"), n.create(request("own", volume.Directory, 10*mib))
	n.ownAt = n.host.mustStart("own", n.own)
	n.theirs = n.host.mustStart("other", n.create(request("other", volume.Directory, 10*mib)))
	must(t, os.Chmod(n.host.Dirs.Kubelet, 0o755))
	var err error
	n.data, err = write(n.theirs+"/file", 4096)
	must(t, err)
	return n
}

func (n neighbours) wantUntouched() {
	n.t.Helper()
	if entries, err := os.ReadDir(n.theirs); err != nil || len(entries) != 1 || !holds(n.theirs+"/file", n.data) {
		n.t.Errorf("the other volume has %v (error %v), or its file differs", entries, err)
	}
}

func TestGlustersVirtualNamesLeadNowhereFromAVolume(t *testing.T) {
	t.Parallel()
	n := newNeighbours(t)
	id := make([]byte, 36)
	_, err := unix.Getxattr(n.theirs+"/file", "glusterfs.gfid.string", id)
	must(t, err)
	for _, name := range []string{".meta", ".glusterfs", ".gfid/" + string(id), "<gfid:" + string(id) + ">", "../../other/data/file", "../data"} {
		if _, err := os.Lstat(n.ownAt + "/" + name); err == nil {
			t.Errorf("%s can be reached", name)
		}
	}

	if out, err := asTenant(n.ownAt, "setfattr", "-n", "user.note", "-v", "1", "."); err != nil {
		t.Fatalf("a user cannot set an attribute of their own: %s", out)
	}
	for _, name := range []string{volume.LimitAttribute, volume.MarkAttribute, "trusted.gfid", "trusted.glusterfs.dht.linkto", "glusterfs.gfid.newfile"} {
		if _, err := asTenant(n.ownAt, "setfattr", "-n", name, "-v", "1", "."); err == nil {
			t.Errorf("a user set %s", name)
		}
	}
	// The record is on the directory above, and the name means nothing anywhere else.
	_, err = asTenant(n.ownAt, "setfattr", "-n", "user.stowage.volume", "-v", `{"name":"own","kind":"Directory","origin":"volumes/other/data"}`, ".")
	must(t, err)
	if entries, err := os.ReadDir(n.host.mustStart("again", n.own)); err != nil || len(entries) > 0 {
		t.Errorf("after a forged record, the volume has %v (error %v)", entries, err)
	}

	// For this name the client writes a file of its own, if its folder exists. It reports success either way.
	_, _ = asTenant(n.ownAt, "setfattr", "-n", "user.io-stats-dump", "-v", "tenant", ".")
	if dumps, _ := filepath.Glob("/var/run/gluster/tenant*"); len(dumps) > 0 {
		t.Errorf("a user made the client write %v", dumps)
	}
	n.wantUntouched()
}

func TestLinksInAVolumeLeadTheProvisionerNowhere(t *testing.T) {
	t.Parallel()
	n := newNeighbours(t)
	links := map[string]string{"relative": "../../other/data", "absolute": n.theirs, "file": n.theirs + "/file", "secret": n.pool.SecretDir}
	for name, target := range links {
		must(t, os.Symlink(target, filepath.Join(n.ownAt, name)))
	}
	order := request("clone", volume.Directory, 10*mib)
	order.VolumeContentSource = &csi.VolumeContentSource{
		Type: &csi.VolumeContentSource_Volume{Volume: &csi.VolumeContentSource_VolumeSource{VolumeId: n.own.VolumeId}},
	}
	clone := n.create(order)
	cloneAt := n.host.mustStart("clone", clone)
	for name, want := range links {
		if got, err := os.Readlink(filepath.Join(cloneAt, name)); got != want {
			t.Errorf("the clone's %s is a link to %q (error %v), want %q", name, got, err, want)
		}
	}
	must(t, errors.Join(n.host.stop("own", n.own), n.host.stop("clone", clone)))
	must(t, n.Reclaim(t.Context(), n.own.VolumeId, v1alpha1.ReclaimDelete))
	must(t, n.Reclaim(t.Context(), clone.VolumeId, v1alpha1.ReclaimArchive))
	must(t, volume.Store{Root: n.host.client.Point}.Purge("clone"))
	n.wantUntouched()
	if files, err := os.ReadDir(n.pool.SecretDir); len(files) == 0 {
		t.Errorf("the pool's Secret was erased (error %v)", err)
	}
}

func TestTheRootOfAWholePoolDoesNotShowThePassword(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewPool(t, v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, 1), SingleVolume: true})
	password := "/graphs/active/" + pool.Object.Name + "-client-0/options/password"
	if text, err := os.ReadFile(pool.Mount(t) + "/.meta" + password); !bytes.Contains(text, []byte(pool.Volume.Password)) {
		t.Fatalf("a plain mount no longer shows it (error %v), so nothing needs hiding", err)
	}

	dir, err := os.MkdirTemp("", "")
	must(t, err)
	client := mount.Client{Pool: pool.Object.Name, SecretDir: pool.SecretDir, Point: dir + "/mount", MetaLink: dir + "/link"}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = client.Keep(ctx) })
	defer running.Wait()
	defer stop()
	wantHidden := func(translator string) {
		t.Helper()
		glustertest.Eventually(t, "the link to show "+translator, func() bool {
			_, err := os.Stat(client.MetaLink + "/graphs/active/" + pool.Object.Name + "-" + translator)
			return err == nil
		})
		if _, err := os.Lstat(client.Point + "/.meta"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("looking for .meta gave %v", err)
		}
		if _, err := os.ReadDir(client.Point + "/.glusterfs"); err == nil {
			t.Error("the brick's .glusterfs can be read")
		}
		if entries, err := os.ReadDir(client.Point); err != nil || len(entries) > 0 {
			t.Errorf("the root lists %v (error %v)", entries, err)
		}
	}
	wantHidden("client-0")
	pool.Volume.Spec.Options = map[string]string{"performance.quick-read": "on"}
	pool.Publish(t)
	wantHidden("quick-read") // a new graph
}
