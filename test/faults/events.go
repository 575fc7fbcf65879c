package faults

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// deliver brings the cache up to date. Under a seeded plan each kind's watch lags, breaks and loses events by itself.
func (r *Run) deliver() {
	if r.oneIn(25, r.dice.events) {
		r.recreateAny()
	}
	var kinds []schema.GroupVersionKind
	pending := map[schema.GroupVersionKind][]entry{}
	for at, e := range r.journal.entries {
		if kind := e.key.GroupVersionKind; at >= r.delivered[kind] {
			if pending[kind] = append(pending[kind], e); len(pending[kind]) == 1 {
				kinds = append(kinds, kind)
			}
		}
	}
	for _, kind := range kinds {
		if kind.Kind == r.plan.stale && !r.calm && r.quiet < settledAfter-1 {
			continue
		}
		if r.oneIn(2, r.dice.events) {
			r.struck++
			r.logf("FAULT stale cache: %s", kind.Kind)
			continue
		}
		if kind.Kind == r.plan.stale {
			r.struck++
			r.logf("FAULT the stale cache catches up: %s", kind.Kind)
		}
		r.delivered[kind] = len(r.journal.entries)
		r.tell(pending[kind], r.oneIn(3, r.dice.events))
	}
}

// tell passes entries on. After a broken watch, only each object's last is seen.
func (r *Run) tell(entries []entry, relisted bool) {
	for at, e := range entries {
		if relisted && slices.ContainsFunc(entries[at+1:], func(later entry) bool { return later.key == e.key }) {
			continue
		}
		before := r.manager.cached.objects[e.key]
		r.manager.cached.put(e.key, e.version)
		if r.manager.watched(e.key.GroupVersionKind) && (r.plan.deaf && !r.calm || r.oneIn(4, r.dice.events)) {
			r.struck++
			r.missed = true
			r.logf("FAULT dropped event: %s", e.key)
			continue
		}
		r.manager.notify(e.key, before, e.version)
	}
}

func (r *Run) recreateAny() {
	if keys := slices.DeleteFunc(r.journal.now.keys(), func(k key) bool { return !r.recreatable(k) }); len(keys) > 0 {
		k := keys[r.dice.events.IntN(len(keys))]
		r.logf("FAULT %s: %s", recreation, k)
		r.recreate(k)
	}
}
