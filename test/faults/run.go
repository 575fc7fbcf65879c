package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/reconcile"
)

const (
	// longestPoll is the longest wait that still counts as polling. Later requeues come only with a resync.
	longestPoll = time.Minute
	// settledAfter and stuckAfter count rounds in which nothing happens.
	settledAfter, stuckAfter = 3, 20
	mostRounds               = 1500
	tracedLines              = 60
)

// Cast is what a story's controllers are, and what lies around them.
type Cast struct {
	// Register adds the controllers to a manager, with no memory of an earlier life.
	Register func(mgr manager.Manager, live client.Client) error
	// Client has the controllers' rights. The default is an administrator's.
	Client client.WithWatch
	// Process makes the controllers' writes to anything but the API server.
	Process *Process
	// Move gives everything else a turn: Rook, the kubelets, the agents.
	Move func()
	// Release lets the world do what cannot be undone, once the specs of a sequence have been applied.
	Release func()
	// Always returns the promise that a write has broken, if any.
	Always func(Write) error
	// Outcome describes the end in words that no fault may change.
	Outcome func() []string

	// MayChange lists by kind the fields, or the Deletion, that the controllers may make in objects of others.
	MayChange map[string][]string
	// Restored kinds may at any time be deleted and made again as they were, and Reapplied ones without their status.
	Restored, Reapplied []string
	// Distrusted kinds are stale at times even when they are read live.
	Distrusted []string
	// Unwatched kinds may change without a controller's noticing.
	Unwatched []string
}

// Run is one telling of a story. While it lasts, the server's Client tells it of every write.
type Run struct {
	*testing.T
	plan    plan
	dice    dice
	cast    Cast
	journal *journal
	clock   time.Time

	manager *stepped
	stop    context.CancelFunc
	// delivered is how much of the journal the cache has had, by kind.
	delivered map[schema.GroupVersionKind]int

	// calm holds the faults back, and resting says that the story is over.
	calm, resting bool
	// missed says that the controllers lack news which only a resync can bring.
	killed, missed         bool
	writes, struck, outage int
	// quiet counts the last rounds in which nothing happened.
	quiet int
	// fromCache has the kinds that passes have read from the cache.
	fromCache map[string]bool
	visits    map[string]int
	made      map[key]bool
	reads     map[schema.GroupVersionKind]bool
	broken    error
	trace     []string
}

// Now is the controllers' clock.
func (r *Run) Now() time.Time { return r.clock }

// State reads the run's objects as they are now, without asking the server.
func (r *Run) State() client.Reader { return r.journal.now }

// Start starts the controllers.
func (r *Run) Start(cast Cast) {
	r.Helper()
	if cast.Process == nil {
		cast.Process = &Process{}
	}
	if cast.Client == nil {
		cast.Client = r.journal.server
	}
	r.cast, cast.Process.run = cast, r
	r.Restart()
}

// Calmly sets a stage with the controllers' help, and without faults.
func (r *Run) Calmly(prepare func()) {
	r.Helper()
	r.calm = true
	prepare()
	r.calm, r.writes = false, 0
}

// Reapply deletes an object and makes it again without its status, while the watches are broken.
func (r *Run) Reapply(object client.Object) {
	r.Helper()
	r.must(r.journal.recreate(r.keyOf(object), false))
}

func (r *Run) keyOf(object client.Object) key {
	return key{kindOf(object, r.journal.server.Scheme()), client.ObjectKeyFromObject(object)}
}

// Until runs rounds until something is reached.
func (r *Run) Until(what string, reached func() bool) {
	r.Helper()
	r.quiet = 0
	for count := 0; !reached(); count++ {
		if r.quiet == stuckAfter || count == mostRounds {
			r.Fatalf("never reached %s, after %d rounds of which the last %d changed nothing", what, count, r.quiet)
		}
		if r.Round() {
			r.quiet = 0
		} else if r.quiet++; r.missed && r.quiet == settledAfter {
			r.resync()
		} else {
			r.skipToPolls()
		}
	}
}

// Settle runs rounds until nothing happens any more.
func (r *Run) Settle() {
	r.Helper()
	r.Until("a settled cluster", func() bool { return r.quiet >= settledAfter })
}

// Round delivers events, runs each request that is due, and lets the world move. It tells whether anything happened.
func (r *Run) Round() bool {
	r.Helper()
	activity := func() int { return len(r.journal.entries) + r.writes + r.struck }
	before := activity()
	if r.killed {
		r.Restart()
	}
	r.deliver()
	for _, q := range r.manager.queues {
		for _, request := range q.take() {
			r.pass(q, request)
		}
	}
	r.must(r.broken)
	if r.cast.Move != nil {
		r.cast.Move()
	}
	r.clock = r.clock.Add(time.Second)
	return activity() != before
}

func (r *Run) pass(q *queue, request ctrl.Request) {
	clear(r.reads)
	r.manager.cached.onRead = func(kind schema.GroupVersionKind) { r.reads[kind], r.fromCache[kind.Kind] = true, true }
	result, err := q.controller.Reconcile(r.Context(), request)
	r.manager.cached.onRead = nil
	switch {
	case err != nil:
		r.logf("the pass of %s failed: %v", request.Name, err)
		q.AddAfter(request, time.Second)
	case result.RequeueAfter > 0:
		q.AddAfter(request, result.RequeueAfter)
	case r.resting:
		r.checkWatched()
	}
}

// skipToPolls moves the clock on until every poll is due.
func (r *Run) skipToPolls() {
	limit := r.clock.Add(longestPoll)
	for _, q := range r.manager.queues {
		for _, due := range q.due {
			if due.After(r.clock) && !due.After(limit) {
				r.clock = due
			}
		}
	}
}

// Restart ends the controllers' process, and starts another.
func (r *Run) Restart() {
	r.Helper()
	r.stop()
	ctx, stop := context.WithCancel(r.Context())
	m := &stepped{now: r.Now, live: r.cast.Process.Client(r.cast.Client), cached: newStore(r.journal.server.Scheme())}
	r.manager, r.stop, r.killed, r.missed = m, stop, false, false
	maps.Copy(m.cached.objects, r.journal.now.objects)
	for _, e := range r.journal.entries {
		r.delivered[e.key.GroupVersionKind] = len(r.journal.entries)
	}
	r.must(r.cast.Register(m, m.live))
	for _, q := range m.queues {
		r.must(q.controller.Warmup(ctx))
	}
	for _, k := range m.cached.keys() {
		m.notify(k, nil, m.cached.objects[k])
	}
}

// resync does what a manager does once in a while: it tells the watches of every object, as an update that changes nothing.
func (r *Run) resync() {
	r.logf("resync")
	r.clock, r.missed, r.quiet = r.clock.Add(reconcile.Resync), false, 0
	for _, k := range r.manager.cached.keys() {
		r.manager.notify(k, r.manager.cached.objects[k], r.manager.cached.objects[k])
	}
}

// end lets the story settle, and checks that neither time nor a restart brings another write.
func (r *Run) end() []string {
	r.Helper()
	r.Settle()
	r.calm, r.resting = true, true
	writes := r.writes
	r.resync()
	r.Round()
	r.Restart()
	if r.Round(); r.writes > writes {
		r.Fatalf("a settled cluster saw %d writes", r.writes-writes)
	}
	return r.cast.Outcome()
}

// check keeps an error until the end of the pass, whose goroutines cannot stop a test.
func (r *Run) check(err error) { r.broken = errors.Join(r.broken, err) }

func (r *Run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *Run) logf(format string, args ...any) {
	r.trace = append(r.trace, fmt.Sprintf(format, args...))
}

func (r *Run) lastLines() string {
	return strings.Join(r.trace[max(0, len(r.trace)-tracedLines):], "\n")
}
