package rebuild

import (
	"fmt"
	"maps"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// dropUnjoined removes the sets that no client had and that hold nothing, and returns the blank storage that is left.
//
// A description is written only while every brick is up, so a set may have opened since.
// Hence its storage must be given, and what that holds decides.
func (a *Arrangement) dropUnjoined(described *volume.Description, blank []Found) ([]Found, error) {
	spec := &a.Pool.Spec
	for _, set := range a.Pool.SetsIn(v1alpha1.SetOpen) {
		if !unjoined(described, spec, set) {
			continue
		}
		absent, hollow := a.inspectSet(set)
		switch {
		case !hollow:
			a.Warnings = append(a.Warnings, fmt.Sprintf("set %d was joining or leaving, and is opened because it is not empty; "+
				"the volumes' quotas may not count its files, so take it out with `stowage pool remove-set`", set))
			continue
		case absent > len(blank):
			return nil, reconcile.Refusef("set %d was joining or leaving pool %s, and may hold files; give the storage of all its bricks, even if that is blank, "+
				"or other blank storage for one that is lost", set, a.Pool.Name)
		}
		blank = blank[:len(blank)-absent]
		maps.DeleteFunc(a.Members, func(index int, _ Found) bool { return index >= 0 && index/spec.SetSize() == set })
		spec.RemovedSets = append(spec.RemovedSets, int32(set))
		a.Warnings = append(a.Warnings, fmt.Sprintf("set %d was joining or leaving and its storage is empty, so it is left out; `stowage pool expand` adds a set", set))
	}
	return blank, nil
}

// unjoined tells whether a set was out of the clients' graph when the pool was last described.
func unjoined(described *volume.Description, spec *v1alpha1.StoragePoolSpec, set int) bool {
	if described == nil {
		return false
	}
	known := len(described.Generations)
	addedSince := known > 0 && described.Spec.Type == spec.Type && set*spec.SetSize() >= known
	return addedSince || !spec.StateOfSet(set, described.SetStates).Mounted()
}

// inspectSet counts the bricks of a set that were not found, and tells whether the others hold nothing.
func (a *Arrangement) inspectSet(set int) (absent int, hollow bool) {
	size := a.Pool.Spec.SetSize()
	hollow = true
	for index := set * size; index < (set+1)*size; index++ {
		if found, seated := a.Members[index]; seated {
			hollow = hollow && found.Names == 0
		} else {
			absent++
		}
	}
	return absent, hollow
}
