package pool

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestPickFindsDistinctHostsWheneverThereAreAny(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sets, size := rapid.IntRange(1, 4).Draw(t, "sets"), rapid.IntRange(1, 4).Draw(t, "size")
		var candidates []Candidate
		usable := 0
		for node, disks := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 6).Draw(t, "disks") {
			usable += min(disks, sets)
			for range disks {
				disk := v1alpha1.Disk{ID: fmt.Sprint(len(candidates)), SizeBytes: rapid.Int64Range(1, 4).Draw(t, "bytes"), Rotational: rapid.Bool().Draw(t, "spins")}
				candidates = append(candidates, Candidate{fmt.Sprint(node), disk})
			}
		}
		picked, err := Pick(candidates, sets, size)
		if possible := usable >= sets*size; possible != (err == nil) || possible && len(picked) != sets*size {
			t.Fatalf("possible = %t, but picked %d with error %v", possible, len(picked), err)
		}
		taken := map[string]bool{}
		for set := range slices.Chunk(picked, size) {
			for _, c := range set {
				if len(byNode(set)) != size || taken[c.Disk.ID] || c.Disk.SizeBytes < set[size-1].Disk.SizeBytes {
					t.Fatalf("bad set %v in %v", set, picked)
				}
				taken[c.Disk.ID] = true
			}
		}
	})
}

func TestQuorumAndRoom(t *testing.T) {
	for _, c := range []struct {
		kind v1alpha1.PoolType
		// up has a digit for each brick: its size, or 0 if it is down.
		up         string
		tiebreaker v1alpha1.BrickState
		health     v1alpha1.PoolHealth
		capacity   int64
	}{
		{v1alpha1.PoolReplica1, "23", "", v1alpha1.PoolHealthy, 5},
		{v1alpha1.PoolReplica1, "20", "", v1alpha1.PoolUnavailable, 2},
		{v1alpha1.PoolReplica2, "20", "", v1alpha1.PoolDegraded, 2},
		{v1alpha1.PoolReplica2, "02", "", v1alpha1.PoolUnavailable, 2},
		{v1alpha1.PoolReplica2, "02", v1alpha1.BrickUp, v1alpha1.PoolDegraded, 2},
		{v1alpha1.PoolReplica2, "20", v1alpha1.BrickDown, v1alpha1.PoolUnavailable, 2},
		{v1alpha1.PoolReplica3, "002043", "", v1alpha1.PoolUnavailable, 5},
		{v1alpha1.PoolArbiter, "871", "", v1alpha1.PoolHealthy, 7},
		{v1alpha1.PoolDisperse, "043", "", v1alpha1.PoolDegraded, 6},
		{v1alpha1.PoolDisperse, "400", "", v1alpha1.PoolUnavailable, 8},
	} {
		spec, status := v1alpha1.StoragePoolSpec{Type: c.kind}, v1alpha1.StoragePoolStatus{}
		if c.kind == v1alpha1.PoolDisperse {
			spec.Disperse = &v1alpha1.Disperse{Data: 2, Redundancy: 1}
		}
		if c.tiebreaker != "" {
			status.Tiebreaker = &v1alpha1.BrickStatus{State: c.tiebreaker}
		}
		for _, digit := range c.up {
			brick := v1alpha1.BrickStatus{State: v1alpha1.BrickDown}
			if brick.CapacityBytes = int64(digit - '0'); digit != '0' {
				brick.State = v1alpha1.BrickUp
			}
			status.Bricks = append(status.Bricks, brick)
		}
		if sumUp(&spec, &status, false); status.Health != c.health || status.CapacityBytes != c.capacity {
			t.Errorf("%+v: got %s with %d", c, status.Health, status.CapacityBytes)
		}
	}
}
