//go:build linux

package soak

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rig"
)

const (
	// pause is the time between a writer's writes.
	pause = 500 * time.Millisecond
	// podGone stands for all that keeps a writer from running.
	podGone = "its pod was down"
)

// A series is what one run of a writer's program had acknowledged.
type series struct {
	name  string
	lines []string
	// checked counts the lines that have been read back.
	checked int
}

// A writer keeps a program running in a pod. What that acknowledges is recorded here, outside the lab.
type writer struct {
	name, node string
	pod        client.ObjectKey
	program    func(series string) []string
	// volume is nil for the writer on Ceph.
	volume *volume
	// excused is true from a fault that may break its mount until all is healed.
	excused bool
	// stop ends the program between two writes, and waits for that.
	stop func()

	mutex    sync.Mutex
	series   []*series
	acks     []time.Time
	failures []string
	// failingSince is when the storage first refused a write, if it has taken none since.
	failingSince time.Time
}

// start runs the program, and again after each failure.
func (w *writer) start(ctx context.Context, r *rig.Rig) {
	wanted, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	w.stop = func() { stop(); running.Wait() }
	running.Go(func() {
		for wanted.Err() == nil {
			if err := w.runOnce(ctx, wanted, r); err != nil {
				w.fail(err.Error())
			}
			rest(wanted, time.Second)
		}
	})
}

func (w *writer) runOnce(ctx, wanted context.Context, r *rig.Rig) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	current := &series{name: rand.Text()[:8]}
	cmd, err := r.InPod(ctx, w.pod, w.program(current.name)...)
	if err != nil {
		return errors.New(podGone)
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return err
	}
	defer context.AfterFunc(wanted, func() { time.AfterFunc(rig.Patience, kill) })()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		w.acknowledge(current, lines.Text())
		if wanted.Err() != nil {
			_ = stdin.Close() // Closing it twice does no harm.
		}
	}
	if cmd.Wait() == nil {
		return nil
	}
	complaint := strings.TrimSpace(stderr.String())
	if strings.Contains(complaint, "ctr: ") || strings.Contains(complaint, "exec failed") {
		complaint += ": " + podGone
	}
	return errors.New(cmp.Or(complaint, podGone))
}

func (w *writer) acknowledge(current *series, line string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(current.lines) == 0 {
		w.series = append(w.series, current)
	}
	current.lines = append(current.lines, line)
	w.acks, w.failingSince = append(w.acks, time.Now()), time.Time{}
}

func (w *writer) fail(complaint string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if strings.HasSuffix(complaint, podGone) {
		complaint, w.failingSince = podGone, time.Time{}
	} else if w.failingSince.IsZero() {
		w.failingSince = time.Now()
	}
	w.failures = append(w.failures, complaint)
}

func (w *writer) takeFailures() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	failures := w.failures
	w.failures = nil
	return failures
}

// failingFor tells how long after since the storage has refused every write.
func (w *writer) failingFor(since time.Time) time.Duration {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failingSince.IsZero() {
		return 0
	}
	return min(time.Since(w.failingSince), time.Since(since))
}

// wroteSince fails unless a write both began after since and was acknowledged.
func (w *writer) wroteSince(since time.Time) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if n := len(w.acks); n >= 2 && w.acks[n-2].After(since) {
		return nil
	}
	return fmt.Errorf("%s on %s has not written for %.0f s %q", w.name, w.node, time.Since(since).Seconds(), w.failures[max(len(w.failures)-1, 0):])
}

// longestGap is the longest time after since without an acknowledgement.
func (w *writer) longestGap(since time.Time) (gap time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	first, _ := slices.BinarySearchFunc(w.acks, since, time.Time.Compare)
	for _, ack := range w.acks[first:] {
		gap, since = max(gap, ack.Sub(since)), ack
	}
	return max(gap, time.Since(since))
}

// record returns a copy of what has been acknowledged, and counts it as checked from now on.
func (w *writer) record() (all []series) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, s := range w.series {
		all = append(all, *s)
		s.checked = len(s.lines)
	}
	return all
}

func (w *writer) audience(victim string) audience {
	switch {
	case w.node == victim:
		return onTheVictim
	case w.volume == nil:
		return cephElsewhere
	}
	return poolsElsewhere
}

// rest lets a fault last, or a writer wait for its next try.
func rest(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
