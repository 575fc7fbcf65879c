package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// The reasons of a pool's conditions.
const (
	ReasonHealthy        = "Healthy"
	ReasonCreating       = "Creating"
	ReasonBrickDown      = "BrickDown"
	ReasonHealing        = "Healing"
	ReasonNoQuorum       = "NoQuorum"
	ReasonBrickRefused   = "BrickRefused"
	ReasonSplitBrain     = "SplitBrain"
	ReasonInvalidOptions = "InvalidOptions"
	ReasonNameTaken      = "NameTaken"
	ReasonHostDown       = "HostDown"
	ReasonSuspended      = "Suspended"
	ReasonVolumesRemain  = "VolumesRemain"
	ReasonStopping       = "Stopping"
	ReasonFailed         = "Failed"
)

// sumUp works out the sets' and the pool's health and usage from the bricks'.
// A pool that has not been offered to clients is Creating, whatever its bricks say.
func sumUp(spec *v1alpha1.StoragePoolSpec, status *v1alpha1.StoragePoolStatus, creating bool) {
	health := v1alpha1.PoolHealthy
	status.Sets, status.PoolUsage = nil, v1alpha1.PoolUsage{}
	for bricks := range slices.Chunk(status.Bricks, spec.SetSize()) {
		set := sumUpSet(spec, bricks, status.Tiebreaker)
		state := spec.StateOfSet(len(status.Sets), status.SetStates)
		switch state {
		case v1alpha1.SetRemoved:
			set = v1alpha1.SetStatus{Health: v1alpha1.PoolRemoved}
		case v1alpha1.SetNew:
			set.Health = v1alpha1.PoolCreating
		}
		if status.Sets = append(status.Sets, set); !state.Mounted() {
			continue
		}
		status.CapacityBytes += set.CapacityBytes
		status.FreeBytes += set.FreeBytes
		status.PendingHeals += set.PendingHeals
		status.SplitBrains += set.SplitBrains
		if health != v1alpha1.PoolUnavailable && set.Health != v1alpha1.PoolHealthy {
			health = set.Health
		}
	}
	if status.Health = health; creating {
		status.Health = v1alpha1.PoolCreating
	}
}

func sumUpSet(spec *v1alpha1.StoragePoolSpec, bricks []v1alpha1.BrickStatus, tiebreaker *v1alpha1.BrickStatus) v1alpha1.SetStatus {
	set := v1alpha1.SetStatus{PoolUsage: setUsage(spec, bricks)}
	voters := slices.Clone(bricks)
	if tiebreaker != nil {
		voters = append(voters, *tiebreaker)
		// Until it forgets its blame, the healed brick cannot serve alone.
		set.PendingHeals = max(set.PendingHeals, min(tiebreaker.PendingHeals, 1))
	}
	up := 0
	for _, voter := range voters {
		if voter.State == v1alpha1.BrickUp {
			up++
		}
	}
	switch {
	case spec.Disperse != nil:
		set.Quorum = up >= int(spec.Disperse.Data)
	case 2*up == len(voters): // Gluster gives a tie to the first brick
		set.Quorum = bricks[0].State == v1alpha1.BrickUp
	default:
		set.Quorum = 2*up > len(voters)
	}
	switch {
	case !set.Quorum:
		set.Health = v1alpha1.PoolUnavailable
	case up < len(voters) || set.PendingHeals > 0:
		set.Health = v1alpha1.PoolDegraded
	default:
		set.Health = v1alpha1.PoolHealthy
	}
	return set
}

// setUsage has the room of the smallest and fullest brick, and the longest backlog: the good bricks all list the same files.
func setUsage(spec *v1alpha1.StoragePoolSpec, bricks []v1alpha1.BrickStatus) (usage v1alpha1.PoolUsage) {
	for index, brick := range bricks {
		usage.PendingHeals, usage.SplitBrains = max(usage.PendingHeals, brick.PendingHeals), max(usage.SplitBrains, brick.SplitBrains)
		switch {
		case brick.CapacityBytes == 0, spec.Type == v1alpha1.PoolArbiter && index == 2:
		case usage.CapacityBytes == 0:
			usage.CapacityBytes, usage.FreeBytes = brick.CapacityBytes, brick.FreeBytes
		default:
			usage.CapacityBytes, usage.FreeBytes = min(usage.CapacityBytes, brick.CapacityBytes), min(usage.FreeBytes, brick.FreeBytes)
		}
	}
	if spec.Disperse != nil {
		usage.CapacityBytes *= int64(spec.Disperse.Data)
		usage.FreeBytes *= int64(spec.Disperse.Data)
	}
	return usage
}

// verdict names the thing that most needs attention.
func verdict(pool *v1alpha1.StoragePool) reconcile.Outcome {
	status := pool.Status
	refused, down := membersIn(pool, v1alpha1.BrickRefused), membersIn(pool, v1alpha1.BrickDown)
	down = cmp.Or(down, waitingToJoin(pool))
	switch {
	case refused != "":
		return reconcile.Stalled(ReasonBrickRefused, "%s", refused)
	case status.SplitBrains > 0:
		return reconcile.Stalled(ReasonSplitBrain, "%d files have copies that disagree, and Gluster cannot choose among them", status.SplitBrains)
	case status.Health == v1alpha1.PoolCreating && down == "":
		return reconcile.Waiting(ReasonCreating, "stamping the bricks")
	case status.Health == v1alpha1.PoolCreating:
		return reconcile.Waiting(ReasonCreating, "%s", down)
	case status.Health == v1alpha1.PoolUnavailable && pool.Spec.VolumeID != "" && status.CapacityBytes == 0:
		return reconcile.Waiting(ReasonCreating, "%s", down)
	case status.Health == v1alpha1.PoolUnavailable:
		set := slices.IndexFunc(status.Sets, func(s v1alpha1.SetStatus) bool { return s.Health == v1alpha1.PoolUnavailable })
		return reconcile.Waiting(ReasonNoQuorum, "set %d has no quorum: %s", set, down)
	case down != "":
		return reconcile.Waiting(ReasonBrickDown, "%s", down)
	case status.PendingHeals > 0:
		return reconcile.Waiting(ReasonHealing, "files that wait to be healed: %d", status.PendingHeals)
	}
	return reconcile.Ready(ReasonHealthy, "every brick is up, with nothing to heal")
}

// waitingToJoin describes a brick that an operation has yet to fill, or has left blank.
func waitingToJoin(pool *v1alpha1.StoragePool) string {
	if pool.Status.Health == v1alpha1.PoolCreating {
		return ""
	}
	return membersIn(pool, v1alpha1.BrickBlank)
}

// membersIn describes the first member in a state, and counts the others.
func membersIn(pool *v1alpha1.StoragePool, state v1alpha1.BrickState) string {
	members := slices.DeleteFunc(Members(pool), func(m Member) bool { return m.Status.State != state })
	if len(members) == 0 {
		return ""
	}
	text := fmt.Sprintf("%s is %s: %s", members[0], strings.ToLower(string(state)), members[0].Status.Message)
	if len(members) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(members)-1)
	}
	return text
}
