package controller

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const (
	mountPoll = 100 * time.Millisecond
	// restFactor keeps the upkeep of a pool with many volumes to a tenth of the time.
	restFactor = 9
	// reapplyEvery covers a brick that was away too briefly for the pool's status to show it.
	reapplyEvery = 5 * time.Minute
)

// upkeep is the one goroutine that looks after a pool, so a silent pool stops only its own.
type upkeep struct {
	service *Service
	pool    *pool

	bricks    bricks
	reapplied time.Time
	quotas    map[string]quotaState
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
