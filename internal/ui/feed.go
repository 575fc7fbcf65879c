package ui

import (
	"context"
	"sync"
	"time"

	"github.com/stowage-dev/stowage/internal/ui/scene"
)

// The rest between two readings grows with the time that one takes, so a large or struggling API server is asked less.
const (
	shortestRest = 2 * time.Second
	longestRest  = time.Minute
	restPerWork  = 4
)

// feed keeps the latest scene for all pages. It reads the cluster only while one asks, and once at a time.
type feed struct {
	read func() (*scene.Scene, error)

	mu    sync.Mutex
	state state
	// began is when the reading under way did, and due when the next may.
	began, due time.Time
}

// state is what the feed knows.
type state struct {
	// scene is the last that was read, at seen. It outlasts a failure.
	scene *scene.Scene
	seen  time.Time
	// failure is that of the last reading.
	failure error
	// waiting is how long the reading under way has taken.
	waiting time.Duration
}

func newFeed(ctx context.Context, read func(context.Context) (*scene.Scene, error)) *feed {
	return &feed{read: func() (*scene.Scene, error) { return read(ctx) }}
}

// latest never waits for the cluster. It starts a reading if one is due.
func (f *feed) latest() state {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, latest := time.Now(), f.state
	if !f.began.IsZero() {
		latest.waiting = now.Sub(f.began)
	} else if !now.Before(f.due) {
		f.began = now
		go f.refresh()
	}
	return latest
}

func (f *feed) refresh() {
	read, err := f.read()
	f.mu.Lock()
	defer f.mu.Unlock()
	now, rest := time.Now(), shortestRest
	if f.state.failure = err; err == nil {
		f.state.scene, f.state.seen = read, f.began
		rest = min(max(restPerWork*now.Sub(f.began), shortestRest), longestRest)
	}
	f.began, f.due = time.Time{}, now.Add(rest)
}
