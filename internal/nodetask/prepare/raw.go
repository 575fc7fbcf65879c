//go:build linux

package prepare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// raw puts each part of the OSD straight on a disk or a partition.
type raw struct {
	*job
	// devices has the kernel name for each of the job's parts.
	devices []string
}

// finished looks for the mark that mkfs writes last. The label itself is among the first.
func (r *raw) finished(ctx context.Context) (bool, error) {
	data, ok := r.newData()
	if !ok || data.ID == nil {
		return false, nil
	}
	path := blockdev.Path(cmp.Or(data.Partition, r.parts[0].disk.Name))
	out, err := program.Run(ctx, "", "ceph-bluestore-tool", "show-label", "--dev", path)
	if err != nil {
		return false, err
	}
	var labels map[string]struct {
		Ready string `json:"ready"`
	}
	err = json.Unmarshal(out, &labels)
	return labels[path].Ready == "ready", err
}

func (r *raw) check(context.Context) error {
	for _, p := range r.parts {
		device, err := r.device(p)
		if err == nil && (slices.Contains(r.devices, device) || len(p.SharedBy) > 1) {
			err = errors.New("it cannot be shared without LVM")
		}
		if err == nil {
			err = blockdev.CheckIdle(device)
		}
		if err != nil {
			return p.wrap(err)
		}
		r.devices = append(r.devices, device)
	}
	return nil
}

// device returns the kernel name of a part's device, if that may be overwritten.
func (r *raw) device(p part) (string, error) {
	if p.Reuse == nil {
		if p.disk.Available() || len(p.disk.Partitions) == 0 && len(p.disk.Signatures) > 0 && onlyLabelsOf(p.disk.Signatures, r.osd.UUID) {
			return p.disk.Name, nil
		}
		return "", notBlank(p.disk)
	}
	if p.Reuse.LogicalVolume != "" {
		return "", errors.New("a logical volume can be used again only with LVM")
	}
	// After a reboot the disk may have another name, and its partitions keep their numbers.
	name, signatures := p.disk.Name, p.disk.Signatures
	if p.Reuse.Partition != "" {
		i := slices.IndexFunc(p.disk.Partitions, func(c v1alpha1.Partition) bool { return number(c.Name) == number(p.Reuse.Partition) })
		if i < 0 {
			return "", fmt.Errorf("it has no partition %s any more", number(p.Reuse.Partition))
		}
		name, signatures = p.disk.Partitions[i].Name, p.disk.Partitions[i].Signatures
	}
	// Beside the old label there may be leftovers of other formats. Without it, an earlier run has been here.
	old := slices.Contains(signatures, v1alpha1.Signature{Type: signature.BlueStore, UUID: r.Old.UUID})
	if !old && !onlyLabelsOf(signatures, r.Old.UUID, r.osd.UUID) || name == p.disk.Name && len(p.disk.Partitions) > 0 {
		return "", fmt.Errorf("%s no longer holds the old %s (%s)", blockdev.Path(name), r.Old, r.Old.UUID)
	}
	return name, nil
}

func onlyLabelsOf(signatures []v1alpha1.Signature, uuids ...string) bool {
	return !slices.ContainsFunc(signatures, func(s v1alpha1.Signature) bool {
		return s.Type != signature.BlueStore || !slices.Contains(uuids, s.UUID)
	})
}

func number(partition string) string {
	return partition[len(strings.TrimRight(partition, "0123456789")):]
}

func notBlank(disk v1alpha1.Disk) error {
	return fmt.Errorf("it is not free: it %s", strings.Join(disk.Unavailable, ", "))
}

func (r *raw) open(context.Context, secrets) (map[string]string, error) {
	paths := map[string]string{}
	for i, p := range r.parts {
		if err := r.stillThere(p); err != nil {
			return nil, err
		}
		if err := blockdev.Erase(r.devices[i]); err != nil {
			return nil, p.wrap(err)
		}
		paths[p.role] = blockdev.Path(r.devices[i])
	}
	return paths, nil
}

// publish has nothing to add: Rook finds a raw OSD by BlueStore's own labels.
func (r *raw) publish(context.Context, secrets) error { return nil }
