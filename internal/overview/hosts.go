package overview

import (
	"slices"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// Hosts counts the Nodes.
type Hosts struct {
	Total       int `json:"total"`
	Offline     int `json:"offline"`
	Cordoned    int `json:"cordoned"`
	Maintenance int `json:"maintenance"`
}

// Disks counts the disks that have been reported.
type Disks struct {
	Total          int   `json:"total"`
	WithOSDs       int   `json:"with_osds"`
	Available      int   `json:"available"`
	AvailableBytes int64 `json:"available_bytes"`
	// MayBeStale says that some come from Rook's discovery.
	MayBeStale bool `json:"may_be_stale"`
}

// AddHosts counts the hosts.
func (r *Report) AddHosts(hosts []inventory.Host) {
	names := map[inventory.HostStatus][]string{}
	for _, host := range hosts {
		names[host.Status] = append(names[host.Status], host.Hostname)
	}
	r.Hosts = &Hosts{
		Total: len(hosts), Offline: len(names[inventory.Offline]),
		Cordoned: len(names[inventory.Cordoned]), Maintenance: len(names[inventory.Maintenance]),
	}
	if r.Hosts.Offline > 0 {
		r.Note(inventory.Some(names[inventory.Offline]), "offline: the Node is not ready")
	}
}

// AddDisks counts the disks, if anything has reported some.
func (r *Report) AddDisks(listed []inventory.HostDevices) {
	var disks Disks
	for _, host := range listed {
		if host.Source != "" {
			r.Disks = &disks
		}
		disks.MayBeStale = disks.MayBeStale || host.Source == inventory.SourceDiscovery
		for i := range host.Devices {
			device := &host.Devices[i]
			disks.Total++
			if slices.ContainsFunc(device.LVs, func(lv spec.LV) bool { return lv.OSDFSID != "" }) {
				disks.WithOSDs++
			}
			if device.Available {
				disks.Available++
				disks.AvailableBytes += int64(device.SysAPI.Size)
			}
		}
	}
}
