// Package rebuild brings a pool and its PersistentVolumes back from the bricks alone.
package rebuild

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Found is some storage, and what it holds.
type Found struct {
	Place v1alpha1.Brick
	brick.Finding
}

func (f Found) String() string { return f.Place.Location() }

// Arrangement is the pool that some bricks make up.
type Arrangement struct {
	Pool *v1alpha1.StoragePool
	// Members has the storage of each brick by its index, and the tiebreaker's. A blank one stands in for a lost brick.
	Members  map[int]Found
	Warnings []string
}

// Arrange puts bricks in their order, by their stamps. It refuses whatever is not a present brick of the one pool.
func Arrange(given []Found) (Arrangement, error) {
	stamped, blank, err := sortOut(given)
	if err != nil {
		return Arrangement{}, err
	}
	shape := *slices.MaxFunc(stamped, func(a, b Found) int { return cmp.Compare(a.Stamp.Revision, b.Stamp.Revision) }).Stamp
	described := newestDescription(stamped)
	a := Arrangement{Pool: &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: shape.Pool}}, Members: map[int]Found{}}
	a.takeSettings(shape, described, slices.ContainsFunc(stamped, func(f Found) bool { return f.Single }))
	for _, found := range stamped {
		if err := a.seat(found, described); err != nil {
			return Arrangement{}, err
		}
	}
	if blank, err = a.dropUnjoined(described, blank); err != nil {
		return Arrangement{}, err
	}
	if err := a.fill(blank); err != nil {
		return Arrangement{}, err
	}
	return a, a.finish()
}

// sortOut returns the bricks, the later generation of each first, and the blank storage.
func sortOut(given []Found) (stamped, blank []Found, err error) {
	for i, found := range given {
		switch {
		case slices.ContainsFunc(given[:i], func(other Found) bool { return other.Place == found.Place }):
			return nil, nil, reconcile.Refusef("%s is given twice", found)
		case found.Blank:
			blank = append(blank, found)
		case found.Stamp == nil && found.VolumeID != "":
			return nil, nil, reconcile.Refusef("%s is a brick of the Gluster volume %s, and has no stamp of Stowage's; if it is Kadalu's, see `stowage pool adopt`", found, found.VolumeID)
		case found.Stamp == nil:
			return nil, nil, reconcile.Refusef("%s has files in its brick directory, but is no brick; leave it out", found)
		case found.VolumeID != found.Stamp.VolumeID:
			return nil, nil, reconcile.Refusef("%s has its stamp but not its volume id, as after a copy that dropped extended attributes; restore it with them", found)
		case found.Stamp.Check() != nil:
			return nil, nil, reconcile.Refusef("the stamp of %s is damaged: %w; check its file system, or give blank storage in its place", found, found.Stamp.Check())
		case found.Served:
			return nil, nil, reconcile.Refusef("a Gluster server has %s open, so its pool %s still runs; stop that first", found, found.Stamp.Pool)
		case len(stamped) > 0 && found.VolumeID != stamped[0].VolumeID:
			return nil, nil, reconcile.Refusef("%s belongs to pool %s (volume %s), and %s to pool %s (volume %s); give the bricks of one pool",
				found, found.Stamp.Pool, found.VolumeID, stamped[0], stamped[0].Stamp.Pool, stamped[0].VolumeID)
		default:
			stamped = append(stamped, found)
		}
	}
	if len(stamped) == 0 {
		return nil, nil, reconcile.Refusef("none of this storage holds a brick; a path is the directory that has data/brick in it")
	}
	slices.SortStableFunc(stamped, func(a, b Found) int { return cmp.Compare(b.Stamp.Generation, a.Stamp.Generation) })
	return stamped, blank, nil
}

// newestDescription is nil for a pool that was never described.
func newestDescription(stamped []Found) (newest *volume.Description) {
	for _, found := range stamped {
		if found.Pool != nil && (newest == nil || found.Pool.Serial > newest.Serial) {
			newest = found.Pool
		}
	}
	return newest
}

// takeSettings takes the shape from the stamps, and the rest from the description.
func (a *Arrangement) takeSettings(shape brick.Stamp, described *volume.Description, single bool) {
	spec := &a.Pool.Spec
	if described != nil {
		described.Spec.DeepCopyInto(spec)
	} else {
		spec.SingleVolume, spec.ReclaimPolicy = single, v1alpha1.ReclaimRetain
		a.Warnings = append(a.Warnings, "the bricks do not have the pool's settings, so it gets no TLS, no options and the reclaim policy Retain")
	}
	spec.Type, spec.VolumeID, spec.Bricks = shape.Type, shape.VolumeID, make([]v1alpha1.Brick, shape.Bricks)
	if spec.Disperse = nil; shape.Redundancy > 0 {
		spec.Disperse = &v1alpha1.Disperse{Data: int32(shape.SetSize - shape.Redundancy), Redundancy: int32(shape.Redundancy)}
	}
	if shape.Tiebreaker {
		spec.Tiebreaker = &v1alpha1.Tiebreaker{}
	}
}

// indexes lists the members that the pool has now.
func (a *Arrangement) indexes() (all []int) {
	spec := &a.Pool.Spec
	for index := range spec.Bricks {
		if a.Pool.SetState(index/spec.SetSize()) != v1alpha1.SetRemoved {
			all = append(all, index)
		}
	}
	if spec.Tiebreaker != nil {
		all = append(all, volfile.Tiebreaker)
	}
	return all
}

func (a *Arrangement) seat(found Found, described *volume.Description) error {
	index, generation := found.Stamp.Index, found.Stamp.Generation
	other, taken := a.Members[index]
	switch {
	case !slices.Contains(a.indexes(), index):
		return reconcile.Refusef("%s was %s, whose set has left the pool; leave it out", found, brick.Name(index))
	case taken && other.Stamp.Generation == found.Stamp.Generation:
		return reconcile.Refusef("%s and %s are both %s, so one is a copy; give only the one that served last", other, found, brick.Name(index))
	case taken:
		return reconcile.Refusef("%s was %s until %s replaced it; leave it out", found, brick.Name(index), other)
	case described != nil && index >= 0 && index < len(described.Generations) && generation < described.Generations[index]:
		return reconcile.Refusef("%s was %s until it was replaced, and lacks what was written since; give its successor, or blank storage if that is lost", found, brick.Name(index))
	}
	a.Members[index] = found
	return nil
}

// fill gives blank storage the places of lost bricks, if every set can serve without them.
func (a *Arrangement) fill(blank []Found) error {
	missing := slices.DeleteFunc(a.indexes(), func(index int) bool { _, seated := a.Members[index]; return seated })
	var names []string
	for _, index := range missing {
		if names = append(names, brick.Name(index)); index != volfile.Tiebreaker && !a.hasQuorum(index/a.Pool.Spec.SetSize()) {
			return reconcile.Refusef("%s of pool %s is missing, and its set cannot serve with the bricks that are left; give more of them", brick.Name(index), a.Pool.Name)
		}
	}
	switch {
	case len(blank) > len(missing):
		return reconcile.Refusef("%s holds no brick, and pool %s lacks %d; a path is the directory that has data/brick in it", blank[len(blank)-1], a.Pool.Name, len(missing))
	case len(blank) < len(missing):
		return reconcile.Refusef("pool %s also has %s; give the storage of each, or blank storage in the place of one that is lost", a.Pool.Name, strings.Join(names, ", "))
	}
	for i, index := range missing {
		a.Members[index] = blank[i]
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s is lost, and %s stands in for it without serving; refill it with `stowage pool replace-brick`", brick.Name(index), blank[i]))
	}
	return nil
}

func (a *Arrangement) hasQuorum(set int) bool {
	spec := &a.Pool.Spec
	present, voters := 0, spec.SetSize()
	for index := range a.Members {
		if index == volfile.Tiebreaker || index/spec.SetSize() == set {
			present++
		}
	}
	if spec.Tiebreaker != nil {
		voters++
	}
	_, hasFirst := a.Members[set*spec.SetSize()]
	if spec.Disperse != nil {
		return present >= int(spec.Disperse.Data)
	}
	return 2*present > voters || 2*present == voters && hasFirst
}

// finish writes the places into the spec.
func (a *Arrangement) finish() error {
	spec := &a.Pool.Spec
	for index := range spec.Bricks {
		// A removed set keeps its positions, and nothing runs there.
		spec.Bricks[index] = v1alpha1.Brick{PVC: fmt.Sprintf("removed-%d", index)}
	}
	for _, index := range slices.Sorted(maps.Keys(a.Members)) {
		found := a.Members[index]
		switch {
		case index != volfile.Tiebreaker:
			spec.Bricks[index] = found.Place
			spec.Bricks[index].FileSystemUUID = found.FileSystemUUID
		case found.Place.Path == "":
			return reconcile.Refusef("the tiebreaker needs a path, and %s is none", found)
		default:
			spec.Tiebreaker = &v1alpha1.Tiebreaker{Node: found.Place.Node, Path: found.Place.Path}
		}
	}
	if spec.SharesNodes() && !spec.AllowSharedNodes {
		spec.AllowSharedNodes = true
		a.Warnings = append(a.Warnings, "two members of a set are now on one node, and will fail together")
	}
	return nil
}
