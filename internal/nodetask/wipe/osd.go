//go:build linux

package wipe

import (
	"context"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
	"github.com/stowage-dev/stowage/internal/nodetask/lvm"
)

// planOSD wipes what the labels give to the OSD, and nothing else.
func (s subject) planOSD(ctx context.Context, disk v1alpha1.Disk) ([]step, error) {
	var steps []step
	for _, p := range partsOf(disk) {
		var (
			more []step
			err  error
		)
		switch {
		case slices.ContainsFunc(p.Signatures, isLVM):
			more, err = s.planVolumes(ctx, disk, p)
		case slices.ContainsFunc(p.osds, s.osd.Owns):
			more, err = s.planErase(ctx, disk, p.name, []part{p})
		case len(disk.Partitions) == 0 && len(p.Signatures) > 0:
			more, err = s.planRemains(ctx, disk)
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return append(steps, s.eraseEmptyTable), nil
}

// planRemains deals with a disk that has labels, none of which name the OSD.
// Passing over it would report a wipe that did nothing.
func (s subject) planRemains(ctx context.Context, disk v1alpha1.Disk) ([]step, error) {
	if slices.ContainsFunc(disk.Signatures, isContent) {
		return nil, fmt.Errorf("it has a %s label that does not name %s (%s); if the disk is to be erased all the same, use `stowage device zap`",
			disk.Signatures[0].Type, s.osd, s.osd.UUID)
	}
	// Only a table without partitions is left, as when a wipe was cut off before the backup GPT.
	return s.planWhole(ctx, disk)
}

// eraseEmptyTable leaves blank a disk whose only partition was the OSD's.
func (s subject) eraseEmptyTable(ctx context.Context) error {
	disk, err := s.look()
	if err != nil {
		return err
	}
	if len(disk.Partitions) != 1 || slices.ContainsFunc(nodetask.TargetOf(disk).Signatures, isContent) {
		return nil
	}
	// A partition that was blank from the start is someone else's.
	if len(disk.Signatures) > 0 && !slices.ContainsFunc(s.target.Signatures, isContent) {
		return nil
	}
	steps, err := s.planWhole(ctx, disk)
	if err != nil {
		return err
	}
	return run(ctx, steps)
}

func isLVM(s v1alpha1.Signature) bool { return s.Type == signature.LVM }

// isContent is true for all but partition tables.
func isContent(s v1alpha1.Signature) bool {
	return !slices.Contains([]string{signature.GPT, signature.MBR, "PMBR"}, s.Type)
}

// planVolumes clears each of the OSD's logical volumes before its tags go, so that a second run still finds it.
func (s subject) planVolumes(ctx context.Context, disk v1alpha1.Disk, p part) ([]step, error) {
	if !slices.ContainsFunc(p.osds, s.osd.Owns) {
		return s.planUntagged(p)
	}
	group, err := lvm.Open(ctx, blockdev.Path(p.name))
	if err != nil {
		return nil, err
	}
	var clearing, removal []step
	for _, volume := range group.Volumes {
		if !slices.ContainsFunc(p.osds, func(osd v1alpha1.OSDVolume) bool { return s.osd.Owns(osd) && osd.LogicalVolumeUUID == volume.UUID }) {
			continue
		}
		if err := volume.CheckIdle(ctx); err != nil {
			return nil, err
		}
		clearing = append(clearing, func(ctx context.Context) error {
			_, err := group.Clear(ctx, volume)
			return err
		})
		removal = append(removal, func(ctx context.Context) error { return group.Remove(ctx, volume) })
	}
	if group.Members > 1 || len(removal) < len(group.Volumes) {
		return append(clearing, removal...), nil
	}
	// The group goes with its label, in one write, so no run ever finds an empty group whose owner it cannot tell.
	return append(clearing, func(ctx context.Context) error { return s.erasePart(ctx, p.name, disk) }), nil
}

// erasePart looks again, since clearing has changed which volumes are active.
func (s subject) erasePart(ctx context.Context, name string, before v1alpha1.Disk) error {
	disk, err := s.look()
	if err != nil {
		return err
	}
	parts := slices.DeleteFunc(partsOf(disk), func(p part) bool { return p.name != name })
	if len(parts) != 1 {
		return fmt.Errorf("%s has gone", blockdev.Path(name))
	}
	steps, err := s.planErase(ctx, before, name, parts)
	if err != nil {
		return err
	}
	return run(ctx, steps)
}

// planUntagged finds an OSD in raw mode on a logical volume that its user made, and leaves the volume itself.
func (s subject) planUntagged(p part) ([]step, error) {
	var steps []step
	for _, holder := range p.Holders {
		m, err := devmapper.Get(holder)
		if err != nil {
			return nil, err
		}
		found, err := blockdev.Probe(holder)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", m.Name, err)
		}
		if slices.ContainsFunc(found.OSDs, s.osd.Owns) {
			if err := blockdev.CheckIdle(holder); err != nil {
				return nil, err
			}
			steps = append(steps, func(context.Context) error { return blockdev.Erase(holder) })
		}
	}
	return steps, nil
}
