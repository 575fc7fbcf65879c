package keeper

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/cpuset"
)

// A probe asks the kernel about one container, outside the ledger's lock.
type probe struct {
	id, cgroup string
	started    bool
	// daemon is a copy.
	daemon *daemon
	// told and syncs are as they were when the question was put.
	told  cpuset.CPUSet
	syncs int

	actual cpuset.CPUSet
	site   *site
}

func (l *ledger) probes() (probes []probe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.containers {
		p := probe{id: c.id, cgroup: c.cgroup, started: c.started, told: c.told, syncs: l.syncs}
		if l.rules.isDaemon(c) {
			p.daemon = new(*c.daemon)
		}
		probes = append(probes, p)
	}
	return probes
}

// audit takes in the kernel's answers, and tells whether the runtime should be asked to synchronize.
func (l *ledger) audit(probes []probe, now time.Time) (resync bool) {
	// Comparing hundreds of sets takes milliseconds, for which no hook should wait.
	same := make([]bool, len(probes))
	for i, p := range probes {
		same[i] = p.actual.Equals(p.told)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, p := range probes {
		c := l.containers[p.id]
		if c == nil || p.syncs != l.syncs {
			continue
		}
		if p.site != nil {
			c.daemon.site = p.site
		}
		if !p.started {
			continue
		}
		l.compare(c, p.actual, same[i], now)
		// A cgroup that stays away may be that of a container whose end we missed.
		resync = resync || c.missing == 2
	}
	for _, c := range l.containers {
		resync = resync || l.outOfPlace(c, now)
	}
	return resync || !l.established
}

func (l *ledger) compare(c *container, actual cpuset.CPUSet, same bool, now time.Time) {
	c.actual = actual
	if actual.IsEmpty() {
		// With nothing to check by, the runtime is taken at its word.
		c.missing++
		c.sent, c.drifted = time.Time{}, false
		return
	}
	c.missing = 0
	switch {
	case same:
		if c.drifted {
			l.drift.Repaired++
		}
		c.sent, c.tries, c.drifted = time.Time{}, 0, false
	case c.sent.IsZero():
		l.noteDrift(c, actual, c.told, now)
	}
}

func (l *ledger) outOfPlace(c *container, now time.Time) bool {
	if len(c.grants) > 0 && !l.rules.Release && c.holds != (l.obstacle(c) == nil) {
		return true
	}
	switch {
	case l.outdated(c):
		return true
	case c.sent.IsZero():
		return c.drifted
	}
	// Each update holds up the whole runtime, so one that does not take is repeated ever more rarely.
	return c.started && now.Sub(c.sent) > min(time.Second<<min(c.tries, 10), 5*time.Minute)
}

// outdated tells that the rules now want a container elsewhere. Under the same rules, only a daemon's place can change.
func (l *ledger) outdated(c *container) bool {
	return (c.under != l.rules || c.daemon != nil) && !l.rules.place(c).cpus.Equals(c.told)
}

func (l *ledger) noteDrift(c *container, on, want cpuset.CPUSet, now time.Time) {
	if c.drifted || c.keeper || l.rules.Release {
		return
	}
	where := "every CPU"
	if !on.IsEmpty() {
		where = "CPUs " + on.String()
	}
	c.drifted = true
	l.drift.Found++
	l.drift.Last = Clip(fmt.Sprintf("%s was on %s instead of %s", c.Path(), where, want))
	l.drift.LastAt = new(metav1.NewTime(now.Truncate(time.Second)))
}

// astray tells that a container is not known to be in its place. One that is still being made has no cgroup to show it.
func (l *ledger) astray(c *container) bool {
	if !c.started {
		return l.outdated(c)
	}
	return c.drifted || !c.sent.IsZero()
}

// unmoved names the containers that are astray.
func (l *ledger) unmoved() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.sorted(l.astray) {
		names = append(names, c.Path())
	}
	return names
}

// hasJustMoved tells that the runtime is likely to be applying an update right now.
func (l *ledger) hasJustMoved(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.sorted(func(c *container) bool { return c.tries == 1 && now.Sub(c.sent) < 2*time.Second })) > 0
}
