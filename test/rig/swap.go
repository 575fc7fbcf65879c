//go:build linux

package rig

import (
	"context"
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/lab"
)

// AwaitRemoval waits until the open removal of an OSD says something.
func (r *Rig) AwaitRemoval(ctx context.Context, id int, text string) error {
	return Wait(ctx, fmt.Sprintf("the removal of osd.%d to say %q", id, text), func(ctx context.Context) error {
		removals, err := osd.List(ctx, r.Client, Namespace)
		if err != nil {
			return err
		}
		open := osd.Open(removals, int32(id))
		if open == nil {
			return fmt.Errorf("osd.%d has none under way", id)
		}
		if outcome, _ := reconcile.Read(open.Status.Conditions, open.Generation); !strings.Contains(outcome.Message, text) {
			return fmt.Errorf("at %s it says %q", open.Status.Step, outcome.Message)
		}
		return nil
	})
}

// Swap plays the person at the rack: once told to, it pulls an OSD's disk and plugs in one of the same size.
func (r *Rig) Swap(ctx context.Context, id int, old lab.Disk) (lab.Disk, error) {
	if err := r.AwaitRemoval(ctx, id, "pull "+old.Path); err != nil {
		return lab.Disk{}, err
	}
	if err := r.PullDisk(ctx, old.Node, old.Path); err != nil {
		return lab.Disk{}, err
	}
	return r.AddDisk(ctx, old.Node, old.Size)
}

// DiskOf finds the disk that an OSD last ran on.
func (r *Rig) DiskOf(ctx context.Context, id int) (lab.Disk, error) {
	disks, err := r.DisksOfOSDs(ctx)
	disk, found := disks[id]
	if err == nil && !found {
		err = fmt.Errorf("osd.%d is on no disk of the lab", id)
	}
	return disk, err
}

// DisksOfOSDs finds the disk that each OSD last ran on.
func (r *Rig) DisksOfOSDs(ctx context.Context) (map[int]lab.Disk, error) {
	var reports []struct {
		ID                int
		Hostname, Devices string
	}
	if err := r.CephJSON(ctx, &reports, "osd", "metadata"); err != nil {
		return nil, err
	}
	found := map[int]lab.Disk{}
	for _, report := range reports {
		disks, err := r.Disks(report.Hostname)
		if err != nil {
			return nil, err
		}
		for _, disk := range disks {
			if disk.Path == "/dev/"+report.Devices {
				found[report.ID] = disk
			}
		}
	}
	return found, nil
}
