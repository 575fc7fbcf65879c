package faults

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stowage-dev/stowage/test/apiserver"
)

// Story sets a stage on the server, calls Start, and plays the user's part.
type Story func(*Run)

// Sweep tells a story in peace and under each plan of faults, and wants the same outcome of all.
func Sweep(t *testing.T, server *apiserver.Server, story Story) {
	t.Helper()
	sweep(t, server, story, true)
}

// SweepAll sweeps a controller's main story. Unless Variable asks for more, the others get only the seeded mix, to save time.
func SweepAll(t *testing.T, server *apiserver.Server, main string, stories map[string]Story) {
	t.Helper()
	for name, story := range stories {
		t.Run(name, func(t *testing.T) { sweep(t, server, story, name == main) })
	}
}

func sweep(t *testing.T, server *apiserver.Server, story Story, main bool) {
	t.Helper()
	choice := chosen(t)
	var want, cached []string
	var writes int
	tell(t, server, "peace", plan{}, func(r *Run) {
		story(r)
		want = r.end()
		writes, cached = r.writes, slices.Sorted(maps.Keys(r.fromCache))
		r.Logf("%d writes end in %q", writes, want)
	})
	for _, p := range choice.plans(main, writes, cached) {
		tell(t, server, p.name, p, func(r *Run) {
			story(r)
			r.endLike(want, "the run without faults")
			r.Logf("%d faults", r.struck)
		})
	}
}

func (r *Run) endLike(want []string, what string) {
	r.Helper()
	if diff := gocmp.Diff(want, r.end()); diff != "" {
		r.Fatalf("the end differs from that of %s (-want +got):\n%s", what, diff)
	}
}

// tell makes one run, unless an earlier one has failed.
func tell(t *testing.T, server *apiserver.Server, name string, p plan, story Story) {
	t.Helper()
	if t.Failed() {
		return
	}
	parent := t.Name()
	t.Run(name, func(t *testing.T) {
		r := &Run{
			T: t, plan: p, dice: newDice(p.seed), clock: time.Now(), stop: func() {},
			journal:   &journal{server: server.Client, now: newStore(server.Client.Scheme())},
			delivered: map[schema.GroupVersionKind]int{}, reads: map[schema.GroupVersionKind]bool{},
			visits: map[string]int{}, made: map[key]bool{}, fromCache: map[string]bool{},
		}
		var writing sync.Mutex
		server.Client = intercept(r.journal.server, func(c call) error {
			writing.Lock()
			defer writing.Unlock()
			return r.journal.record(c)
		})
		t.Cleanup(func() {
			server.Client = r.journal.server
			if t.Failed() {
				t.Logf("the run ended with:\n%s\nto repeat it, in this package: %s=%s go test -run '^%s$'",
					r.lastLines(), Variable, cmp.Or(p.name, "peace"), strings.ReplaceAll(parent, "/", "$/^"))
			}
			r.must(r.journal.clear())
		})
		story(r)
	})
}
