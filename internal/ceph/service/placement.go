package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// place carries the spec's placement into the object's count and node affinity.
func (p *planner) place() error {
	had, err := p.kind.placementOf(p.object, func() (site, error) { return p.site, nil })
	if err != nil {
		return err
	}
	if !p.isNew && same(p.Spec.Placement, had) {
		return nil // even if a host has left since, or the count never fitted
	}
	own, inherited, err := p.kind.rulesOf(p.object)
	if err != nil {
		return err
	}
	before := splitAffinity(own.NodeAffinity, inherited.NodeAffinity, p.site.hostnameLabel)
	selection, err := p.selection()
	if err != nil {
		return err
	}
	after := before.selecting(selection)
	if !sameSelection(before.selection, after.selection) {
		if err := p.setAffinity(after); err != nil {
			return err
		}
	}
	hosts, err := p.usableHosts(rules{after.effective(), slices.Concat(own.Tolerations, inherited.Tolerations)})
	if err != nil {
		return err
	}
	return p.setCount(hosts)
}

// matches names the hosts that the placement selects, each once.
func (p *planner) matches() []string {
	return sets.List(sets.New(p.Spec.Placement.Match(inventory.ForPlacement(p.site.hosts))...))
}

// selection is the placement as a node requirement, or nil if any host will do.
func (p *planner) selection() (*requirement, error) {
	want := p.Spec.Placement
	for _, host := range want.Hosts {
		if _, err := inventory.Find(p.site.hosts, host.Hostname); err != nil {
			return nil, err
		}
	}
	matches := p.matches()
	if want.SelectsHosts() && len(matches) == 0 {
		return nil, fmt.Errorf("no host matches the placement %q; `stowage host ls` lists the hosts, and `stowage host label add` labels one", want)
	}
	if len(want.Hosts) == 0 && (want.HostPattern.IsZero() || want.HostPattern == everyHost) {
		if want.Label == "" {
			return nil, nil
		}
		return &requirement{Key: inventory.LabelPrefix + want.Label, Operator: corev1.NodeSelectorOpExists}, nil
	}
	// An affinity has no patterns, so it gets the hosts that match now.
	values := sets.New[string]()
	for _, host := range matches {
		value := p.site.nodes[host].Labels[p.site.hostnameLabel]
		if value == "" {
			return nil, fmt.Errorf("host %s lacks the label %s, by which Rook places pods; label its Node", host, p.site.hostnameLabel)
		}
		values.Insert(value)
	}
	return &requirement{Key: p.site.hostnameLabel, Operator: corev1.NodeSelectorOpIn, Values: sets.List(values)}, nil
}

var everyHost = spec.HostPattern{Pattern: "*"}

func sameSelection(a, b *requirement) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Key == b.Key && sets.New(a.Values...).Equal(sets.New(b.Values...))
}

func (p *planner) setAffinity(a affinity) error {
	at := p.kind.placement.child("nodeAffinity")
	if a.tangled {
		return fmt.Errorf("%s of %s already selects hosts in a way that a placement cannot replace; edit it there, or give only a count", at, describe(p.object))
	}
	if p.kind.typ == spec.TypeMon && a.selection != nil {
		p.warnf("a monitor on a host outside the placement stops, and Rook replaces it only after its failover timeout")
	}
	own := a.own()
	if own == nil {
		at.remove(p.object)
		return nil
	}
	if a.inherited != nil && same(a.base, a.inherited) {
		p.warnf("Rook ignores the node affinity of spec.placement.all for a daemon that has its own, so %s repeats it; change both from now on", at)
	}
	return at.encode(p.object, own)
}

// usableHosts counts the selected hosts that can run the service. One that was listed by name must.
func (p *planner) usableHosts(r rules) (int, error) {
	want, usable := p.Spec.Placement, 0
	var obstacles []string
	for _, host := range p.matches() {
		if obstacle := p.site.obstacle(host, r); obstacle != "" {
			obstacles = append(obstacles, host+": "+obstacle)
		} else {
			usable++
		}
	}
	if len(obstacles) > 0 && (len(want.Hosts) > 0 || usable == 0 && want.SelectsHosts()) {
		where := p.kind.placement
		if p.kind.inCluster() {
			where += " or spec.placement.all"
		}
		return 0, fmt.Errorf("it cannot run on %s; choose other hosts, or change %s in the %s", strings.Join(obstacles, ", nor on "), where, p.kind.rook)
	}
	return usable, nil
}

func (p *planner) setCount(hosts int) error {
	k, want := p.kind, p.Spec.Placement
	// Rook keeps monitors apart, and managers too, unless this allows otherwise.
	together := field("spec." + k.typ + ".allowMultiplePerNode")
	apart := k.inCluster() && !together.isTrue(p.object)

	count := want.Count
	switch {
	case count > 0:
	case want.SelectsHosts() && k.typ != spec.TypeMDS:
		count = hosts * cmp.Or(want.CountPerHost, 1)
	default:
		// More ranks change how a file system behaves, so only a count adds them.
		count = min(k.usual, max(hosts, 1))
		if had := k.countOf(p.object); !p.isNew && had != count {
			p.warnf("the spec has no count, so the count goes from %d to the default, %d", had, count)
		}
	}
	switch {
	case k.most > 0 && count > k.most:
		return fmt.Errorf("the placement comes to a count of %d, and Rook takes at most %d; give a lower count", count, k.most)
	case apart && count > hosts:
		return fmt.Errorf("%d daemons need a host each, and only %d can run them; give a lower count or more hosts, or set %s in the CephCluster", count, hosts, together)
	case k.count == "" || !p.isNew && count == k.countOf(p.object):
		return nil
	case k.typ == spec.TypeMon && count%2 == 0:
		p.warnf("%d monitors survive no more failures than %d; an odd count is usual", count, count-1)
	}
	k.count.set(p.object, int64(count))
	return nil
}

// spread has the scheduler prefer the hosts with the fewest daemons of a new service, as cephadm does.
func (p *planner) spread() error {
	if p.kind.app == "" {
		return nil
	}
	labels := map[string]string{"app": p.kind.app}
	if p.kind.owner != "" {
		labels[p.kind.owner] = p.object.GetName()
	}
	return p.kind.placement.encode(p.object, &struct {
		Constraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	}{[]corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: p.site.hostnameLabel, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
	}}})
}
