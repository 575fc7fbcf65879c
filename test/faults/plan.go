package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// fault is what befalls one call.
type fault string

const (
	none fault = ""
	// restart lets a write land, and kills the process before it learns so.
	restart fault = "restart"
	// refusal fails a call that never reaches the server.
	refusal fault = "refusal"
	// lostReply lets a write land, and tells the caller that it failed.
	lostReply fault = "lost-reply"
	// conflict has another writer get in first.
	conflict fault = "conflict"
	// recreation has the object deleted and made again, just before the write.
	recreation fault = "recreation"
)

var writeFaults = []fault{restart, refusal, lostReply, conflict, recreation}

// plan says when faults strike. The zero plan has none.
type plan struct {
	name string
	// faults strike in turn at every place in the code that makes a call or, if there is an nth, at that write alone.
	faults []fault
	nth    int
	// deaf drops every event, and stale holds one kind's cache back for as long as anything else happens.
	deaf  bool
	stale string
	// seed, if set, strikes with every fault at random, and makes the cache lag and lose events.
	seed uint64
}

// quick has no faults either, but a name, and so spares the server the reads.
var quick = plan{name: "peace"}

var everywhere = []plan{
	{name: "restarts", faults: []fault{restart}},
	{name: "outages", faults: []fault{refusal, lostReply}},
	{name: "rivals", faults: []fault{conflict, recreation}},
	{name: "deaf", deaf: true},
}

func seeded(seed uint64) plan { return plan{name: fmt.Sprint("seed-", seed), seed: seed} }

// plansFor returns the plans without a seed, for a story of so many writes in which these kinds are read from the cache.
func plansFor(writes int, cached []string) []plan {
	plans := slices.Clone(everywhere)
	for _, kind := range cached {
		plans = append(plans, plan{name: "stale-" + kind, stale: kind})
	}
	for n := 1; n <= writes; n++ {
		for _, f := range []fault{restart, lostReply} {
			plans = append(plans, plan{name: fmt.Sprintf("%s-at-%d", f, n), faults: []fault{f}, nth: n})
		}
	}
	return plans
}

// dice has a stream for each use, so that one more read does not move the faults of the writes.
type dice struct{ reads, writes, events *rand.Rand }

func newDice(seed uint64) dice {
	stream := func(n uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, n)) }
	return dice{stream(1), stream(2), stream(3)}
}

// oneIn is never true outside a seeded plan.
func (r *Run) oneIn(n int, stream *rand.Rand) bool {
	return r.plan.seed != 0 && !r.calm && stream.IntN(n) == 0
}
