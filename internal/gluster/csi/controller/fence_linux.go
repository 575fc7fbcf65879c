package controller

import (
	"context"
	"fmt"
	"log/slog"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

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
