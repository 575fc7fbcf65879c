package drivegroup

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// NewPlan decides, for every group and every disk, whether the one takes the other. It changes nothing in world.
// An older group chooses first.
func NewPlan(world World) Plan { return new(Planner).Plan(world) }

// Planner gives what NewPlan gives, but works out again only the hosts that a change
// since its last plan bears on. Its plans share memory, and must not be changed.
type Planner struct {
	basis      basis
	hosts      map[string]*plannedHost
	identities identities
}

// basis is what every host's plan depends on.
type basis struct {
	Namespace, FSID string
	UseAllNodes     bool
	// Names are those of every cluster's groups, and Own are this cluster's in their order.
	Names map[string]bool
	Own   []groupVersion
}

type groupVersion struct {
	Name       string
	Generation int64
	Spec       v1alpha1.DriveGroupSpec
}

// plannedHost is what all the groups do on one host, and what that was decided from.
type plannedHost struct {
	host Host
	// filled has the host's pathsFilled in each group's status.
	filled []int64
	// sighted and held are the host's part of the identities.
	sighted, held []string
	// ledger is nil once it has been planned on, and outdated says that this must be done.
	ledger   *ledger
	outdated bool

	// plans has an entry for each group, which is nil if the group has nothing to do with the host.
	plans  []*HostPlan
	claims []v1alpha1.Claim
}

// rule is a group, made ready to be tried on each host.
type rule struct {
	GroupPlan
	osd     spec.DriveGroup
	matches map[string]bool
}

// Plan is NewPlan. A StorageNode is taken to be unchanged while its UID and resourceVersion are.
func (p *Planner) Plan(world World) Plan {
	rules := rulesOf(world)
	if now := basisOf(world, rules); p.hosts == nil || !equality.Semantic.DeepEqual(p.basis, now) {
		*p = Planner{basis: now, hosts: map[string]*plannedHost{}, identities: identities{hostsByID{}, hostsByID{}}}
	}
	p.follow(world.Hosts, rules)
	plan := Plan{Claims: map[string][]v1alpha1.Claim{}}
	for i := range world.Hosts {
		planned := p.hosts[world.Hosts[i].Name]
		if planned.outdated {
			p.planHost(planned, rules)
			plan.HostsPlanned++
		}
		for g, host := range planned.plans {
			if host != nil {
				rules[g].Hosts = append(rules[g].Hosts, *host)
			}
		}
		if planned.host.Node != nil {
			plan.Claims[planned.host.Name] = planned.claims
		}
	}
	for i := range rules {
		plan.Groups = append(plan.Groups, rules[i].GroupPlan)
	}
	plan.keepWithin(world.ClusterBytes)
	return plan
}

func rulesOf(world World) []rule {
	hosts := make([]spec.Host, len(world.Hosts))
	for i := range world.Hosts {
		hosts[i] = spec.Host{Hostname: world.Hosts[i].Name, Labels: world.Hosts[i].Labels}
	}
	var rules []rule
	for i := range world.Groups {
		if group := &world.Groups[i]; group.Spec.ClusterNamespace == world.Namespace {
			rules = append(rules, newRule(group, hosts, world.UseAllNodes))
		}
	}
	slices.SortFunc(rules, func(a, b rule) int {
		return cmp.Or(
			a.Group.CreationTimestamp.Compare(b.Group.CreationTimestamp.Time),
			strings.Compare(a.Group.Annotations[createdAnnotation], b.Group.Annotations[createdAnnotation]),
			strings.Compare(a.Group.Name, b.Group.Name),
		)
	})
	return rules
}

func newRule(group *v1alpha1.DriveGroup, hosts []spec.Host, useAllNodes bool) rule {
	service := Service(group)
	r := rule{GroupPlan: GroupPlan{Group: group}, osd: service.OSD, matches: map[string]bool{}}
	if err := Validate(group); err != nil {
		r.Obstacle = reconcile.Stalled(v1alpha1.DriveGroupInvalid, "%v", err)
	} else if useAllNodes && !group.Spec.Unmanaged {
		r.Obstacle = reconcile.Stalled(v1alpha1.DriveGroupRookSelects, "%v", rook.ErrUseAllNodes)
	}
	for _, name := range service.Placement.Match(hosts) {
		r.matches[name] = true
	}
	for _, name := range group.Spec.Placement.Hosts {
		if !r.matches[name] {
			r.Unknown = append(r.Unknown, name)
		}
	}
	return r
}

func basisOf(world World, rules []rule) basis {
	b := basis{Namespace: world.Namespace, FSID: world.FSID, UseAllNodes: world.UseAllNodes, Names: map[string]bool{}}
	for i := range world.Groups {
		b.Names[world.Groups[i].Name] = true
	}
	for i := range rules {
		group := rules[i].Group
		b.Own = append(b.Own, groupVersion{group.Name, group.Generation, *group.Spec.DeepCopy()})
	}
	return b
}

// follow takes in the hosts that have come, changed or gone.
func (p *Planner) follow(hosts []Host, rules []rule) {
	present := make(map[string]bool, len(hosts))
	filled := make([]int64, len(rules))
	for i := range hosts {
		host := &hosts[i]
		present[host.Name] = true
		for g := range rules {
			filled[g] = hostStatus(rules[g].Group, host.Name).PathsFilled
		}
		if last := p.hosts[host.Name]; last != nil {
			if last.host.sameSetting(host) && sameVersion(last.host.Node, host.Node) && slices.Equal(last.filled, filled) {
				continue
			}
			p.drop(last)
		}
		p.add(*host, slices.Clone(filled))
	}
	for name, last := range p.hosts {
		if !present[name] {
			p.drop(last)
		}
	}
}

func sameVersion(a, b *v1alpha1.StorageNode) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ResourceVersion != "" && a.ResourceVersion == b.ResourceVersion && a.UID == b.UID
}

func (p *Planner) add(host Host, filled []int64) {
	if host.Node != nil {
		host.Node = new(*host.Node) // or it would keep alive the whole list that it came in
	}
	planned := &plannedHost{host: host, filled: filled, outdated: true}
	planned.ledger = newLedger(&planned.host, &p.basis)
	planned.sighted, planned.held = planned.ledger.ids()
	p.outdate(planned)
	p.hosts[host.Name] = planned
	p.identities.sightings.add(host.Name, planned.sighted)
	p.identities.holders.add(host.Name, planned.held)
}

func (p *Planner) drop(planned *plannedHost) {
	p.identities.sightings.remove(planned.host.Name, planned.sighted)
	p.identities.holders.remove(planned.host.Name, planned.held)
	delete(p.hosts, planned.host.Name)
	p.outdate(planned)
}

// outdate marks the other hosts that see a disk which this one sees or holds.
func (p *Planner) outdate(planned *plannedHost) {
	for _, id := range slices.Concat(planned.sighted, planned.held) {
		for _, other := range p.identities.sightings[id] {
			p.hosts[other].outdated = true
		}
	}
}

func (p *Planner) planHost(planned *plannedHost, rules []rule) {
	l := planned.ledger
	if l == nil {
		l = newLedger(&planned.host, &p.basis)
	}
	l.twins, l.heldOn = p.identities.around(l.host.Name, planned.sighted)
	planned.plans = make([]*HostPlan, len(rules))
	for g := range rules {
		r := &rules[g]
		matched := r.matches[l.host.Name]
		if !matched && !slices.ContainsFunc(l.node.Spec.Claims, claimsOf(r.Group.Name)) {
			continue
		}
		on := hostPlanner{HostPlan: HostPlan{Host: l.host, Matches: matched}, ledger: l, group: r.Group, osd: r.osd}
		if on.run(r.Obstacle.Message); matched || on.holdsAny() {
			on.growth = l.host.Selection.Growth(l.host.Host, on.Handover(), r.Group.Spec.Encrypted)
			planned.plans[g] = new(on.HostPlan)
		}
	}
	planned.claims, planned.ledger, planned.outdated = l.node.Spec.Claims, nil, false
}
