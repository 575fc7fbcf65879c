package hardware

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const maxDisks = 1024

var errHung = errors.New("it does not answer")

// Scanner follows a host's disks from one scan to the next. It reads a disk
// only when there is cause, so that an idle one may sleep. It is for one goroutine.
type Scanner struct {
	host     Host
	patience time.Duration
	disks    map[string]*tracked
	leftOut  int
	// earlier is what Recall was given.
	earlier []v1alpha1.Disk
}

// tracked is one entry of /sys/block.
type tracked struct {
	// latest is what the look under way has learnt so far, or what the last one did.
	latest atomic.Pointer[observation]
	// done is closed when that look ends.
	done chan struct{}
	// stale demands a full read from the next look that starts.
	stale bool
}

// NewScanner returns a Scanner that gives each disk this long to answer.
func NewScanner(host Host, patience time.Duration) *Scanner {
	return &Scanner{host: host, patience: patience}
}

// Recall gives the disks as they were last published. One that this Scanner has never
// been able to read keeps those contents, so that a dead disk names its OSD after a restart too.
func (s *Scanner) Recall(published []v1alpha1.Disk) { s.earlier = published }

// Scan returns the disks, sorted by name. With fresh, each has been read since
// the call began, or is marked as unreadable or not allowed.
//
// A read cannot be interrupted, so a hung disk keeps one goroutine, and delays
// one scan, until the kernel gives up on it.
func (s *Scanner) Scan(ctx context.Context, fresh bool) ([]v1alpha1.Disk, error) {
	around, err := s.host.survey()
	if err != nil {
		return nil, err
	}
	started := s.startLooks(around, fresh)
	deadline, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	for _, t := range started {
		select {
		case <-t.done:
		case <-deadline.Done():
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var disks []v1alpha1.Disk
	for _, name := range around.names {
		t := s.disks[name]
		answered := slices.Contains(started, t) && t.idle()
		seen := t.latest.Load()
		switch {
		case !answered:
			disks = append(disks, s.judge(seen, errHung))
		case seen.isDisk:
			disks = append(disks, s.judge(seen, seen.err))
		}
	}
	refuseDuplicates(disks)
	return s.limit(disks), nil
}

func (s *Scanner) judge(seen *observation, readErr error) v1alpha1.Disk {
	found := seen.found
	if found == nil && readErr != nil {
		found = recalled(s.earlier, &seen.device.disk)
	}
	return s.host.judge(seen.device, found, readErr)
}

// limit keeps as many disks as a StorageNode takes, and says so when the number left out changes.
func (s *Scanner) limit(disks []v1alpha1.Disk) []v1alpha1.Disk {
	leftOut := max(len(disks)-maxDisks, 0)
	if leftOut > 0 && leftOut != s.leftOut {
		slog.Warn("the node has more disks than can be published; the rest cannot be used", "published", maxDisks, "leftOut", leftOut, "first", disks[maxDisks].Name)
	}
	s.leftOut = leftOut
	return disks[:len(disks)-leftOut]
}

// startLooks starts a look at every disk that is not still busy with the last.
func (s *Scanner) startLooks(around *surroundings, fresh bool) (started []*tracked) {
	present := make(map[string]*tracked, len(around.names))
	for _, name := range around.names {
		t := s.disks[name]
		if t == nil {
			t = &tracked{stale: true}
			t.latest.Store(&observation{device: blockDevice{disk: v1alpha1.Disk{Name: name}}})
		}
		present[name] = t
		if t.stale = t.stale || fresh; t.done != nil && !t.idle() {
			continue
		}
		force, done := t.stale, make(chan struct{})
		t.stale, t.done = false, done
		started = append(started, t)
		go func() {
			defer close(done)
			s.host.look(name, around, force, &t.latest)
		}()
	}
	s.disks = present
	return started
}

func (t *tracked) idle() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}
