package glustertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// Mount mounts the pool with a client of its own, and returns the mount point.
func (p *Pool) Mount(t testing.TB, extraArgs ...string) string {
	t.Helper()
	dir, err := TryMount(t, p.SecretDir, p.Object.Name, extraArgs...)
	must(t, err)
	return dir
}

// TryMount mounts what a client Secret's folder describes, and fails if the mount cannot be read.
func TryMount(t testing.TB, secretDir, pool string, extraArgs ...string) (string, error) {
	t.Helper()
	dir := tempDir(t)
	args, err := volfile.MountArgs(secretDir, pool)
	must(t, err)
	client := exec.Command("glusterfs", slices.Concat(args, []string{"--no-daemon", "--log-file=-"}, extraArgs, []string{dir})...)
	client.Stderr = logFile(t, "client")
	must(t, client.Start())
	clients.Store(dir, client.Process)
	ended := make(chan struct{})
	go func() { _ = client.Wait(); close(ended) }()
	t.Cleanup(func() {
		_ = client.Process.Kill()
		<-ended
		_ = unix.Unmount(dir, unix.MNT_DETACH)
	})
	Eventually(t, "the client to mount or give up", func() bool {
		var stat unix.Statfs_t
		select {
		case <-ended:
			err = fmt.Errorf("the client ended: %s", client.ProcessState)
			return true
		default:
			err = unix.Statfs(dir, &stat)
			return err != nil || stat.Type == unix.FUSE_SUPER_MAGIC
		}
	})
	return dir, err
}

// Follow mounts the pool as a node does, with a client that follows its volfile.
func (p *Pool) Follow(t testing.TB, flags ...string) string {
	t.Helper()
	client := mount.Client{Pool: p.Object.Name, SecretDir: p.SecretDir, Point: tempDir(t), Flags: flags}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- client.Keep(ctx) }()
	t.Cleanup(func() { cancel(); <-ended })
	Eventually(t, "the client to mount", func() bool {
		_, err := os.Stat(filepath.Join(client.Point, volfile.ShapeFile(p.Object.Name)))
		return err == nil
	})
	return client.Point
}

// clients has the process of each mount that TryMount made, by its mount point.
var clients sync.Map

// Client returns the process of a mount that Mount or TryMount made.
func Client(dir string) *os.Process {
	process, _ := clients.Load(dir)
	return process.(*os.Process)
}
