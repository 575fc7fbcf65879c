//go:build !linux

package keeper

import (
	"context"
	"errors"
)

// Run is the keeper role.
func Run(context.Context, []string) error { return errors.New("the core keeper runs only on Linux") }
