package scene

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/remedy"
)

func isOSD(volume spec.LV) bool { return volume.OSDFSID != "" }

// addOSDs draws a daemon on the disk of its data. A disk of DBs only names the OSDs that depend on it.
func (b bay) addOSDs(retiring bool) {
	var data, others, ids []string
	for _, volume := range b.device.LVs {
		if !isOSD(volume) {
			continue
		}
		name, ours := b.osdName(volume)
		if ours {
			ids = append(ids, volume.OSDID)
		}
		if volume.Type == "db" || volume.Type == "wal" {
			others = append(others, name)
			continue
		}
		data = append(data, name)
		if at := slices.IndexFunc(b.running, func(d *daemon.Daemon) bool { return ours && d.Name == name }); at >= 0 {
			b.addDaemon(b.Part, b.running[at])
		} else if b.cluster != nil && b.unread[ofServices] == nil {
			b.state(name, "no daemon of this CephCluster runs it")
		}
	}
	others = slices.Compact(slices.SortedFunc(slices.Values(others), byName))
	b.state("DB or WAL of", strings.Join(others, ", "))
	switch len(data) {
	case 0:
		b.Kind, b.Use = kindDB, fmt.Sprint("DB ×", len(others))
	case 1:
		b.Kind, b.Use = kindOSD, data[0]
	default:
		b.Kind, b.Use = kindOSD, some(len(data), "OSDs")
	}
	if ids = slices.Compact(slices.SortedFunc(slices.Values(ids), byName)); len(ids) > 0 && !retiring {
		b.offerReplacement(ids)
	}
}

// osdName also tells whether the OSD is one that a command may name. Another cluster's has a number of that cluster.
func (b bay) osdName(volume spec.LV) (name string, ours bool) {
	switch {
	case volume.OSDID == "" || strings.Trim(volume.OSDID, "0123456789") != "":
		return "OSD", false
	case b.cluster == nil:
		return "osd." + volume.OSDID, false
	case volume.ClusterFSID != "" && b.cluster.FSID() != "" && volume.ClusterFSID != b.cluster.FSID():
		return "foreign OSD", false
	}
	name = "osd." + volume.OSDID
	// Ceph reuses numbers, so the label of an old disk may name an OSD of another host.
	return name, slices.ContainsFunc(b.running, func(d *daemon.Daemon) bool { return d.Name == name })
}

// offerReplacement comes first for a disk that is itself at fault.
func (b bay) offerReplacement(ids []string) {
	args, err := b.remedy().ReplaceOSDs(ids)
	switch {
	case errors.Is(err, remedy.ErrNoSpare) && b.ailing:
		b.Remarks = append(b.Remarks, "Put a blank disk in, and this page offers the command that replaces this one.")
	case errors.Is(err, remedy.ErrContested):
		b.state("Label", err.Error())
	}
	if err != nil {
		return
	}
	replace := b.step("Preview replacing the disk", args...)
	if b.ailing {
		b.Steps = append(replace, b.Steps...)
	} else {
		b.Steps = append(b.Steps, replace...)
	}
}

// link ties the disk to those that hold other volumes of its OSDs.
func (b bay) link(bays []bay) {
	for _, other := range bays {
		for _, volume := range b.device.LVs {
			if other.Part != b.Part && isOSD(volume) && slices.ContainsFunc(other.device.LVs, func(v spec.LV) bool { return v.OSDFSID == volume.OSDFSID }) {
				b.Linked = append(b.Linked, other.Key)
			}
		}
	}
}
