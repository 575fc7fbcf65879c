//go:build !linux

package brick

import (
	"context"
	"errors"
)

// Run is the brick role.
func Run(context.Context, []string) error { return errors.New("a brick runs only on Linux") }
