// Package rpc is what the driver's controller and node services share: deadlines, errors, identity and the socket.
package rpc

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const (
	// Deadline is the longest that any caller waits.
	Deadline = 45 * time.Second
	// LaneWidth is how many calls may be under way, or stuck, in one lane.
	LaneWidth = 32
)

// Calls runs work that may block in the kernel for as long as a pool is silent.
// Such work cannot be interrupted, so it goes on alone once its caller has left,
// and keeps its keys until it ends. The zero value is ready for use.
type Calls struct {
	mu    sync.Mutex
	busy  map[string]bool
	lanes map[string]int
}

// Do runs work unless other work has one of the keys, or the lane is full. A lane
// belongs to one pool, which so cannot take the threads that others need. The error is a gRPC status.
func Do[T any](ctx context.Context, c *Calls, lane string, keys []string, work func() (T, error)) (result T, err error) {
	if err := c.enter(lane, keys); err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome)
	go func() {
		result, err := work()
		c.leave(lane, keys)
		select {
		case done <- outcome{result, err}:
		case <-ctx.Done():
			if err != nil {
				slog.Warn("work failed after its caller had left", "on", keys, "cause", err)
			}
		}
	}()
	select {
	case ended := <-done:
		return ended.result, Status(ended.err)
	case <-ctx.Done():
		return result, status.Errorf(codes.DeadlineExceeded, "work on %s goes on, but has not ended yet; if it is not a copy, see `stowage pool ls`", keys[0])
	}
}

func (c *Calls) enter(lane string, keys []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy == nil {
		c.busy, c.lanes = map[string]bool{}, map[string]int{}
	}
	if i := slices.IndexFunc(keys, func(key string) bool { return c.busy[key] }); i >= 0 {
		return status.Errorf(codes.Aborted, "earlier work on %s has not ended yet", keys[i])
	}
	if c.lanes[lane] >= LaneWidth {
		return status.Errorf(codes.Aborted, "%d calls already wait for pool %s", LaneWidth, lane)
	}
	c.lanes[lane]++
	for _, key := range keys {
		c.busy[key] = true
	}
	return nil
}

func (c *Calls) leave(lane string, keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lanes[lane]--
	for _, key := range keys {
		delete(c.busy, key)
	}
}

// Status gives an error the code that CSI prescribes for it.
func Status(err error) error {
	if _, has := status.FromError(err); has {
		return err
	}
	switch {
	case errors.Is(err, volume.ErrNotFound):
		return status.Error(codes.NotFound, err.Error())
	case errors.Is(err, volume.ErrInUse):
		return status.Error(codes.FailedPrecondition, err.Error())
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return status.Error(codes.ResourceExhausted, err.Error())
	case errors.Is(err, volume.ErrNotMounted), errors.Is(err, syscall.ENOTCONN):
		return status.Errorf(codes.Unavailable, "%v; see `stowage pool ls`", err)
	}
	return status.Error(codes.Internal, err.Error())
}
