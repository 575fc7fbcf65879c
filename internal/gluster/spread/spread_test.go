//go:build e2e && linux

package spread_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestAPoolMovesToANewSetUnderAWriter(t *testing.T) {
	t.Parallel()
	for kind, bricks := range map[v1alpha1.PoolType]int{v1alpha1.PoolReplica1: 1, v1alpha1.PoolArbiter: 3, v1alpha1.PoolDisperse: 3} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kind, bricks)
			record, dir := w.create("v", volume.Directory, 50*mib)
			must(t, errors.Join(os.Chown(w.node, 0, 2000), os.Chmod(w.node, 0o775)))
			fill(t, dir+"/still")
			before, stop := snapshot(t, dir+"/still"), write(t, dir+"/busy")

			added := w.expand()
			w.expectQuota(added, "v")
			w.expectSame(before, dir+"/still")
			if report := w.finish(w.mover(spread.Rebalance, 0)); report.MovedFiles == 0 || w.census(w.bricksOf(added)[0]).Files == 0 {
				t.Errorf("a rebalance moved nothing: %+v", report)
			}
			w.put(0, v1alpha1.SetClosed)
			w.finish(w.mover(spread.Drain, 0))
			w.remove(0)
			stop()
			w.expectSame(before, dir+"/still")

			store := w.store(w.provisioner)
			if root, err := volume.Fresh(w.node); err != nil || root.Gid != 2000 || root.Mode&0o777 != 0o775 {
				t.Errorf("the pool's root has the group %d and the mode %o (error %v)", root.Gid, root.Mode, err)
			}
			// Files take more room on a brick than their quota counts.
			held := w.census(w.bricksOf(added)[0]).Bytes * store.Fragments
			if held > 2*mib {
				t.Errorf("the files take %d bytes, so their holes were filled", held)
			}
			if usage, err := store.Usage(record); err != nil || usage.Limit/mib != 50 || usage.Used < held/5 || usage.Used > held {
				t.Errorf("the quota shows %+v (error %v) for %d bytes", usage, err, held)
			}
			_, err := store.Expand("v", 60*mib)
			must(t, err)
			w.create("later", volume.Directory, mib)
		})
	}
}

func (w *world) expectQuota(set int, name string) {
	w.t.Helper()
	for _, b := range w.bricksOf(set) {
		for _, attribute := range []string{volume.MarkAttribute, volume.LimitAttribute} {
			if _, err := unix.Getxattr(b.Root+"/volumes/"+name, attribute, nil); err != nil {
				w.t.Errorf("a new brick lacks %s: %v", attribute, err)
			}
		}
	}
}

func TestNoVolumeIsMadeOrErasedWhileASetStandsBy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.PoolReplica1, 1)
	w.create("old", volume.Directory, mib)
	set := w.AddSet(t)
	w.create("meanwhile", volume.Directory, mib)
	w.put(set, v1alpha1.SetStandby)
	store := w.store(w.provisioner)
	if _, err := store.Create(volume.Record{Name: "new", Kind: volume.Directory, SizeBytes: mib}, nil); !errors.Is(err, unix.ENOTCONN) {
		t.Errorf("making a volume gave %v", err)
	}
	if _, err := store.Delete("old", v1alpha1.ReclaimDelete); !errors.Is(err, unix.ENOTCONN) {
		t.Errorf("erasing a volume gave %v", err)
	}
}

func TestAFullVolumeReachesANewSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.PoolReplica1, 1)
	record, dir := w.create("v", volume.Directory, 2*mib)
	fill(t, dir)
	must(t, os.WriteFile(dir+"/large", random(mib+mib/2), 0o600))
	before, set := snapshot(t, dir), w.AddSet(t)
	w.put(set, v1alpha1.SetStandby)
	w.finish(w.mover(spread.Quotas, 0))
	w.put(set, v1alpha1.SetOpen)
	must(t, w.store(w.provisioner).ShareUsage(record, 2*mib))
	if err := os.WriteFile(dir+"/more", nil, 0o600); err == nil {
		t.Fatal("the full volume took another file")
	}
	w.finish(w.mover(spread.Layouts, 0))
	w.expectSame(before, dir)
}

func TestLocksAndUnfinishedVolumesComeAlongAndStalePointersDoNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.PoolReplica1, 1)
	_, dir := w.create("v", volume.Directory, 50*mib)
	w.create("unfinished", volume.Directory, mib)
	must(t, unix.Removexattr(w.provisioner+"/volumes/unfinished", "user.stowage.volume"))
	locked := w.on(0, dir, "locked")
	must(t, unix.FcntlFlock(locked.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))

	set := w.expand()
	if _, err := unix.Getxattr(w.Bricks[set].Root+"/volumes/unfinished", volume.MarkAttribute, nil); err != nil {
		t.Errorf("a volume without a record has no mark on the new set: %v", err)
	}
	rival, err := os.OpenFile(w.Mount(t)+locked.Name()[len(w.node):], os.O_RDWR, 0)
	must(t, err)
	defer rival.Close()
	if err := unix.FcntlFlock(rival.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("taking a lock that was held across the expansion gave %v", err)
	}

	w.put(set, v1alpha1.SetClosed)
	mover := w.mover(spread.Drain, set)
	stale := mover.Sets[0] + "/volumes/v/data/stale"
	must(t, errors.Join(unix.Mknod(stale, unix.S_IFREG|unix.S_ISVTX, 0), unix.Setxattr(stale, "trusted.glusterfs.dht.linkto", []byte(w.Object.Name+"-client-1\x00"), 0)))
	w.finish(mover)
	w.remove(set)
	if _, err := os.Lstat(dir + "/stale"); !errors.Is(err, unix.ENOENT) {
		t.Errorf("a pointer to a deleted file shows (error %v)", err)
	}
}

// on makes a file that lands on a set.
func (w *world) on(set int, dir, prefix string) *os.File {
	for i := 0; ; i++ {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(prefix, i)))
		must(w.t, err)
		if _, err := os.Lstat(w.bricksOf(set)[0].Root + file.Name()[len(w.node):]); err == nil {
			w.t.Cleanup(func() { _ = file.Close() })
			return file
		}
		must(w.t, errors.Join(file.Close(), os.Remove(file.Name())))
	}
}

func TestADrainWaitsForOpenFilesAndKeepsHolesAndFullVolumes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.PoolReplica1, 3)
	_, dir := w.create("v", volume.Directory, 50*mib)
	record, fullDir := w.create("full", volume.Directory, 4*mib)
	full, image, deleted, data := w.on(1, fullDir, "full"), w.on(1, dir, "image"), w.on(1, dir, "deleted"), random(3*mib+mib/2)
	_, fullErr := full.Write(data)
	_, imageErr := image.WriteAt(data, 1<<30)
	must(t, errors.Join(fullErr, full.Close(), imageErr, image.Truncate(4<<30), image.Sync(), os.Remove(deleted.Name())))
	must(t, w.store(w.provisioner).ShareUsage(record, int64(len(data))))

	w.put(1, v1alpha1.SetClosed)
	mover := w.mover(spread.Drain, 1)
	go mover.Run(t.Context())
	glustertest.Eventually(t, "the first walk", func() bool { return mover.Report().Passes > 0 })
	want := spread.Stuck{Path: strings.TrimPrefix(image.Name(), w.node+"/"), Why: "is open"}
	if report := mover.Report(); report.Done || report.Left.Count != 1 || report.Left.First[0] != want {
		t.Fatalf("the report is %+v, want only %+v left", report, want)
	}
	if census := w.census(w.Bricks[1]); census.Files != 1 || census.Unlinked != 1 {
		t.Errorf("the census is %+v, want the open file and the deleted one", census)
	}
	must(t, errors.Join(image.Close(), deleted.Close()))
	glustertest.Eventually(t, "the closed file to move", func() bool { return mover.Report().Done })
	w.remove(1)

	if got, err := os.ReadFile(full.Name()); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the full volume's file differs (error %v)", err)
	}
	if usage, err := w.store(w.provisioner).Usage(record); err != nil || usage.Limit/mib != 4 || usage.Used/mib != 3 {
		t.Errorf("the full volume has %+v (error %v), want its own limit and its one file", usage, err)
	}
	moved, err := os.Open(image.Name())
	must(t, err)
	defer moved.Close()
	got := make([]byte, len(data))
	_, err = moved.ReadAt(got, 1<<30)
	stat, statErr := volume.Fresh(image.Name())
	if err != nil || statErr != nil || !bytes.Equal(got, data) || stat.Size != 4<<30 || stat.Blocks*512 > 5*mib {
		t.Errorf("the image has %d bytes in %d blocks, or differs (errors %v, %v)", stat.Size, stat.Blocks, err, statErr)
	}
}

// moving starts to drain a set that has one large file, and returns once part of that has arrived on the other.
func moving(t *testing.T) (w *world, path string, data []byte, mover *spread.Mover, ended chan struct{}) {
	w = newWorld(t, v1alpha1.PoolReplica1, 2)
	_, dir := w.create("v", volume.Directory, 900*mib)
	file, data := w.on(0, dir, "large"), random(96*mib)
	_, err := file.Write(data)
	must(t, errors.Join(err, file.Close()))
	w.put(0, v1alpha1.SetClosed)
	mover, ended = w.mover(spread.Drain, 0), make(chan struct{})
	go func() { mover.Pass(t.Context()); close(ended) }()
	for {
		if info, err := os.Stat(w.Bricks[0].Root + file.Name()[len(w.node):]); err != nil {
			t.Fatalf("the move was not seen: %v", err)
		} else if info.Mode()&os.ModeSticky != 0 {
			return w, file.Name(), data, mover, ended
		}
	}
}

func (w *world) expectMoved(path string, data []byte) {
	w.t.Helper()
	w.finish(w.mover(spread.Drain, 0))
	w.remove(0)
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, data) {
		w.t.Errorf("the file differs (error %v)", err)
	}
	if info, err := os.Stat(w.Bricks[1].Root + path[len(w.node):]); err != nil || info.Mode() != 0o644 {
		w.t.Errorf("the file has become %v (error %v)", info.Mode(), err)
	}
}

func TestAFileThatIsOpenedWhileItMovesKeepsEveryWrite(t *testing.T) {
	t.Parallel()
	w, path, data, _, ended := moving(t)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	for i := range 190 {
		if i == 180 {
			<-ended
		}
		at := (i * 37 % 190) * mib / 2
		copy(data[at:], random(4096))
		_, err := file.WriteAt(data[at:at+4096], int64(at))
		must(t, err)
	}
	must(t, errors.Join(file.Sync(), file.Close()))
	w.expectMoved(path, data)
}

func TestAMoveThatWasCutShortIsMadeAgain(t *testing.T) {
	t.Parallel()
	w, path, data, mover, ended := moving(t)
	must(t, glustertest.Client(mover.Root).Kill())
	<-ended
	if report := mover.Report(); report.Done {
		t.Fatalf("a mover without its client reports %+v", report)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	copy(data, random(4096))
	_, err = file.Write(data[:4096])
	must(t, errors.Join(err, file.Close()))
	w.expectMoved(path, data)
}

func TestAFileStaysWritableWhenTheTargetOfItsKilledMoveLeaves(t *testing.T) {
	t.Parallel()
	w, path, data, mover, ended := moving(t)
	must(t, glustertest.Client(mover.Root).Kill())
	<-ended
	w.put(0, v1alpha1.SetOpen)
	w.put(1, v1alpha1.SetClosed)
	w.finish(w.mover(spread.Drain, 1))
	if half, err := os.Stat(w.Bricks[1].Root + path[len(w.node):]); err == nil && half.Size() > 0 {
		t.Errorf("the half copy still has %d bytes", half.Size())
	}
	w.remove(1)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	copy(data, random(4096))
	_, err = file.Write(data[:4096])
	must(t, errors.Join(err, file.Sync(), file.Close()))
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the file differs (error %v)", err)
	}
}
