package osd

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/property"
)

// cephOf has an OSD on each of the hosts named, filled to some percentage.
func cephOf(size int, percent int64, hosts ...string) *fakeCeph {
	ceph := &fakeCeph{osds: map[int32]*fakeOSD{}, size: size, usedKB: diskSize >> 10 * percent / 100}
	for i, host := range hosts {
		ceph.add(host, newUUID(i), fmt.Sprint("sd", i))
	}
	return ceph
}

func (c *fakeCeph) snapshot() *Snapshot {
	return &Snapshot{
		Cluster: rook.Cluster{Unstructured: rook.KindCluster.New("rook-ceph", "ceph")},
		Map:     c.osdMap(), Tree: c.tree(), Rules: hostRule, Metadata: c.metadata(),
		PoolUsage: map[int64]int64{1: c.usedKB << 10 * int64(len(c.osds))},
	}
}

func removalsOf(ids ...int32) []spec {
	var specs []spec
	for _, id := range ids {
		specs = append(specs, spec{OSDID: id, OSDUUID: newUUID(int(id)), Action: remove})
	}
	return specs
}

func TestPreflightChecksRulesAndRoom(t *testing.T) {
	four, twoEach := strings.Fields("a b c d"), strings.Fields("a a b b c c")
	for name, c := range map[string]struct {
		ceph    *fakeCeph
		change  func(*fakeCeph, *Snapshot, []spec)
		ids     []int32
		refusal string
		fullest float64
	}{
		"a fourth host takes a third each":    {ceph: cephOf(3, 60, four...), ids: []int32{0}, fullest: 0.8},
		"and may become too full":             {ceph: cephOf(3, 66, four...), ids: []int32{0}, fullest: 0.88, refusal: ReasonNoRoom},
		"with three hosts, all stays at home": {ceph: cephOf(3, 45, twoEach...), ids: []int32{0}, fullest: 0.9, refusal: ReasonNoRoom},
		"with two replicas it spreads":        {ceph: cephOf(2, 45, twoEach...), ids: []int32{0}, fullest: 0.54},
		"a whole host of three":               {ceph: cephOf(3, 10, twoEach...), ids: []int32{0, 1}, refusal: ReasonCannotDrain},
		"a removal under way counts": {ceph: cephOf(3, 10, twoEach...), ids: []int32{0}, refusal: ReasonCannotDrain, change: func(_ *fakeCeph, s *Snapshot, _ []spec) {
			s.Removals = []*v1alpha1.OSDRemoval{{Spec: removalsOf(1)[0], Status: v1alpha1.OSDRemovalStatus{Step: v1alpha1.StepQueued}}}
		}},
		"a down OSD is taken at its fair share": {ceph: cephOf(3, 60, four...), ids: []int32{0}, fullest: 0.8, change: func(c *fakeCeph, s *Snapshot, _ []spec) {
			c.osds[0].Up = false
			s.Map, s.Tree = c.osdMap(), c.tree()
		}},
		"another class is no place": {ceph: cephOf(3, 10, four...), ids: []int32{0}, refusal: ReasonCannotDrain, change: func(_ *fakeCeph, s *Snapshot, _ []spec) {
			s.Rules = []client.Rule{{Steps: slices.Clone(hostRule[0].Steps)}}
			s.Rules[0].Steps[0].Item, s.Tree[len(s.Tree)-1].Class = "default~hdd", "ssd"
		}},
		"force cannot spare the copy that min_size needs": {ceph: cephOf(2, 10, "a", "b"), ids: []int32{0}, refusal: ReasonCannotDrain, change: func(_ *fakeCeph, _ *Snapshot, specs []spec) {
			specs[0].Force = true
		}},
		"Rook would remove it under us": {ceph: cephOf(3, 60, four...), ids: []int32{0}, fullest: 0.8, refusal: ReasonRookSetting, change: func(_ *fakeCeph, s *Snapshot, _ []spec) {
			s.Cluster.Object["spec"] = map[string]any{"removeOSDsIfOutAndSafeToRemove": true}
		}},
	} {
		snapshot, specs := c.ceph.snapshot(), removalsOf(c.ids...)
		if c.change != nil {
			c.change(c.ceph, snapshot, specs)
		}
		plan := Preflight(snapshot, specs...)[0]
		if got := cmp.Or(plan.Refusal, &Refusal{}); got.Reason != c.refusal {
			t.Errorf("%s: refusal %+v, want %q", name, got, c.refusal)
		}
		if got := cmp.Or(plan.Fullest, &Fill{}); math.Abs(got.Ratio-c.fullest) > 0.001 {
			t.Errorf("%s: fullest %+v, want %v", name, got, c.fullest)
		}
	}
}

func TestRulesOfSeveralLevels(t *testing.T) {
	// Two rooms of two hosts, each with one OSD.
	tree := []client.CrushNode{{ID: -1, Name: "default", Type: "root", Children: []int32{-2, -3}}}
	for room := range int32(2) {
		tree = append(tree, client.CrushNode{ID: -2 - room, Name: fmt.Sprint("room", room), Type: "room", Children: []int32{-10 - 2*room, -11 - 2*room}})
	}
	for id := range int32(4) {
		tree = append(tree, client.CrushNode{ID: -10 - id, Name: fmt.Sprint("host", id), Type: "host", Children: []int32{id}}, client.CrushNode{ID: id, Type: "osd"})
	}
	take := func(name string) client.RuleStep { return client.RuleStep{Op: "take", Item: name} }
	leaves := func(n int, of string) client.RuleStep {
		return client.RuleStep{Op: "chooseleaf_firstn", Num: n, Type: of}
	}
	for name, c := range map[string]struct {
		steps  []client.RuleStep
		places int
		domain string
	}{
		"two in each room":   {[]client.RuleStep{take("default"), {Op: "choose_firstn", Type: "room"}, leaves(2, "host")}, 3, "host0"},
		"one in each room":   {[]client.RuleStep{{Op: "set_choose_tries", Num: 100}, take("default"), leaves(0, "room")}, 2, "room0"},
		"one here, the rest": {[]client.RuleStep{take("room0"), leaves(1, "host"), {Op: "emit"}, take("room1"), leaves(-1, "host")}, 3, "host0"},
		"any OSD":            {[]client.RuleStep{take("default"), {Op: "choose_indep", Type: "osd"}}, 3, "host0"},
	} {
		crush, pool := newCrushMap(tree, []client.Rule{{Steps: c.steps}}), client.Pool{Size: 4}
		if got := crush.places(pool, func(id int32) bool { return id != 0 }); got != c.places {
			t.Errorf("%s: %d places without osd.0, want %d", name, got, c.places)
		}
		if got := crush.failureDomain(0, []client.Pool{pool}); got != c.domain {
			t.Errorf("%s: failure domain %q, want %q", name, got, c.domain)
		}
	}
}

func TestPreflightProperties(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		hosts := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a b c d e")), 1, 12).Draw(t, "hosts")
		ceph := cephOf(rapid.IntRange(1, 4).Draw(t, "size"), rapid.Int64Range(1, 84).Draw(t, "percent"), hosts...)
		ids := rapid.SliceOfNDistinct(rapid.Int32Range(0, int32(len(hosts)-1)), 1, len(hosts), rapid.ID).Draw(t, "ids")
		leaving, left := map[int32]bool{}, map[string]bool{}
		for id, host := range hosts {
			if slices.Contains(ids, int32(id)) {
				leaving[int32(id)] = true
			} else {
				left[host] = true
			}
		}
		model := newDrainModel(ceph.snapshot(), leaving)
		for _, plan := range Preflight(ceph.snapshot(), removalsOf(ids...)...) {
			if endless := plan.Refusal != nil && plan.Refusal.Reason == ReasonCannotDrain; endless != (len(left) < ceph.size) {
				t.Fatalf("%d hosts are left for %d copies, and the answer is %+v", len(left), ceph.size, plan.Refusal)
			} else if endless {
				continue
			}
			arrives := 0.0
			for osd, bytes := range model.arrivals(plan.Spec.OSDID) {
				if arrives += bytes; leaving[osd] {
					t.Fatalf("data goes to osd.%d, which is leaving", osd)
				}
			}
			if stored := float64(ceph.usedKB << 10); math.Abs(arrives-stored) > 1 || math.Abs(float64(plan.BytesToMove)-stored) > 1 {
				t.Fatalf("%v bytes are stored, %d move and %v arrive", stored, plan.BytesToMove, arrives)
			}
		}
	})
}
