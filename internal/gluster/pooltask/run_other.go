//go:build !linux

package pooltask

import (
	"context"
	"errors"
)

// Run is the role, which only Linux has.
func Run(context.Context, []string) error { return errors.New("a pool's tasks run only on Linux") }
