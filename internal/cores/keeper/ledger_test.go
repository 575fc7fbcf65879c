package keeper

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/containerd/nri/pkg/api"
	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/property"
)

const exclusive = v1alpha1.CorePoolExclusive

var everyCPU = hardware.CPUsIn("0-15")

// pools divides eight cores of two threads, four on each NUMA node. Each letter is a pool's first.
func pools(letters string) *rules {
	names := map[rune]v1alpha1.CorePoolName{'e': exclusive, 's': v1alpha1.CorePoolShared, 'i': v1alpha1.CorePoolInfra, 'd': v1alpha1.CorePoolStorage}
	a := &v1alpha1.CoreAssignment{Layout: "test", CephNamespaces: []string{"rook-ceph"}}
	for _, letter := range "esid" {
		pool := v1alpha1.CorePool{Name: names[letter]}
		for i, other := range letters {
			if other == letter {
				pool.Cores = append(pool.Cores, v1alpha1.PoolCore{CPUs: cpuset.New(i, i+8).String(), Socket: int32(i / 4), NUMANode: new(int32(i / 4))})
			}
		}
		a.Pools = append(a.Pools, pool)
	}
	return newRules(a, v1alpha1.Topology{NUMANodes: []v1alpha1.NUMANode{{ID: 0}, {ID: 1}}}, everyCPU)
}

func ledgerWith(r *rules) *ledger {
	l := newLedger()
	l.adopt(r)
	l.synchronize(nil, time.Time{})
	return l
}

func named(name string) v1alpha1.ContainerName {
	return v1alpha1.ContainerName{Namespace: "default", Pod: name, Container: "main"}
}

// node is a runtime whose kubelet hands out cores carelessly, and whose keeper comes and goes.
type node struct {
	ledger  *ledger
	now     time.Time
	running map[string]container
}

func (n *node) synchronize() {
	var listed []*container
	for _, id := range slices.Sorted(maps.Keys(n.running)) {
		listed = append(listed, new(n.running[id]))
	}
	for _, m := range n.ledger.synchronize(listed, n.now) {
		c := n.running[m.id]
		c.told = m.cpus
		n.running[m.id] = c
	}
	probes := n.ledger.probes()
	for i := range probes {
		probes[i].actual = n.running[probes[i].id].told
	}
	n.ledger.audit(probes, n.now)
}

func (n *node) draw(t *rapid.T) container {
	n.now = n.now.Add(time.Second)
	id := fmt.Sprint("c", n.now.Second(), "-", n.now.Minute())
	c := container{ContainerName: named(id), id: id, seen: n.now, started: true, wrapped: rapid.Bool().Draw(t, "wrapped")}
	c.wish = rapid.SampledFrom([]v1alpha1.CorePoolName{"", exclusive, v1alpha1.CorePoolShared}).Draw(t, "wish")
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		c.daemon = &daemon{name: id}
	case 1, 2:
		core := rapid.IntRange(0, 7).Draw(t, "core")
		c.grants = []grant{{exclusive, cpuset.New(core, core+8)}}
	}
	return c
}

func (n *node) holders() map[string]string {
	held := map[string]string{}
	for _, h := range n.ledger.report().Holders {
		held[h.Pod] = h.CPUs
	}
	return held
}

func (n *node) check(t *rapid.T) {
	held := n.holders()
	for id, c := range n.running {
		if got := c.told.Intersection(n.ledger.rules.cpus[exclusive]); c.told.IsEmpty() || got.String() != held[id] {
			t.Fatalf("%s runs on %q, and holds %q", id, c.told, held[id])
		}
		for other, cpus := range held {
			if other != id && overlap(c.told, hardware.CPUsIn(cpus)) {
				t.Fatalf("%s runs on %s, of which %s holds %s", id, c.told, other, cpus)
			}
		}
	}
}

func TestAnExclusiveCoreRunsOnlyItsHolder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		layouts := rapid.Custom(func(t *rapid.T) *rules {
			r := pools(rapid.StringMatching("[eeesid]{7}i").Draw(t, "pools"))
			if rapid.Bool().Draw(t, "cmk") {
				r.CMK = &v1alpha1.CMKCompatibility{}
			}
			return r
		})
		n := &node{ledger: ledgerWith(layouts.Draw(t, "layout")), running: map[string]container{}}
		keepsHolders := func(do func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				before := n.holders()
				do(t)
				n.synchronize()
				for id, cpus := range before {
					if after := n.holders()[id]; after != cpus {
						t.Fatalf("%s held %s, and now holds %q", id, cpus, after)
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"": n.check,
			"create": func(t *rapid.T) {
				c := n.draw(t)
				if _, placed, err := n.ledger.create(new(c)); err == nil {
					c.told = placed.cpus
					n.running[c.id] = c
				} else if len(c.grants) == 0 {
					t.Fatalf("a container that asked for no core was refused: %v", err)
				}
			},
			"end": func(t *rapid.T) {
				if len(n.running) > 0 {
					id := rapid.SampledFrom(slices.Sorted(maps.Keys(n.running))).Draw(t, "id")
					delete(n.running, id)
					n.ledger.forget(func(c *container) bool { return c.id == id })
				}
			},
			"change": keepsHolders(func(t *rapid.T) { n.ledger.adopt(layouts.Draw(t, "layout")) }),
			"restart, and miss a container": keepsHolders(func(t *rapid.T) {
				c := n.draw(t)
				n.running[c.id] = c
				n.ledger = ledgerWith(n.ledger.rules)
			}),
		})
	})
}

func TestOnlyTheDevicePluginGrantsCores(t *testing.T) {
	claim := map[string]string{grantPrefix + "exclusive": "0,8"}
	for name, test := range map[string]struct {
		pod, container map[string]string
		want           string
	}{
		"the device plugin":         {nil, claim, "0,8"},
		"the pod":                   {claim, nil, "2-7,10-15"},
		"a runtime that copies it":  {claim, claim, "2-7,10-15"},
		"a wish for the pool":       {map[string]string{v1alpha1.CorePoolAnnotation: "exclusive"}, nil, "2-7,10-15"},
		"a wish for shared":         {map[string]string{v1alpha1.CorePoolAnnotation: "shared"}, nil, "1,9"},
		"a container's own wish":    {map[string]string{v1alpha1.CorePoolAnnotation: "shared", v1alpha1.CorePoolAnnotation + ".main": "infra"}, nil, "2-7,10-15"},
		"half a core is refused":    {nil, map[string]string{grantPrefix + "exclusive": "0"}, ""},
		"another pool's is refused": {nil, map[string]string{grantPrefix + "exclusive": "1,9"}, ""},
	} {
		adjust, _, err := hooks{ledger: ledgerWith(pools("esiiiiii"))}.CreateContainer(t.Context(), &api.PodSandbox{Annotations: test.pod},
			&api.Container{Name: "main", Annotations: test.container, Env: []string{v1alpha1.CPUsVariable + "=0,8"}})
		if got := adjust.GetLinux().GetResources().GetCpu().GetCpus(); got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s: CPUs %q, error %v; want %q", name, got, err, test.want)
		}
	}
}

func TestTheKubeletHasTheLastWord(t *testing.T) {
	began, core := time.Now(), []grant{{exclusive, hardware.CPUsIn("0,8")}}
	l := ledgerWith(pools("eiiiiiii"))
	old := container{ContainerName: named("old"), id: "old", seen: began, started: true, grants: core}
	next := container{ContainerName: named("next"), id: "next", seen: began.Add(time.Minute), grants: core}
	_, placed, _ := l.create(new(old))
	old.told = placed.cpus
	theirs := map[v1alpha1.ContainerName][]grant{named("next"): core}

	l.learn(allocations{asked: began.Add(-time.Second), containers: theirs})
	if l.audit(nil, began) {
		t.Error("an answer from before the container counts against it")
	}
	if _, _, err := l.create(new(next)); err == nil || !strings.Contains(err.Error(), "default/old/main still runs") {
		t.Errorf("a second holder: %v", err)
	}
	l.learn(allocations{asked: began.Add(time.Second), containers: theirs})
	if !l.audit(nil, began) {
		t.Error("a holder that the kubelet has given up stays")
	}
	if moves := l.synchronize([]*container{new(old)}, began); len(moves) != 1 || moves[0].cpus.String() != "1-7,9-15" {
		t.Errorf("moves %v", moves)
	}
	if _, _, err := l.create(new(next)); err != nil {
		t.Error(err)
	}
	if problems := l.report().Problems; len(problems) != 1 || problems[0].Reason != "CoreDenied" {
		t.Errorf("problems %v", problems)
	}
}

func TestAContainerThatMissedItsCreation(t *testing.T) {
	l := ledgerWith(pools("eiiiiiii"))
	if _, err := l.start(&container{id: "holder", grants: []grant{{exclusive, hardware.CPUsIn("0,8")}}}); err == nil {
		t.Error("a holder starts on every CPU")
	}
	if misplaced, err := l.start(&container{id: "plain"}); err != nil || !misplaced || l.report().Drift.Found != 1 {
		t.Errorf("misplaced %v, error %v, drift %+v", misplaced, err, l.report().Drift)
	}
}

func TestAHolderThatNeverStartedGivesWayToItsSuccessor(t *testing.T) {
	now, core := time.Now(), []grant{{exclusive, hardware.CPUsIn("0,8")}}
	stale := container{ContainerName: named("app"), id: "a", seen: now, grants: core, told: core[0].cpus}
	next, stranger := stale, stale
	next.id, next.seen = "b", now.Add(time.Second)
	stranger.ContainerName, stranger.id, stranger.seen = named("other"), "c", next.seen

	l := ledgerWith(pools("eiiiiiii"))
	l.synchronize([]*container{new(stale)}, now)
	if _, _, err := l.create(new(stranger)); err == nil {
		t.Error("another pod gets the core")
	}
	if _, _, err := l.create(new(next)); err != nil {
		t.Fatal(err)
	}
	if _, err := l.start(new(stale)); err == nil {
		t.Error("the one that was replaced starts too")
	}
	if misplaced, err := l.start(new(next)); misplaced || err != nil || len(l.report().Holders) != 1 {
		t.Errorf("misplaced %v, error %v, holders %v", misplaced, err, l.report().Holders)
	}

	// A new keeper hears of both at once.
	next.seen, next.started = now, true
	l = ledgerWith(pools("eiiiiiii"))
	if moves := l.synchronize([]*container{new(stale), new(next)}, now); len(moves) != 1 || moves[0].id != stale.id {
		t.Errorf("moves %v", moves)
	}
}

func TestNoContainerIsGivenACPUThatIsGone(t *testing.T) {
	saved := pools("esiiiidd")
	for _, test := range []struct{ left, plain, holder, brick string }{
		{"0-7", "2-5", "0", "6-7"},
		{"0-1", "1", "0", "1"},
		{"0", "0", "0", "0"},
		{"4-5", "4-5", "4-5", "4-5"},
	} {
		r := newRules(saved.CoreAssignment, saved.topology, hardware.CPUsIn(test.left))
		for want, c := range map[*string]*container{
			&test.plain:  {},
			&test.holder: {holds: true, grants: []grant{{exclusive, hardware.CPUsIn("0,8")}}},
			&test.brick:  {daemon: &daemon{}},
		} {
			if got := r.place(c).cpus.String(); got != *want {
				t.Errorf("with CPUs %s left, %+v gets %s, want %s", test.left, c, got, *want)
			}
		}
	}
}

func TestAChangeWaitsForAPodThatIsBeingAdmitted(t *testing.T) {
	l, now := ledgerWith(pools("eiiiiiii")), time.Now()
	if err := l.allocate(grant{exclusive, hardware.CPUsIn("0,8")}, now); err != nil || len(l.adopt(pools("ieiiiiii"))) != 1 {
		t.Fatalf("the core moved, or was refused: %v", err)
	}
	l.learn(allocations{asked: now.Add(time.Minute)})
	if holders := l.adopt(pools("ieiiiiii")); len(holders) > 0 || l.allocate(grant{exclusive, hardware.CPUsIn("0,8")}, now) == nil {
		t.Errorf("the change waits for %v, or the old core is still given out", holders)
	}
}

func TestOSDs(t *testing.T) {
	l := ledgerWith(pools("eiidiiid"))
	create := func(namespace string) *api.ContainerAdjustment {
		adjust, _, err := hooks{ledger: l, wake: func() {}}.CreateContainer(t.Context(),
			&api.PodSandbox{Namespace: namespace, Labels: map[string]string{"app": "rook-ceph-osd", "ceph-osd-id": "3"}},
			&api.Container{Id: namespace, Name: "osd", State: api.ContainerState_CONTAINER_RUNNING, Env: []string{"CEPH_ARGS=--debug-ms=1"},
				Mounts: []*api.Mount{{Source: "/var/lib/rook/x", Destination: "/var/lib/ceph/osd/ceph-3"}}})
		if err != nil {
			t.Fatal(err)
		}
		return adjust
	}
	if cpus := create("default").GetLinux().GetResources().GetCpu().GetCpus(); cpus != "1-2,4-6,9-10,12-14" {
		t.Errorf("a pod with Rook's labels in another namespace has %s", cpus)
	}
	l.forget(func(*container) bool { return true })
	adjust := create("rook-ceph")
	if cpus := adjust.GetLinux().GetResources().GetCpu().GetCpus(); cpus != "3,7,11,15" || !strings.Contains(adjust.String(), "--debug-ms=1 --osd-numa-auto-affinity=false") {
		t.Errorf("before its disk is known: %v", adjust)
	}
	see := func(actual string, at site) {
		probes := l.probes()
		probes[0].actual, probes[0].site = hardware.CPUsIn(actual), &at
		if l.audit(probes, time.Now()) {
			l.synchronize([]*container{{id: "rook-ceph", told: hardware.CPUsIn(actual)}}, time.Now())
		}
	}
	see("3,7,11,15", site{nodes: []int32{1}})
	see("7,15", site{nodes: []int32{1}, affinity: hardware.CPUsIn("7")})
	if report := l.report(); !report.Daemons[0].Local || report.Daemons[0].CPUs != "7,15" || report.Drift.Found > 0 || report.Problems[0].Reason != "CephPinsItself" {
		t.Errorf("beside its disk: %+v", report)
	}
	see("7,15", site{trouble: "gone"})
	see("3,7,11,15", site{trouble: "gone"})
	if got := l.report().Daemons[0]; got.Local || got.CPUs != "3,7,11,15" || !strings.Contains(got.Message, "gone") {
		t.Errorf("without a disk: %+v", got)
	}
}

func TestAMoveThatDoesNotTakeSpoilsTheCoreAndIsRepeatedRarely(t *testing.T) {
	r, now := pools("eeiiiiii"), time.Now()
	l, updates := ledgerWith(r), 0
	stuck := container{id: "stuck", started: true, told: hardware.CPUsIn("1-7")}
	for end := now.Add(time.Hour); now.Before(end); now = now.Add(2 * time.Second) {
		probes := l.probes()
		for i := range probes {
			probes[i].actual = stuck.told
		}
		if l.audit(probes, now) || len(probes) == 0 {
			updates += len(l.synchronize([]*container{new(stuck)}, now))
		}
	}
	offers, drift := l.offers(exclusive, r, true), l.report().Drift
	if !offers[0].healthy || offers[1].healthy || updates < 5 || updates > 25 || drift.Found != 1 || drift.Repaired != 0 {
		t.Errorf("offers %+v, %d updates, drift %+v", offers, updates, drift)
	}
}

func TestPreferredCores(t *testing.T) {
	pool := pools("eeeeeeee").Cores(exclusive)
	property.Check(t, func(t *rapid.T) {
		free := rapid.SliceOfNDistinct(rapid.SampledFrom(pool), 1, 8, func(c v1alpha1.PoolCore) string { return c.CPUs }).Draw(t, "free")
		var available []string
		nodeOf, room := map[string]int32{}, map[int32]int{}
		for _, core := range free {
			available, nodeOf[core.CPUs] = append(available, core.CPUs), *core.NUMANode
			room[*core.NUMANode]++
		}
		count := rapid.IntRange(1, len(free)).Draw(t, "count")
		must := available[:rapid.IntRange(0, 1).Draw(t, "must")]
		chosen, used := prefer(pool, available, must, count), map[int32]bool{}
		for _, id := range chosen {
			if !slices.Contains(available, id) {
				t.Fatalf("%s is not available", id)
			}
			used[nodeOf[id]] = true
		}
		fits := max(room[0], room[1]) >= count
		if len(must) > 0 {
			fits = room[nodeOf[must[0]]] >= count
		}
		if len(slices.Compact(slices.Sorted(slices.Values(chosen)))) != count || !slices.Equal(chosen[:len(must)], must) || fits && len(used) > 1 {
			t.Fatalf("chose %v", chosen)
		}
	})
}

func TestAChangeWaitsForAContainerThatIsBeingMade(t *testing.T) {
	l, next, now := ledgerWith(pools("iiiiiiii")), pools("eiiiiiii"), time.Now()
	_, placed, _ := l.create(&container{id: "slow", seen: now})
	l.adopt(next)
	l.synchronize(nil, now)
	if len(l.unmoved()) != 1 || l.offers(exclusive, next, true)[0].healthy || !l.audit(nil, now) {
		t.Error("a container that the runtime does not list yet was overlooked")
	}
	if moves := l.synchronize([]*container{{id: "slow", told: placed.cpus}}, now); len(moves) != 1 || len(l.unmoved()) > 0 {
		t.Errorf("moves %v, and still unmoved %v", moves, l.unmoved())
	}
}
