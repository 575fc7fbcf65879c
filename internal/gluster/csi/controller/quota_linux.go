package controller

import (
	"context"
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	// limitRounding is more than statfs adds to a limit.
	limitRounding = 1 << 20
	// healRoom is lent to a full volume, because its quota refuses a heal's writes too.
	healRoom = 16 << 20
)

// bricks is as much of a pool's status as bears on its quotas.
type bricks struct {
	allUp, healing bool
	// lending is true while a mover may raise limits.
	lending  bool
	openSets int
}

func bricksOf(object *v1alpha1.StoragePool) bricks {
	status := &object.Status
	now := bricks{
		allUp: true, healing: status.PendingHeals > 0,
		lending: status.Moving && status.Operation != "", openSets: len(object.SetsIn(v1alpha1.SetOpen)),
	}
	for index, brick := range status.Bricks {
		if brick.State != v1alpha1.BrickUp && object.SetState(index/object.Spec.SetSize()).Mounted() {
			now.allUp = false
		}
	}
	return now
}

type quotaState struct {
	used, lent int64
	over       bool
}

func (u *upkeep) keepQuota(ctx context.Context, record volume.Record, reapply bool) (quotaState, error) {
	store, last := u.pool.store, u.quotas[record.Name]
	usage, err := store.Usage(record)
	if err != nil {
		return last, err
	}
	state := quotaState{used: usage.Used, over: usage.Used > record.SizeBytes}
	if u.bricks.allUp && u.bricks.healing && usage.Used+limitRounding > record.SizeBytes {
		// Once for each spell of healing, or a pod that goes on writing would push it ever higher.
		if state.lent = last.lent; state.lent == 0 {
			state.lent = max(0, usage.Used-record.SizeBytes) + healRoom
		}
	}
	limit := record.SizeBytes + state.lent
	off := usage.Limit - limit
	if moversLoan := u.bricks.lending && off > limitRounding; !moversLoan && (reapply || off > limitRounding || off < -limitRounding) {
		// An expansion may have come between.
		if current, known := u.pool.recall(record.Name); known {
			err = store.SetLimit(record, current.SizeBytes+state.lent)
		}
	}
	if err == nil && (reapply || usage.Used != last.used) {
		err = store.ShareUsage(record, usage.Used)
	}
	if err != nil {
		return last, err
	}
	if state.over && !last.over {
		u.service.Cluster.Warn(ctx, record, "VolumeOverSize", fmt.Sprintf(
			"volume %s/%s holds %s, which is more than its size of %s; delete files or enlarge the claim",
			u.pool.name, record.Name, size.Format(usage.Used), size.Format(record.SizeBytes)))
	}
	return state, nil
}
