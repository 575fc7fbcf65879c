package osd

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/test/property"
)

func TestForceNeedsEnoughCurrentCopies(t *testing.T) {
	const none = 1<<31 - 1 // a missing shard
	osdMap := &client.OSDMap{
		OSDs:  []client.OSD{{ID: 0}, {ID: 1, Up: 1}, {ID: 2, Up: 1}, {ID: 3}},
		Pools: []client.Pool{{ID: 1, MinSize: 2}},
	}
	const degraded = "active+undersized+degraded"
	for want, pg := range map[string]client.PG{
		"":                          {State: degraded, Acting: []int32{1, 2}, Complete: []string{"1", "2"}},
		"|erasure-coded":            {State: degraded, Acting: []int32{none, 1, 2}, Complete: []string{"1(1)", "2(2)"}},
		"|empty":                    {State: "active+undersized", Acting: []int32{1, 2}},
		"1 current copies|behind":   {State: degraded, Acting: []int32{1, 2}, Complete: []string{"1"}},
		"1 current copies|shard":    {State: degraded, Acting: []int32{none, 1, 2}, Complete: []string{"1(1)", "2(0)"}},
		"1 current copies|just out": {State: "active+clean", Acting: []int32{1, 3}},
		"0 current copies|unread":   {State: degraded, Acting: []int32{1, 2}},
		"has not reported":          {State: "active+clean", Acting: []int32{0, 1, 2}},
		"is stale":                  {State: "stale+active+clean", Acting: []int32{1, 2}},
		"is peering":                {State: "peering", Acting: []int32{1, 2}},
		"recovery_unfound":          {State: "active+recovery_unfound", Acting: []int32{1, 2}},
	} {
		pg.ID = "1.a"
		phrase, _, _ := strings.Cut(want, "|")
		if got := forceBlocker(0, osdMap, []client.PG{pg}, 0); !strings.Contains(got, phrase) || (got == "") != (phrase == "") {
			t.Errorf("%s: %+v gives %q", want, pg, got)
		}
	}
	good := []client.PG{{ID: "1.a", State: "active+clean", Acting: []int32{1, 2}}}
	if slices.Contains([]string{forceBlocker(1, osdMap, good, 0), forceBlocker(0, osdMap, good, 1), forceBlocker(0, osdMap, nil, 0)}, "") {
		t.Error("an OSD that is up, unfound objects and an empty answer must each block")
	}
}

func TestTheQueueKeepsOneDomainAndEmpties(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		limit := rapid.Int32Range(1, 3).Draw(t, "limit")
		var all []*v1alpha1.OSDRemoval
		for id, domain := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 8).Draw(t, "domains") {
			all = append(all, &v1alpha1.OSDRemoval{
				ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(rapid.Int64Range(1, 3).Draw(t, "age"), 0)},
				Spec:       spec{OSDID: int32(id), MaxParallel: limit},
				Status:     v1alpha1.OSDRemovalStatus{Step: v1alpha1.StepQueued, OSD: &v1alpha1.OSDRecord{FailureDomain: domain}},
			})
		}
		for len(all) > 0 {
			for _, r := range rapid.Permutation(all).Draw(t, "order") {
				if others := slices.DeleteFunc(slices.Clone(all), func(o *v1alpha1.OSDRemoval) bool { return o == r }); queueBlocker(r, others) == "" {
					r.Status.Step = v1alpha1.StepDraining
				}
			}
			draining := slices.DeleteFunc(slices.Clone(all), func(r *v1alpha1.OSDRemoval) bool { return !holdsTurn(r) })
			if len(draining) == 0 || len(draining) > int(limit) {
				t.Fatalf("%d drain under a cap of %d", len(draining), limit)
			}
			if slices.ContainsFunc(draining, func(r *v1alpha1.OSDRemoval) bool {
				return r.Status.OSD.FailureDomain != draining[0].Status.OSD.FailureDomain
			}) {
				t.Fatal("two failure domains drain at once")
			}
			done := rapid.SampledFrom(draining).Draw(t, "done")
			all = slices.DeleteFunc(all, func(r *v1alpha1.OSDRemoval) bool { return r == done })
		}
	})
}

func TestOnlyANamedOrTheOneNewBlankDiskIsChosen(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		node := &v1alpha1.StorageNode{}
		want := need{old: v1alpha1.VolumeRecord{Role: v1alpha1.RoleData, DiskID: "old", SizeBytes: 100, Rotational: true}, holders: []string{"ours"}}
		var fitting []string
		for i := range rapid.IntRange(0, 4).Draw(t, "disks") {
			disk := v1alpha1.Disk{Name: fmt.Sprint("sd", i), ID: fmt.Sprint("id", i), SizeBytes: 100, Rotational: true}
			switch rapid.SampledFrom(strings.Fields("fits fits used held known small ssd")).Draw(t, "flaw") {
			case "used":
				disk.Unavailable = []string{"has partitions"}
			case "held":
				node.Spec.Claims = append(node.Spec.Claims, v1alpha1.Claim{DiskID: disk.ID, Kind: v1alpha1.ClaimHeld, Name: "ours"})
			case "known":
				want.known = append(want.known, disk.ID)
			case "small":
				disk.SizeBytes = 89
			case "ssd":
				disk.Rotational = false
			default:
				fitting = append(fitting, disk.ID)
			}
			node.Status.Disks = append(node.Status.Disks, disk)
		}
		if got := want.choose(node); (got.diskID != "") != (len(fitting) == 1) || got.diskID != "" && got.diskID != fitting[0] {
			t.Fatalf("of %v it chose %+v", fitting, got)
		}
		for _, disk := range node.Status.Disks {
			want.named = disk.Path()
			_, claimed := node.Claim(disk.ID)
			if got := want.choose(node); (got.diskID == disk.ID) != (disk.Available() && !claimed) || got.diskID == "" && got.problem == "" {
				t.Fatalf("naming %+v gave %+v", disk, got)
			}
		}
	})
}

func TestTheSuccessorsWeightFollowsItsSize(t *testing.T) {
	const tib = 1 << 40
	for _, c := range []struct{ old, oldBytes, newBytes, want int64 }{
		{1000, tib, tib + tib/200, 1000},
		{1000, tib, 2 * tib, 2000},
		{0, tib, 2 * tib, 2 * WeightOne},
		{1000, 0, tib, WeightOne},
		{1000, tib, 0, 1000},
	} {
		if got := successorWeight(c.old, c.oldBytes, c.newBytes); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestPace(t *testing.T) {
	start := metav1.Unix(0, 0)
	rate, left, known := Pace(&v1alpha1.DrainProgress{StartedAt: start, PGs: 100, PGsLeft: 80}, start.Add(10*time.Minute))
	if rate != 2 || left != 40*time.Minute || !known {
		t.Errorf("got %v a minute and %s left", rate, left)
	}
	if _, _, known := Pace(&v1alpha1.DrainProgress{StartedAt: start, PGs: 100, PGsLeft: 100}, start.Add(time.Minute)); known {
		t.Error("a drain that has not moved has a pace")
	}
}
