package v1alpha1

import "slices"

// SetState is how far a set takes part in its pool.
// +kubebuilder:validation:Enum=New;Standby;Closed
type SetState string

// The states of a set. Only the first three are ever stored.
const (
	// SetNew has bricks that may still be stamped. No client has ever known it.
	SetNew SetState = "New"
	// SetStandby runs, and is left out of the clients' graph. Meanwhile no volume is made or erased.
	SetStandby SetState = "Standby"
	// SetClosed serves the files that it has, and is given no new ones.
	SetClosed SetState = "Closed"
	// SetOpen is a full member.
	SetOpen SetState = "Open"
	// SetRemoved is in spec.removedSets.
	SetRemoved SetState = "Removed"
)

// Mounted tells whether clients have a set in this state in their graph.
func (s SetState) Mounted() bool { return s == SetOpen || s == SetClosed }

// SetInTransit is a set that is on its way into or out of its pool.
type SetInTransit struct {
	// Set is the set's number, from 0.
	// +required
	Set int32 `json:"set"`
	// State is how far it takes part.
	// +required
	State SetState `json:"state"`
}

// StateOfSet is the state of a set, given those that are in transit.
func (s *StoragePoolSpec) StateOfSet(set int, inTransit []SetInTransit) SetState {
	if slices.Contains(s.RemovedSets, int32(set)) {
		return SetRemoved
	}
	for _, moving := range inTransit {
		if int(moving.Set) == set {
			return moving.State
		}
	}
	return SetOpen
}

// SetState is the state of one of the pool's sets.
func (p *StoragePool) SetState(set int) SetState { return p.Spec.StateOfSet(set, p.Status.SetStates) }

// SetsIn lists the numbers of the sets that are in one of these states.
func (p *StoragePool) SetsIn(states ...SetState) []int {
	var sets []int
	for set := range p.Spec.Sets() {
		if slices.Contains(states, p.SetState(set)) {
			sets = append(sets, set)
		}
	}
	return sets
}

// PutSet records the state of a set. An open or a removed set needs no record.
func (s *StoragePoolStatus) PutSet(set int, state SetState) {
	s.SetStates = slices.DeleteFunc(s.SetStates, func(moving SetInTransit) bool { return int(moving.Set) == set })
	if state != SetOpen && state != SetRemoved {
		s.SetStates = append(s.SetStates, SetInTransit{int32(set), state})
		slices.SortFunc(s.SetStates, func(a, b SetInTransit) int { return int(a.Set - b.Set) })
	}
}
