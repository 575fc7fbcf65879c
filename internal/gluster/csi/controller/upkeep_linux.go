package controller

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	mountPoll = 100 * time.Millisecond
	// restFactor keeps the upkeep of a pool with many volumes to a tenth of the time.
	restFactor = 9
	// reapplyEvery covers a brick that was away too briefly for the pool's status to show it.
	reapplyEvery = 5 * time.Minute
	// limitRounding is more than statfs adds to a limit.
	limitRounding = 1 << 20
	// healRoom is lent to a full volume, because its quota refuses a heal's writes too.
	healRoom = 16 << 20
)

// upkeep is the one goroutine that looks after a pool, so a silent pool stops only its own.
type upkeep struct {
	service *Service
	pool    *pool

	bricks    bricks
	reapplied time.Time
	quotas    map[string]quotaState
}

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

func (u *upkeep) run(ctx context.Context) {
	var lastFailure string
	for {
		started := time.Now()
		err := u.round(ctx)
		if failure := fmt.Sprint(err); failure != lastFailure && ctx.Err() == nil {
			if lastFailure = failure; err != nil && !errors.Is(err, volume.ErrNotMounted) {
				slog.Warn("the upkeep of a pool is incomplete", "pool", u.pool.name, "cause", err)
			}
		}
		rest := max(u.service.Interval, min(restFactor*time.Since(started), time.Minute))
		if !u.pool.loaded() {
			rest = mountPoll
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
	}
}

// round returns the first failure, after it has seen to every volume.
func (u *upkeep) round(ctx context.Context) (first error) {
	if err := u.pool.refresh(); err != nil {
		return err
	}
	now := bricksOf(u.pool.object.Load())
	// Each change to a directory while a brick is away is one more heal, and would not reach that brick.
	reapply := now.allUp && (now != u.bricks || time.Since(u.reapplied) > reapplyEvery)
	if u.bricks = now; reapply {
		u.reapplied = time.Now()
	}
	first = u.describe()
	quotas := map[string]quotaState{}
	for _, name := range u.pool.names() {
		var err error
		switch record, known := u.pool.recall(name); {
		case !known || ctx.Err() != nil:
		case record.State != volume.Live && u.purged(name):
			u.pool.forget(name)
		case record.Kind.IsFile():
			err = u.fenceIfLost(ctx, record)
		case u.pool.store.HasQuota(record):
			if quotas[name], err = u.keepQuota(ctx, record, reapply); err != nil && reapply {
				u.reapplied = time.Time{}
			}
		}
		if first == nil && !errors.Is(err, fs.ErrNotExist) {
			first = err
		}
	}
	u.pool.lastRound.Store(&lastRound{time.Now(), quotas})
	if u.quotas = quotas; len(quotas) > 0 {
		return errors.Join(first, u.pool.store.EnforceQuotas())
	}
	return first
}

// describe keeps the pool's settings on its bricks, for an import.
func (u *upkeep) describe() error {
	object := u.pool.object.Load()
	if object.Spec.External != nil || !u.bricks.allUp {
		return nil
	}
	return u.pool.store.Describe(object)
}

func (u *upkeep) purged(name string) bool {
	_, err := u.pool.store.Get(name)
	return errors.Is(err, volume.ErrNotFound)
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

// fenceIfLost starts to take an image from a holder that was given up. It does not wait for the copy.
func (u *upkeep) fenceIfLost(ctx context.Context, record volume.Record) error {
	lost := func(holder volume.Holder) (bool, error) { return u.service.Cluster.Lost(ctx, holder) }
	if unfinished := record.Fencing || u.pool.store.HasOldImage(record); !unfinished {
		holder, err := u.pool.store.Holder(record)
		if err != nil || holder == (volume.Holder{}) {
			return err
		}
		if gone, err := lost(holder); err != nil || !gone {
			return err
		}
	}
	id := volume.ID{Pool: u.pool.name, Name: record.Name}
	go func() {
		_, err := onVolume(ctx, u.service, id.String(), func(p *pool, name string) (volume.Record, error) {
			fenced, err := p.store.Fence(name, p.setRoom(), lost)
			if err != nil {
				u.service.Cluster.Warn(ctx, record, "FencingFailed", fmt.Sprintf("volume %s cannot leave its lost node yet: %v", id, err))
			}
			// Also after a failure, which may have left the fence half built.
			if current, err := p.store.Get(name); err == nil {
				p.remember(current)
			}
			return fenced, err
		})
		if code := status.Code(err); code != codes.Aborted && code != codes.DeadlineExceeded {
			slog.Info("fenced an image", "volume", id, "failure", err)
		}
	}()
	return nil
}
