//go:build !linux

package node

import (
	"context"
	"errors"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

func runTask(ctx context.Context, _, _ string) (string, error) {
	return perform(ctx, func() (nodetask.Action, error) { return nil, errors.New("node tasks run only on Linux") })
}
