//go:build !linux

package isolate

import (
	"context"
	"errors"
)

// Run fails, since pools of cores exist only on Linux.
func Run(context.Context, Request, func(error)) (int, error) {
	return 1, errors.New("isolate runs inside a container, on Linux")
}
