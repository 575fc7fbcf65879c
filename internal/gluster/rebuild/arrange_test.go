package rebuild_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/rebuild"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const id = "11111111-1111-4111-8111-111111111111"

// scatter gives a spec its bricks, and returns what each of its members holds.
func scatter(spec *v1alpha1.StoragePoolSpec, sets int) (all []rebuild.Found) {
	spec.VolumeID, spec.Bricks = id, nil
	for i := range sets * spec.SetSize() {
		spec.Bricks = append(spec.Bricks, v1alpha1.Brick{Node: fmt.Sprint("n", i), Path: "/b"})
	}
	add := func(index int, place v1alpha1.Brick) {
		stamp := brick.NewConfig(volfile.Volume{Name: "p", ID: id, Spec: *spec}, index, "", "").Stamp
		all = append(all, rebuild.Found{Place: place, Finding: brick.Finding{VolumeID: id, Stamp: &stamp, Pool: &volume.Description{Spec: *spec.Portable()}}})
	}
	for index, place := range spec.Bricks {
		add(index, place)
	}
	if t := spec.Tiebreaker; t != nil {
		add(volfile.Tiebreaker, v1alpha1.Brick{Node: t.Node, Path: t.Path})
	}
	return all
}

func TestBricksInAnyOrderGiveTheirPool(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		for _, spec := range []v1alpha1.StoragePoolSpec{
			{Type: v1alpha1.PoolReplica1, SingleVolume: true},
			{Type: v1alpha1.PoolReplica2, Tiebreaker: &v1alpha1.Tiebreaker{Node: "t", Path: "/t"}},
			{Type: v1alpha1.PoolArbiter, TLS: true, StorageClassName: "c", Options: map[string]string{"storage.reserve": "5"}},
			{Type: v1alpha1.PoolDisperse, Disperse: &v1alpha1.Disperse{Data: 4, Redundancy: 2}, ReclaimPolicy: v1alpha1.ReclaimArchive},
		} {
			given := scatter(&spec, 1+random.IntN(4))
			random.Shuffle(len(given), func(i, j int) { given[i], given[j] = given[j], given[i] })
			if spec.Type != v1alpha1.PoolReplica1 && random.IntN(2) == 0 {
				given[0].Finding = brick.Finding{Blank: true}
			}
			got, err := rebuild.Arrange(given)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(spec, got.Pool.Spec); diff != "" {
				t.Fatal(diff)
			}
		}
	}
}

func TestWhatIsNoPresentBrickIsRefused(t *testing.T) {
	type bricks = []rebuild.Found
	copyOf := func(f rebuild.Found) rebuild.Found { f.Place.Node, f.Stamp = "spare", new(*f.Stamp); return f }
	blank := brick.Finding{Blank: true}
	for want, spoil := range map[string]func(bricks) bricks{
		"is given twice":                     func(b bricks) bricks { return append(b, b[0]) },
		"so one is a copy":                   func(b bricks) bricks { return append(b, copyOf(b[0])) },
		"spare:/b was brick 0 until n0:/b":   func(b bricks) bricks { b = slices.Insert(b, 0, copyOf(b[0])); b[1].Stamp.Generation++; return b },
		"n0:/b was brick 0 until it was":     func(b bricks) bricks { b[2].Pool.Serial, b[2].Pool.Generations = 1, []int32{1}; return b },
		"give the bricks of one pool":        func(b bricks) bricks { b[1].VolumeID, b[1].Stamp.VolumeID = "other", "other"; return b },
		"dropped extended attributes":        func(b bricks) bricks { b[1].VolumeID = ""; return b },
		"see `stowage pool adopt`":           func(b bricks) bricks { b[1].Stamp = nil; return b },
		"still runs":                         func(b bricks) bricks { b[1].Served = true; return b },
		"also has brick 5":                   func(b bricks) bricks { return b[:5] },
		"brick 3 of pool p is missing":       func(b bricks) bricks { b[3].Finding, b[4].Finding = blank, blank; return b },
		"holds no brick, and pool p lacks 0": func(b bricks) bricks { return append(b, rebuild.Found{Finding: blank}) },
		"whose set has left":                 func(b bricks) bricks { b[0].Pool.Serial, b[0].Pool.Spec.RemovedSets = 1, []int32{1}; return b },
		"none of this storage":               func(bricks) bricks { return bricks{{Finding: blank}} },
	} {
		if _, err := rebuild.Arrange(spoil(scatter(&v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3}, 2))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheNewestStampGivesTheShape(t *testing.T) {
	given := scatter(&v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3}, 2)
	given[0].Stamp.Bricks = 3 // it was down while a set was added
	for i := range given {
		given[i].Stamp.Revision, given[i].Pool = int32(min(i, 1)), nil
	}
	got, err := rebuild.Arrange(given)
	if err != nil || len(got.Pool.Spec.Bricks) != 6 || got.Pool.Spec.ReclaimPolicy != v1alpha1.ReclaimRetain || len(got.Warnings) != 1 {
		t.Errorf("got %+v, and the error %v", got, err)
	}
}
