//go:build linux

// Package wipe erases the labels of whole disks, or of one OSD's volumes.
package wipe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// step is one change that has passed its checks.
type step func(ctx context.Context) error

func run(ctx context.Context, steps []step) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Plan checks every disk before the first is changed.
func Plan(ctx context.Context, host hardware.Host, request nodetask.Wipe) (nodetask.Action, error) {
	if len(request.Disks) == 0 {
		return nil, errors.New("the request names no disk")
	}
	if request.OSD != nil {
		if err := request.OSD.Validate(); err != nil {
			return nil, err
		}
	}
	var actions []nodetask.Action
	for i, target := range request.Disks {
		// A disk may be listed once for each part of the OSD that it holds.
		if slices.ContainsFunc(request.Disks[:i], func(earlier nodetask.Target) bool { return earlier.DiskID == target.DiskID }) {
			continue
		}
		action, err := planDisk(ctx, subject{host, target, request.OSD})
		if err != nil {
			return nil, err
		}
		actions = append(actions, action)
	}
	return func(ctx context.Context) (string, error) {
		var lines []string
		for _, action := range actions {
			line, err := action(ctx)
			if err != nil {
				return "", err
			}
			lines = append(lines, line)
		}
		return strings.Join(lines, "\n"), nil
	}, nil
}

func planDisk(ctx context.Context, s subject) (nodetask.Action, error) {
	disk, err := s.look()
	if err != nil {
		return nil, err
	}
	var steps []step
	if s.osd == nil {
		steps, err = s.planWhole(ctx, disk)
	} else {
		steps, err = s.planOSD(ctx, disk)
	}
	if err != nil {
		return nil, fmt.Errorf("disk %s: %w", describe(disk), err)
	}
	return func(ctx context.Context) (string, error) {
		if err := run(ctx, steps); err != nil {
			return "", fmt.Errorf("disk %s: %w", describe(disk), err)
		}
		return s.readBack()
	}, nil
}

// subject is one disk of a request.
type subject struct {
	host   hardware.Host
	target nodetask.Target
	osd    *nodetask.OSD
}

// look reads the disk, and fails unless it is still what the planner saw.
func (s subject) look() (v1alpha1.Disk, error) {
	disk, err := s.host.Find(s.target.DiskID)
	if err != nil {
		return disk, err
	}
	if change := s.change(nodetask.TargetOf(disk)); change != "" {
		return disk, fmt.Errorf("disk %s has changed since the wipe was planned: %s; check it with `stowage device ls --refresh`", describe(disk), change)
	}
	return disk, nil
}

// change allows for less than was planned, which a wipe that was cut off leaves.
func (s subject) change(now nodetask.Target) string {
	if now.SizeBytes != s.target.SizeBytes {
		return fmt.Sprintf("it has %d bytes, and had %d", now.SizeBytes, s.target.SizeBytes)
	}
	for _, found := range now.Signatures {
		if !slices.Contains(s.target.Signatures, found) {
			return fmt.Sprintf("it has a new %s label", found.Type)
		}
	}
	// Neighbours on a shared disk may come and go while one OSD's volumes are wiped.
	for _, uuid := range now.OSDs {
		if s.osd == nil && !slices.Contains(s.target.OSDs, uuid) {
			return "it holds a new OSD, " + uuid
		}
	}
	return ""
}

func (s subject) readBack() (string, error) {
	disk, err := s.host.Find(s.target.DiskID)
	switch {
	case err != nil:
		return "", fmt.Errorf("read the disk back: %w", err)
	case len(disk.Signatures) == 0 && len(disk.Partitions) == 0:
		return describe(disk) + " is blank", nil
	case s.osd == nil || slices.ContainsFunc(disk.OSDs, s.osd.Owns):
		return "", fmt.Errorf("disk %s was wiped, but still %s", describe(disk), strings.Join(disk.Unavailable, ", "))
	default:
		return fmt.Sprintf("%s holds nothing of %s, and keeps the rest", describe(disk), s.osd), nil
	}
}

func describe(disk v1alpha1.Disk) string { return fmt.Sprintf("%s (%s)", disk.ID, disk.Path()) }

// A part is a disk or one of its partitions.
type part struct {
	name string
	v1alpha1.Contents
	osds []v1alpha1.OSDVolume
}

// partsOf lists the partitions, and then the disk itself.
func partsOf(disk v1alpha1.Disk) []part {
	on := func(partition string) []v1alpha1.OSDVolume {
		return slices.DeleteFunc(slices.Clone(disk.OSDs), func(osd v1alpha1.OSDVolume) bool { return osd.Partition != partition })
	}
	var parts []part
	for _, p := range disk.Partitions {
		parts = append(parts, part{p.Name, p.Contents, on(p.Name)})
	}
	return append(parts, part{disk.Name, disk.Contents, on("")})
}
