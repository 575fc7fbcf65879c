//go:build linux

package wipe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
)

// planWhole needs no outside program, so that a disk can be wiped where there is no Ceph image.
func (s subject) planWhole(ctx context.Context, disk v1alpha1.Disk) ([]step, error) {
	return s.planErase(ctx, disk, disk.Name, partsOf(disk))
}

// planErase erases the device called name, which consists of parts, and first takes down what lies idle on it.
func (s subject) planErase(ctx context.Context, disk v1alpha1.Disk, name string, parts []part) ([]step, error) {
	stack, err := idleStack(ctx, parts)
	if err != nil {
		return nil, err
	}
	erase := func(context.Context) error {
		device, err := blockdev.Open(name)
		if err != nil {
			return err
		}
		defer device.Close()
		// While the device is open, its name cannot pass to another disk.
		now, err := s.look()
		if err != nil {
			return err
		}
		if now.Name != disk.Name {
			return fmt.Errorf("it has become %s", now.Path())
		}
		return device.Erase()
	}
	return append(takeDown(stack), erase), nil
}

// takeDown clears each logical volume as it goes, or a new volume in the same place would show the old labels.
func takeDown(stack devmapper.Stack) (steps []step) {
	for _, m := range stack {
		if m.IsLogicalVolume() {
			steps = append(steps, func(context.Context) error { return blockdev.Erase(m.Kernel) })
		}
		steps = append(steps, m.Remove)
	}
	return steps
}

// idleStack returns the mappings on the parts, and fails if any of it is in use or reaches on to another device.
func idleStack(ctx context.Context, parts []part) (devmapper.Stack, error) {
	var own, holders []string
	for _, p := range parts {
		if len(p.Mounts) > 0 {
			return nil, fmt.Errorf("%s is mounted at %s; unmount it first", blockdev.Path(p.name), p.Mounts[0])
		}
		own, holders = append(own, p.name), append(holders, p.Holders...)
		// A held partition makes its disk, which comes last, look busy too.
		if len(p.Holders) > 0 || len(holders) > 0 && p.name == parts[len(parts)-1].name {
			continue
		}
		// A partition with no device file shows through its disk.
		if err := blockdev.CheckIdle(p.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	stack, err := devmapper.StackOf(holders...)
	if err != nil {
		return nil, err
	}
	for _, m := range slices.Backward(stack) {
		for _, below := range m.Below {
			if !slices.Contains(own, below) {
				return nil, fmt.Errorf("%s lies on it and on %s; remove that volume first", m.Name, below)
			}
		}
		own = append(own, m.Kernel)
	}
	return stack, stack.CheckIdle(ctx)
}
