package node

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/cryptclose"
	"github.com/stowage-dev/stowage/internal/nodetask/light"
	"github.com/stowage-dev/stowage/internal/nodetask/prepare"
	"github.com/stowage-dev/stowage/internal/nodetask/wipe"
	"github.com/stowage-dev/stowage/internal/settings"
)

func runTask(ctx context.Context, task, request string) (string, error) {
	host := hardware.Local(settings.AllowedDevices())
	bricks := brick.Host{Root: "/proc/1/root", FindDisk: host.Find}
	switch task {
	case nodetask.Light{}.Task():
		return decodeAndPerform(ctx, request, func(r nodetask.Light) (nodetask.Action, error) { return light.Plan(host, "/sys", r) })
	case nodetask.CloseEncrypted{}.Task():
		return performAlone(ctx, request, func(r nodetask.CloseEncrypted) (nodetask.Action, error) { return cryptclose.Plan(ctx, r) })
	case nodetask.Wipe{}.Task():
		return performAlone(ctx, request, func(r nodetask.Wipe) (nodetask.Action, error) { return wipe.Plan(ctx, host, r) })
	case nodetask.Prepare{}.Task():
		scratch, err := os.MkdirTemp("", "stowage-prepare-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(scratch)
		return performAlone(ctx, request, func(r nodetask.Prepare) (nodetask.Action, error) { return prepare.Plan(ctx, host, r, scratch) })
	case brick.Look{}.Task():
		return readBrick(ctx, request, bricks.Look)
	case brick.ReadLastWrites{}.Task():
		return readBrick(ctx, request, bricks.ReadLastWrites)
	case brick.TakeOver{}.Task():
		return changeBrick(ctx, request, bricks.TakeOver)
	case brick.BlameLastWrites{}.Task():
		return changeBrick(ctx, request, bricks.BlameLastWrites)
	default:
		return "", errUsage
	}
}

func readBrick[R nodetask.Request, Answer any](ctx context.Context, request string, read func(R) (Answer, error)) (string, error) {
	return decodeAndPerform(ctx, request, func(r R) (nodetask.Action, error) {
		answer, err := read(r)
		return func(context.Context) (string, error) {
			text, err := json.Marshal(answer)
			return string(text), err
		}, err
	})
}

func changeBrick[R nodetask.Request](ctx context.Context, request string, change func(R) error) (string, error) {
	return decodeAndPerform(ctx, request, func(r R) (nodetask.Action, error) {
		return func(context.Context) (string, error) { return "done", change(r) }, nil
	})
}

// performAlone keeps other tasks off the node's disks from the first check to the last write.
func performAlone[R nodetask.Request](ctx context.Context, text string, plan func(R) (nodetask.Action, error)) (string, error) {
	unlock, err := blockdev.LockNode(ctx)
	if err != nil {
		return "", fmt.Errorf("%s%w", nodetask.RefusedPrefix, err)
	}
	defer unlock() //nolint:errcheck // the lock goes with the process in any case
	return decodeAndPerform(ctx, text, plan)
}

func decodeAndPerform[R nodetask.Request](ctx context.Context, text string, plan func(R) (nodetask.Action, error)) (string, error) {
	return perform(ctx, func() (nodetask.Action, error) {
		var request R
		// A field that a newer CLI has added may be one that limits what is erased.
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			return nil, fmt.Errorf("the request is not one that this version of Stowage knows: %w", err)
		}
		return plan(request)
	})
}
