//go:build linux

package lvm

import (
	"context"
	"fmt"

	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
)

// stack returns whatever lies on the volume, and last its own mapping. It is empty for an inactive volume.
func (v Volume) stack() (devmapper.Stack, error) {
	mappings, err := devmapper.List()
	for _, m := range mappings {
		if m.Activates(v.UUID) {
			return devmapper.StackOf(m.Kernel)
		}
	}
	return nil, err
}

// CheckIdle fails if the volume, or a mapping on it, is in use.
func (v Volume) CheckIdle(ctx context.Context) error {
	stack, err := v.stack()
	if err != nil {
		return fmt.Errorf("volume %s: %w", v.Name, err)
	}
	return stack.CheckIdle(ctx)
}

// Clear closes what lies on the volume and erases its labels. It leaves the
// volume active, with its tags, and returns the kernel name of its device.
func (g *Group) Clear(ctx context.Context, v Volume) (string, error) {
	if err := g.change(ctx, "lvchange", g.FullName(v), "--activate", "y"); err != nil {
		return "", err
	}
	stack, err := v.stack()
	if err != nil {
		return "", err
	}
	if len(stack) == 0 {
		return "", fmt.Errorf("LVM did not activate %s", g.FullName(v))
	}
	above, own := stack[:len(stack)-1], stack[len(stack)-1]
	if err := above.Remove(ctx); err != nil {
		return "", err
	}
	return own.Kernel, blockdev.Erase(own.Kernel)
}
