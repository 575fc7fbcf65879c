package soak

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/test/property"
)

var nodes = []string{"n1", "n2", "n3"}

func TestAScheduleRepeatsAndHurtsOneNodeAtATime(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		seed, count := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 200).Draw(t, "count")
		short, _ := Schedule(seed, count, nodes)
		long, _ := Schedule(seed, 200, nodes)
		if !slices.Equal(slices.Concat(short...), slices.Concat(long...)[:count]) {
			t.Fatalf("%v does not start with %v", long, short)
		}
		if other, _ := Schedule(seed+1, 200, nodes); slices.Equal(other[0], long[0]) {
			t.Fatal("the next seed starts alike")
		}
		kinds, victims := map[Kind]bool{}, map[string]bool{}
		for _, round := range long {
			for _, fault := range round {
				kinds[fault.Kind], victims[fault.Node] = true, true
				if fault.Node != round[0].Node {
					t.Fatalf("a round has two victims: %v", round)
				}
			}
		}
		if len(kinds) != len(weights) || len(victims) != len(nodes) {
			t.Fatalf("200 faults have only %v on %v", kinds, victims)
		}
	})
}

func TestNamedKindsComeOnceEach(t *testing.T) {
	rounds, err := Schedule(1, 2, nodes, Reboot, KillOSD)
	if err != nil || !slices.Equal(slices.Sorted(slices.Values([]Kind{rounds[0][0].Kind, rounds[0][1].Kind})), []Kind{KillOSD, Reboot}) {
		t.Errorf("got %v, %v", rounds, err)
	}
	if _, err := Schedule(1, 2, nodes, "flood"); err == nil || !strings.Contains(err.Error(), `no fault "flood"`) {
		t.Errorf("an unknown kind gave %v", err)
	}
}
