package keeper

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// creation is how long a container may take from its first hook to the runtime's list.
const creation = time.Minute

// ledger decides where every container runs. It does no I/O, so the runtime's hooks can wait for its lock.
type ledger struct {
	mu         sync.Mutex
	rules      *rules
	containers map[string]*container
	// kubelet is the kubelet's last word on who has which cores.
	kubelet allocations
	// promised has the cores that went to the kubelet for a container that has yet to show up.
	promised []promise
	// established is true once the rules have been applied, by this process or an earlier one.
	// Only then is a container that is elsewhere drift.
	established bool
	// syncs counts the times that containers may have been moved.
	syncs int
	drift v1alpha1.CoreDrift
}

// A move is a new cpuset for a container that exists.
type move struct {
	id   string
	cpus cpuset.CPUSet
}

func newLedger() *ledger { return &ledger{containers: map[string]*container{}} }

// create places a new container. Only one that was granted cores can be refused.
func (l *ledger) create(c *container) (*rules, placement, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.admit(c); err != nil {
		return nil, placement{}, err
	}
	placed := l.rules.place(c)
	c.told, c.under = placed.cpus, l.rules
	l.containers[c.id] = c
	return l.rules, placed, nil
}

// admit makes a container the holder of what it was granted, or says why it cannot be.
func (l *ledger) admit(c *container) error {
	c.holds = false
	if len(c.grants) == 0 || l.rules.Release {
		return nil
	}
	if err := l.obstacle(c); err != nil {
		return err
	}
	for _, other := range l.containers {
		other.holds = other.holds && !c.replaces(other)
	}
	c.holds = true
	l.promised = slices.DeleteFunc(l.promised, func(p promise) bool { return p.cpus.IsSubsetOf(c.granted()) })
	return nil
}

func (l *ledger) obstacle(c *container) error {
	for _, g := range c.grants {
		if !l.rules.offers(g) {
			return fmt.Errorf("the kubelet gave it CPUs %s, which are not cores of the %s pool of CoreLayout %s; delete the pod, so that it gets others", g.cpus, g.pool, l.rules.Layout)
		}
	}
	if err := l.kubelet.contradicts(c); err != nil {
		return err
	}
	granted := c.granted()
	for _, other := range l.containers {
		if other.holds && other.id != c.id && !c.replaces(other) && overlap(other.granted(), granted) {
			return fmt.Errorf("%s still runs on CPUs %s, and must end first", other.Path(), other.granted().Intersection(granted))
		}
	}
	return nil
}

// start catches a container that was not placed when it was made. It tells whether that one must now be moved.
func (l *ledger) start(fresh *container) (misplaced bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, known := l.containers[fresh.id]
	if !known {
		c = fresh
	}
	if !c.holds {
		if err := l.admit(c); err != nil {
			return false, err
		}
	}
	want := l.rules.place(c).cpus
	if !known && c.holds && !c.told.Equals(want) {
		return false, fmt.Errorf("it was made while Stowage's core keeper was away, without its CPUs %s; the kubelet will make it again", c.granted())
	}
	c.started = true
	l.containers[c.id] = c
	if !known && !c.told.Equals(want) {
		l.noteDrift(c, c.told, want, c.seen)
	}
	return !c.told.Equals(want), nil
}

// restate is the cpuset that an update of a container must keep.
func (l *ledger) restate(id string) (cpuset.CPUSet, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c, known := l.containers[id]; known && !l.rules.Release {
		return c.told, !c.told.IsEmpty()
	}
	return cpuset.CPUSet{}, false
}

// forSandboxes is the cpuset of a container that asks for nothing.
func (l *ledger) forSandboxes() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rules.place(&container{}).cpus.String()
}

// forget drops the containers that have ended. It tells whether the node's report showed one of them.
func (l *ledger) forget(ended func(*container) bool) (reported bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, c := range l.containers {
		if ended(c) {
			reported = reported || len(c.grants) > 0 || c.daemon != nil
			delete(l.containers, id)
		}
	}
	return reported
}

// synchronize takes the runtime's list for the truth, and returns a move for each container that is not in its place.
func (l *ledger) synchronize(listed []*container, now time.Time) (moves []move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.containers
	l.containers = maps.Clone(before)
	maps.DeleteFunc(l.containers, func(_ string, c *container) bool { return c.started || now.Sub(c.seen) > creation })
	for _, fresh := range listed {
		c := cmp.Or(before[fresh.id], fresh)
		c.started = c.started || fresh.started
		l.containers[c.id] = c
	}
	l.settle()
	for _, fresh := range listed {
		c, has := l.containers[fresh.id], fresh.told
		want := l.rules.place(c).cpus
		if l.rules.Release && has.IsEmpty() {
			has = want // it was never confined
		}
		if c == fresh && l.established && !has.Equals(want) {
			l.noteDrift(c, has, want, now)
		}
		if !c.told.Equals(want) {
			c.tries = 0
		}
		if !has.Equals(want) || c.drifted || !c.sent.IsZero() {
			moves = append(moves, move{c.id, want})
			c.sent, c.tries = now, c.tries+1
		}
		c.told, c.under = want, l.rules
	}
	l.established = true
	l.syncs++
	return moves
}

// settle decides anew who holds what. Of two claims to a core, that of the container already on it wins.
func (l *ledger) settle() {
	rank := func(c *container) int {
		switch {
		case c.holds:
			return 0
		case c.granted().IsSubsetOf(c.told):
			return 1
		}
		return 2
	}
	claimants := l.sorted(func(c *container) bool { return len(c.grants) > 0 })
	slices.SortStableFunc(claimants, func(a, b *container) int { return cmp.Compare(rank(a), rank(b)) })
	for _, c := range claimants {
		c.holds = false
	}
	for _, c := range claimants {
		_ = l.admit(c) // one that is refused runs on infra, and the report says why
	}
}

// sorted returns some of the containers, in an order that does not change from one call to the next.
func (l *ledger) sorted(keep func(*container) bool) (kept []*container) {
	for _, c := range l.containers {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	slices.SortFunc(kept, func(a, b *container) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.id, b.id))
	})
	return kept
}

func overlap(a, b cpuset.CPUSet) bool { return slices.ContainsFunc(a.UnsortedList(), b.Contains) }
