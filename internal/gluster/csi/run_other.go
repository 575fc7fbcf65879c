//go:build !linux

package csi

import (
	"context"
	"errors"
)

// Run is the csi role.
func Run(context.Context, []string) error { return errors.New("the CSI driver runs only on Linux") }
