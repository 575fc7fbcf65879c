//go:build e2e && linux

package spread_test

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
)

const mib = 1 << 20

func TestMain(m *testing.M) { glustertest.Main(m) }

var must = expect.NoError

func random(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// world is a pool with a provisioner's mount and a node's, both of which follow its changes.
type world struct {
	*glustertest.Pool
	t                 *testing.T
	provisioner, node string
}

func newWorld(t *testing.T, kind v1alpha1.PoolType, bricks int) *world {
	spec := glustertest.Spec(kind, bricks)
	pool := glustertest.NewPool(t, spec)
	return &world{pool, t, pool.Follow(t, volume.LayoutOf(&spec).MountFlags()...), pool.Follow(t)}
}

func (w *world) store(root string) volume.Store {
	return volume.Store{Root: root, Layout: volume.LayoutOf(&w.Object.Spec).Following(w.Object)}
}

// create returns the volume's path on the node.
func (w *world) create(name string, kind volume.Kind, size int64) (volume.Record, string) {
	record, err := w.store(w.provisioner).Create(volume.Record{Name: name, Kind: kind, SizeBytes: size}, nil)
	must(w.t, err)
	return record, w.store(w.node).Path(record)
}

func (w *world) put(set int, state v1alpha1.SetState) {
	w.PutSet(w.t, set, state, w.provisioner, w.node)
}

func (w *world) mover(work spread.Work, from int) *spread.Mover { return w.Mover(w.t, work, from) }

// finish gives a mover a few passes.
func (w *world) finish(m *spread.Mover) spread.Report {
	w.t.Helper()
	for range 8 {
		if m.Pass(w.t.Context()); m.Report().Done {
			must(w.t, glustertest.Client(m.Root).Kill())
			for _, root := range m.Sets {
				must(w.t, glustertest.Client(root).Kill())
			}
			return m.Report()
		}
	}
	w.t.Fatalf("%s does not finish: %+v", m.Work, m.Report())
	return spread.Report{}
}

// expand takes the steps that the operator does.
func (w *world) expand() int {
	set := w.AddSet(w.t)
	w.put(set, v1alpha1.SetStandby)
	w.finish(w.mover(spread.Quotas, 0))
	w.put(set, v1alpha1.SetClosed)
	w.put(set, v1alpha1.SetOpen)
	w.finish(w.mover(spread.Layouts, 0))
	return set
}

func (w *world) bricksOf(set int) []*glustertest.Brick {
	size := w.Object.Spec.SetSize()
	return w.Bricks[set*size : (set+1)*size]
}

func (w *world) census(b *glustertest.Brick) spread.Census {
	census, err := spread.Count(b.Root, 0, time.Now().Add(time.Hour))
	must(w.t, err)
	return census
}

// remove stops a set that must be empty.
func (w *world) remove(set int) {
	w.t.Helper()
	for _, b := range w.bricksOf(set) {
		glustertest.Eventually(w.t, "deleted files to be closed", func() bool { return w.census(b).Unlinked == 0 })
		if census := w.census(b); census != (spread.Census{Next: spread.Shards}) {
			w.t.Errorf("brick %d still has %+v", b.Config.Stamp.Index, census)
		}
	}
	w.put(set, v1alpha1.SetStandby)
	w.Object.Spec.RemovedSets = append(w.Object.Spec.RemovedSets, int32(set))
	w.Volume.Spec = w.Object.Spec
	w.put(set, v1alpha1.SetRemoved)
	for _, b := range w.bricksOf(set) {
		b.Stop()
	}
}

// fill makes a file of every sort.
func fill(t *testing.T, root string) {
	for i := range 3 {
		dir := filepath.Join(root, fmt.Sprint("dir", i), "inner")
		at := func(name string) string { return filepath.Join(dir, fmt.Sprint(name, i)) }
		must(t, errors.Join(
			os.MkdirAll(dir, 0o750), os.Chown(dir, 1000, 2000), unix.Setxattr(dir, "user.note", []byte("also"), 0),
			os.WriteFile(at("plain"), random(20000), 0o640), os.Chown(at("plain"), 1000, 2000), unix.Setxattr(at("plain"), "user.note", []byte("kept"), 0),
			os.WriteFile(at("empty"), nil, 0o755), os.Chmod(at("empty"), 0o755|fs.ModeSetgid),
			os.WriteFile(at("linked"), random(3000), 0o600), os.Link(at("linked"), at("again")), os.Link(at("linked"), filepath.Join(root, fmt.Sprint("far", i))),
			sparse(at("sparse")), os.Symlink("/nowhere", at("symlink")), unix.Mkfifo(at("fifo"), 0o600),
		))
	}
}

// sparse makes a file that starts and ends with a hole, and has data across and between the stripes of a Disperse set.
func sparse(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for _, at := range []int64{mib - 700, 2*mib + 12345, 3 * mib} {
		_, failed := file.WriteAt(random(5000), at)
		err = errors.Join(err, failed)
	}
	return errors.Join(err, file.Truncate(4*mib+1), file.Close())
}

// snapshot describes all that a user can see of a tree.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		note := make([]byte, 4)
		_, _ = unix.Lgetxattr(path, "user.note", note) // most have none
		text := fmt.Sprintf("%s %d:%d %d %q", info.Mode(), stat.Uid, stat.Gid, stat.Ino, note)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			text += fmt.Sprintf(" %d links %s %x", stat.Nlink, info.ModTime(), sha256.Sum256(data))
		} else if info.Mode()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(path) // a failure shows as a difference
			text += target
		}
		all[path[len(root):]] = text
		return err
	}))
	return all
}

// expectSame looks through the node's mount and through a new one.
func (w *world) expectSame(want map[string]string, dir string) {
	w.t.Helper()
	for _, root := range []string{w.node, w.Mount(w.t)} {
		if diff := cmp.Diff(want, snapshot(w.t, root+dir[len(w.node):])); diff != "" {
			w.t.Errorf("the files have changed:\n%s", diff)
		}
	}
}

// write makes, renames and appends to files until stop, which checks them all.
func write(t *testing.T, path string) (stop func()) {
	must(t, os.Mkdir(path, 0o755))
	// As under a bind mount, the names above the directory are never looked up again.
	top, err := os.OpenRoot(path)
	must(t, err)
	written, done := map[string][]byte{}, make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
			}
			// It goes round, or on a busy machine it would make files faster than they move.
			dir, data := fmt.Sprint("d", i%20/5), random(5000)
			name := filepath.Join(dir, fmt.Sprint("f", i%20))
			if err := errors.Join(top.MkdirAll(dir, 0o755), top.WriteFile("draft", data, 0o644), top.Rename("draft", name)); err != nil {
				t.Errorf("the writer failed: %v", err)
				return
			}
			written[name] = data
		}
	})
	halt := sync.OnceFunc(func() { close(done); writer.Wait() })
	t.Cleanup(func() { halt(); _ = top.Close() })
	return func() {
		t.Helper()
		halt()
		for name, want := range written {
			if got, err := top.ReadFile(name); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s is not as it was written (error %v)", name, err)
			}
		}
		listed, err := fs.Glob(top.FS(), "d*/f*")
		if listed = slices.Compact(listed); err != nil || len(listed) != len(written) || len(listed) == 0 {
			t.Errorf("%d of %d files are listed (error %v)", len(listed), len(written), err)
		}
	}
}
