// Package pool runs StoragePools: their bricks, credentials, class and disruption budgets.
package pool

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const tiebreakerID = "tiebreaker"

// Member is a brick or the tiebreaker.
type Member struct {
	// Index is the position in spec.bricks, or volfile.Tiebreaker.
	Index int
	// Name is that of its StatefulSet, Service and Secret.
	Name string
	Spec v1alpha1.Brick
	// Status points into the pool's status, if that has the member yet.
	Status *v1alpha1.BrickStatus
}

// Members lists a pool's bricks in order, and then its tiebreaker. It leaves out those of removed sets.
func Members(pool *v1alpha1.StoragePool) []Member {
	return slices.DeleteFunc(everyMember(pool), func(m Member) bool { return m.removed(pool) })
}

// NotUp names the first member that is not up, and says why, or nothing. Given positions, it looks only at those.
func NotUp(pool *v1alpha1.StoragePool, among ...int) string {
	for _, m := range Members(pool) {
		if m.Status.State != v1alpha1.BrickUp && (len(among) == 0 || slices.Contains(among, m.Index)) {
			return fmt.Sprintf("%s is not up: %s", m, m.Status.Message)
		}
	}
	return ""
}

// MemberAt returns the member at a position, unless there is none or its set has been removed.
func MemberAt(pool *v1alpha1.StoragePool, index int) (Member, bool) {
	members := Members(pool)
	if at := slices.IndexFunc(members, func(m Member) bool { return m.Index == index }); at >= 0 {
		return members[at], true
	}
	return Member{}, false
}

func (m Member) removed(pool *v1alpha1.StoragePool) bool {
	return m.Index != volfile.Tiebreaker && pool.SetState(m.Index/pool.Spec.SetSize()) == v1alpha1.SetRemoved
}

func everyMember(pool *v1alpha1.StoragePool) []Member {
	var members []Member
	for index, spec := range pool.Spec.Bricks {
		member := Member{index, fmt.Sprintf("brick-%s-%d", pool.Name, index), spec, unseen()}
		if index < len(pool.Status.Bricks) {
			member.Status = &pool.Status.Bricks[index]
		}
		members = append(members, member)
	}
	if spec := pool.Spec.Tiebreaker; spec != nil {
		member := Member{volfile.Tiebreaker, "tiebreaker-" + pool.Name, v1alpha1.Brick{Node: spec.Node, Path: spec.Path}, unseen()}
		if pool.Status.Tiebreaker != nil {
			member.Status = pool.Status.Tiebreaker
		}
		members = append(members, member)
	}
	return members
}

func unseen() *v1alpha1.BrickStatus {
	return &v1alpha1.BrickStatus{State: v1alpha1.BrickDown, Message: "it has not started yet"}
}

// ID is the member's index as text, or "tiebreaker".
func (m Member) ID() string {
	if m.Index == volfile.Tiebreaker {
		return tiebreakerID
	}
	return strconv.Itoa(m.Index)
}

// PodName is the name of the member's one pod.
func (m Member) PodName() string { return m.Name + "-0" }

// Storage says where the member keeps its data.
func (m Member) Storage() string { return m.Spec.Location() }

func (m Member) String() string { return fmt.Sprintf("%s (%s)", brick.Name(m.Index), m.Storage()) }

// group names the members that must not fail together: a set's number, or "tiebreaker".
func (m Member) group(spec *v1alpha1.StoragePoolSpec) string {
	if m.Index == volfile.Tiebreaker {
		return m.ID()
	}
	return strconv.Itoa(m.Index / spec.SetSize())
}

// startStatus gives a pool its id, and each member a place in the status.
func startStatus(pool *v1alpha1.StoragePool) {
	status := &pool.Status
	if status.Health == "" {
		status.Health = v1alpha1.PoolCreating
	}
	if pool.Spec.External != nil {
		return
	}
	// The object's own UID needs no write to stay the same.
	if status.VolumeID = pool.Spec.VolumeID; status.VolumeID == "" {
		status.VolumeID = string(pool.UID)
	}
	settleLayout(pool)
	for len(status.Bricks) < len(pool.Spec.Bricks) {
		status.Bricks = append(status.Bricks, *unseen())
	}
	if pool.Spec.Tiebreaker != nil && status.Tiebreaker == nil {
		status.Tiebreaker = unseen()
	}
}
