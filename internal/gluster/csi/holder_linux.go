package csi

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const usersPoll = time.Second

// runHolder keeps a pool mounted on its node. Asked to stop, it first waits for the pool's users.
// It outlives upgrades, so what it reads of the plugin's state must never change.
func runHolder(ctx context.Context, pool string, dirs node.Dirs, metaLink string) error {
	if pool == "" {
		return errors.New("a mount holder needs --pool")
	}
	debug.SetGCPercent(leanGC)
	holding, letGo := context.WithCancel(context.WithoutCancel(ctx))
	defer letGo()
	context.AfterFunc(ctx, func() {
		awaitNoUsers(pool, dirs)
		letGo()
	})
	client := mount.Client{Pool: pool, SecretDir: volfile.SecretDir, Point: dirs.PoolMount(pool), MetaLink: metaLink}
	group, holding := errgroup.WithContext(holding)
	group.Go(func() error { return client.Keep(holding) })
	group.Go(func() error {
		return serveReadiness(holding, func() error {
			table, err := mount.ReadTable()
			if err == nil && !table.Has(client.Point) {
				return volume.ErrNotMounted
			}
			return err
		})
	})
	return group.Wait()
}

func awaitNoUsers(pool string, dirs node.Dirs) {
	for told := []string(nil); ; time.Sleep(usersPoll) {
		users, err := dirs.Users(pool)
		if err == nil && len(users) == 0 {
			return
		}
		if told == nil || !slices.Equal(users, told) {
			slog.Info("asked to stop, and waiting until nothing uses the pool on this node", "pool", pool, "users", users, "unreadable", err)
			told = append([]string{}, users...)
		}
	}
}
