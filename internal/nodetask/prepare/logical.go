//go:build linux

package prepare

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/internal/nodetask/blockdev"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
	"github.com/stowage-dev/stowage/internal/nodetask/lvm"
	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// logical puts each part of the OSD on a logical volume, under dm-crypt if asked.
type logical struct {
	*job
	// volumes has one entry for each of the job's parts, once they are open.
	volumes []volume
}

type volume struct {
	lvm.Volume
	group *lvm.Group
	// kernel is the kernel's name for the active volume.
	kernel string
}

// finished relies on publish, which tags the data volume last.
func (l *logical) finished(context.Context) (bool, error) {
	_, ok := l.newData()
	return ok, nil
}

func (l *logical) check(ctx context.Context) error {
	if err := program.Require("lvm"); err != nil {
		return err
	}
	if l.Encrypted {
		if err := program.Require("cryptsetup"); err != nil {
			return err
		}
	}
	for _, p := range l.parts {
		if err := l.checkPart(ctx, p); err != nil {
			return p.wrap(err)
		}
	}
	return nil
}

func (l *logical) checkPart(ctx context.Context, p part) error {
	if p.Reuse == nil {
		return l.checkNew(ctx, p)
	}
	reused, err := l.findReused(ctx, p)
	if err != nil {
		return err
	}
	return reused.CheckIdle(ctx)
}

// findReused goes by the volume's UUID. It keeps the old OSD's tags until the new one is formatted.
func (l *logical) findReused(ctx context.Context, p part) (volume, error) {
	for _, tagged := range p.disk.OSDs {
		if tagged.LogicalVolumeUUID == "" || tagged.LogicalVolumeUUID != p.Reuse.LogicalVolumeUUID {
			continue
		}
		if !l.mayClear(tagged) {
			return volume{}, fmt.Errorf("volume %s now belongs to another OSD, %s", tagged.LogicalVolume, tagged.UUID)
		}
		device := p.disk.Path()
		if tagged.Partition != "" {
			device = blockdev.Path(tagged.Partition)
		}
		group, err := lvm.Open(ctx, device)
		if err != nil {
			return volume{}, err
		}
		if found, ok := group.Find(func(v lvm.Volume) bool { return v.UUID == tagged.LogicalVolumeUUID }); ok {
			return volume{Volume: found, group: group}, nil
		}
	}
	return volume{}, fmt.Errorf("it has no volume %q of the old %s any more", p.Reuse.LogicalVolume, l.Old)
}

func (l *logical) open(ctx context.Context, keys secrets) (map[string]string, error) {
	// New disks come first: they are the likelier to fail, and the old volumes are then still whole.
	l.volumes = make([]volume, len(l.parts))
	for i, p := range l.parts {
		err := l.stillThere(p)
		if err == nil && p.Reuse == nil {
			l.volumes[i], err = l.createVolume(ctx, p)
		} else if err == nil {
			l.volumes[i], err = l.findReused(ctx, p)
		}
		if err != nil {
			return nil, p.wrap(err)
		}
	}
	paths := map[string]string{}
	for i, p := range l.parts {
		path, err := l.volumes[i].open(ctx, keys.DMCrypt)
		if err != nil {
			return nil, p.wrap(err)
		}
		paths[p.role] = path
	}
	return paths, nil
}

// open clears the volume, encrypts it if there is a passphrase, and returns the device for BlueStore.
func (v *volume) open(ctx context.Context, passphrase string) (path string, err error) {
	if v.kernel, err = v.group.Clear(ctx, v.Volume); err != nil {
		return "", err
	}
	path = blockdev.Path(v.kernel)
	if passphrase == "" {
		return path, nil
	}
	if _, err := program.Run(ctx, passphrase, "cryptsetup", "luksFormat", path, "--batch-mode", "--key-size", "512", "--key-file", "-"); err != nil {
		return "", err
	}
	// ceph-volume names the mapping after the volume's UUID.
	_, err = program.Run(ctx, passphrase, "cryptsetup", "luksOpen", path, v.UUID, "--allow-discards", "--key-file", "-")
	return "/dev/mapper/" + v.UUID, err
}

// close leaves opening the mapping to ceph-volume, which chooses its options.
func (v volume) close(ctx context.Context) error {
	own, err := devmapper.Get(v.kernel)
	if err != nil {
		return err
	}
	above, err := devmapper.StackOf(own.Above...)
	if err != nil {
		return err
	}
	return above.Remove(ctx)
}

func (l *logical) publish(ctx context.Context, keys secrets) error {
	for _, v := range l.volumes {
		if err := v.close(ctx); err != nil {
			return err
		}
	}
	for i, v := range slices.Backward(l.volumes) {
		const lockbox = "ceph.cephx_lockbox_secret="
		tags := append(l.tags(), "ceph.type="+l.parts[i].role)
		if !l.Encrypted {
			tags = append(tags, lockbox)
		} else if err := v.group.AddSecretTag(ctx, v.Volume, lockbox+keys.Lockbox); err != nil {
			return err
		}
		if err := v.group.Retag(ctx, v.Volume, tags); err != nil {
			return err
		}
	}
	return nil
}

// tags are those that all the OSD's volumes have, as ceph-volume writes them.
func (l *logical) tags() []string {
	encrypted := "0"
	if l.Encrypted {
		encrypted = "1"
	}
	tags := []string{
		"ceph.cluster_fsid=" + l.osd.ClusterFSID, "ceph.cluster_name=ceph",
		"ceph.osd_fsid=" + l.osd.UUID, "ceph.osd_id=" + strconv.Itoa(int(l.osd.ID)),
		"ceph.crush_device_class=" + l.DeviceClass, "ceph.encrypted=" + encrypted,
		"ceph.osdspec_affinity=", "ceph.vdo=0",
	}
	for i, v := range l.volumes {
		role := l.parts[i].role
		tags = append(tags, "ceph."+role+"_device=/dev/"+v.group.FullName(v.Volume), "ceph."+role+"_uuid="+v.UUID)
	}
	return tags
}
