package keeper

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// allocations is what the kubelet's pod resources API said.
type allocations struct {
	// asked is when the question was put. The answer says nothing of containers that came later.
	asked time.Time
	// containers has an entry for every container but plain init containers, most of them empty.
	containers map[v1alpha1.ContainerName][]grant
}

// contradicts returns an error if the kubelet does not stand behind a container's grants.
func (a allocations) contradicts(c *container) error {
	if !c.seen.Before(a.asked) {
		return nil
	}
	granted := c.granted()
	if own, listed := a.containers[c.ContainerName]; listed {
		if !granted.IsSubsetOf((&container{grants: own}).granted()) {
			return fmt.Errorf("the kubelet has no record of giving it CPUs %s; delete the pod, so that it is admitted anew", granted)
		}
		return nil
	}
	for name, grants := range a.containers {
		// An init container borrows the cores of its pod's other containers.
		samePod := name.Namespace == c.Namespace && name.Pod == c.Pod
		if !samePod && slices.ContainsFunc(grants, func(g grant) bool { return overlap(g.cpus, granted) }) {
			return fmt.Errorf("the kubelet has given CPUs %s to another pod; delete this one", granted)
		}
	}
	return nil
}

// A promise is a grant that the kubelet has asked for, and may not list yet.
type promise struct {
	grant
	at time.Time
}

// allocate checks the kubelet's choice against the pools in force, and keeps them from changing under it.
func (l *ledger) allocate(g grant, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rules == nil || !l.rules.offers(g) {
		return fmt.Errorf("CPUs %s are no longer cores of the %s pool", g.cpus, g.pool)
	}
	l.promised = append(l.promised, promise{g, now})
	return nil
}

// learn takes in the kubelet's answer.
func (l *ledger) learn(a allocations) {
	// Admitting a pod takes the kubelet far less, after which it lists the pod or has refused it.
	const admission = 10 * time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kubelet = a
	l.promised = slices.DeleteFunc(l.promised, func(p promise) bool { return a.asked.Sub(p.at) > admission })
}

// A holding is a grant and whose it is.
type holding struct {
	v1alpha1.ContainerName
	grant
}

// holdings has the running holders, and those that the kubelet is about to start or restart.
func (l *ledger) holdings() (all []holding) {
	var held []int
	for _, c := range l.sorted(func(c *container) bool { return c.holds }) {
		for _, g := range c.grants {
			all = append(all, holding{c.ContainerName, g})
		}
		held = append(held, c.granted().UnsortedList()...)
	}
	taken := cpuset.New(held...)
	for name, grants := range l.kubelet.containers {
		for _, g := range grants {
			if !overlap(g.cpus, taken) && l.rules.offers(g) {
				all = append(all, holding{name, g})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b holding) int { return a.cpus.List()[0] - b.cpus.List()[0] })
	return all
}

// adopt puts new rules in force, unless they would move a held core. Then it names the holders.
func (l *ledger) adopt(next *rules) (holders []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rules != nil && !next.Release {
		for _, h := range l.holdings() {
			if !l.rules.keeps(next, h.grant) {
				holders = append(holders, fmt.Sprintf("%s holds CPUs %s", h.Path(), h.cpus))
			}
		}
		for _, p := range l.promised {
			if len(holders) == 0 && !l.rules.keeps(next, p.grant) {
				holders = append(holders, fmt.Sprintf("a pod that is being admitted holds CPUs %s", p.cpus))
			}
		}
	}
	if len(holders) == 0 {
		l.rules, l.established = next, false
	}
	return holders
}

// An offer is a core as the kubelet is told of it.
type offer struct {
	v1alpha1.PoolCore
	healthy bool
}

// offers lists a pool's cores. One is healthy if it can be had now and will stay in the pool under the wanted rules.
func (l *ledger) offers(pool v1alpha1.CorePoolName, wanted *rules, connected bool) (offers []offer) {
	inForce, established, trodden := l.trodden()
	for _, core := range inForce.Cores(pool) {
		g := grant{pool, hardware.CPUsIn(core.CPUs)}
		offers = append(offers, offer{core, connected && established && inForce.keeps(wanted, g) && !slices.ContainsFunc(trodden, g.cpus.Contains)})
	}
	return offers
}

// trodden lists the CPUs on which containers may be that should not.
func (l *ledger) trodden() (inForce *rules, established bool, trodden []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.containers {
		if l.astray(c) {
			trodden = append(trodden, c.actual.Union(c.told).Difference(l.rules.place(c).cpus).UnsortedList()...)
		}
	}
	return l.rules, l.established, trodden
}
