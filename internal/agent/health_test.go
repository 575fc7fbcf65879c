package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/smart"
	"github.com/stowage-dev/stowage/test/fakehost"
)

// ward is two disks under a watch, on a clock that only moves when told to.
type ward struct {
	*testing.T
	machine   *fakehost.Machine
	watch     *healthWatch
	published []v1alpha1.Disk

	mu    sync.Mutex
	asked int
	sda   func() (v1alpha1.DiskHealth, error)
}

func inWard(t *testing.T, test func(*ward)) {
	synctest.Test(t, func(t *testing.T) {
		w := &ward{T: t, machine: fakehost.New(t)}
		w.answer(v1alpha1.DiskGood, nil)
		w.restart()
		test(w)
	})
}

func (w *ward) restart() {
	w.watch = newHealthWatch(HealthOptions{Read: w.read, Interval: time.Hour, Rest: time.Minute, Patience: time.Second}, w.machine.Host)
}

func (w *ward) read(_ context.Context, disk *v1alpha1.Disk) (v1alpha1.DiskHealth, error) {
	if disk.Name != "sda" {
		return v1alpha1.DiskHealth{State: v1alpha1.DiskGood}, nil
	}
	w.mu.Lock()
	w.asked++
	answer := w.sda
	w.mu.Unlock()
	return answer()
}

func (w *ward) answer(state v1alpha1.DiskHealthState, err error) {
	w.sda = func() (v1alpha1.DiskHealth, error) { return v1alpha1.DiskHealth{State: state}, err }
}

func (w *ward) scan(fresh bool) {
	disks := []v1alpha1.Disk{{Name: "sda", ID: "a", Transport: "sata"}, {Name: "sdb", ID: "b", Transport: "sas"}, {Name: "loop0", ID: "c", Transport: "loop"}}
	w.watch.mark(w.Context(), disks, w.published, fresh)
	w.published = disks
}

// after lets time pass, scans, and checks what the answers to that scan come to.
func (w *ward) after(pause time.Duration, fresh bool, want string) {
	w.Helper()
	time.Sleep(pause)
	w.scan(fresh)
	time.Sleep(5 * time.Second)
	w.scan(false)
	sda := w.published[0].Health
	if got := fmt.Sprintf("%s%v, asked %d", sda.State, sda.Reasons, w.asked); got != want {
		w.Errorf("got %s, want %s", got, want)
	}
	if w.published[1].Health.State != v1alpha1.DiskGood || w.published[2].Health != nil {
		w.Errorf("the other disks have %v and %v", w.published[1].Health, w.published[2].Health)
	}
}

func TestADiskIsAskedRarely(t *testing.T) {
	inWard(t, func(w *ward) {
		w.after(0, false, "Good[], asked 1")
		w.answer(v1alpha1.DiskFail, nil)
		w.after(0, true, "Good[], asked 1")
		w.after(30*time.Minute, false, "Good[], asked 1")
		w.after(0, true, "Fail[], asked 2")
		w.after(time.Hour, false, "Fail[], asked 3")
	})
}

func TestWhatSilenceLeavesOfAVerdict(t *testing.T) {
	inWard(t, func(w *ward) {
		w.answer("", smart.ErrAsleep)
		w.after(0, false, "Unknown["+smart.ErrAsleep.Error()+"], asked 1")
		w.answer(v1alpha1.DiskGood, nil)
		w.after(time.Hour, false, "Good[], asked 2")
		w.answer("", smart.ErrAsleep)
		w.after(time.Hour, false, "Good[], asked 3")
		w.answer("", errors.New("EIO"))
		w.after(time.Hour, false, "Unknown[EIO], asked 4")
		w.answer(v1alpha1.DiskWarn, nil)
		w.after(time.Hour, false, "Warn[], asked 5")
		w.answer("", errors.New("EIO"))
		w.after(time.Hour, false, "Warn[], asked 6")
	})
}

func TestASuspendedDiskIsNotOpenedAndARestartForgetsNothing(t *testing.T) {
	inWard(t, func(w *ward) {
		w.after(0, false, "Good[], asked 1")
		w.machine.File("sys/block/sda/device/power/runtime_status", "suspended\n")
		w.restart()
		if w.scan(false); w.published[0].Health == nil {
			t.Error("the first scan after a restart dropped the health")
		}
		w.after(time.Hour, false, "Good[], asked 1")
	})
}

func TestAHungDiskGetsOneQuestionAndHoldsUpNoOther(t *testing.T) {
	inWard(t, func(w *ward) {
		release := make(chan struct{})
		defer close(release)
		w.sda = func() (v1alpha1.DiskHealth, error) { <-release; return v1alpha1.DiskHealth{}, errors.New("killed") }
		w.after(0, false, "Unknown[it does not answer], asked 1")
		w.after(2*time.Hour, true, "Unknown[it does not answer], asked 1")
	})
}
