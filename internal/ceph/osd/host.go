package osd

import (
	"context"
	"slices"

	"github.com/stowage-dev/stowage/internal/ceph/client"
)

// OnHost lists the OSDs that last ran on some hosts, whether or not they have a pod now.
func OnHost(ctx context.Context, ceph *client.Client, hosts ...string) ([]client.OSD, error) {
	osdMap, err := ceph.OSDMap(ctx)
	if err != nil {
		return nil, err
	}
	reports, err := ceph.Metadata(ctx)
	var osds []client.OSD
	for _, report := range reports {
		if osd, exists := osdMap.OSD(report.ID); exists && !osd.Destroyed() && slices.Contains(hosts, report.Hostname) {
			osds = append(osds, osd)
		}
	}
	return osds, err
}

// IDs gives the numbers of some OSDs.
func IDs(osds []client.OSD) []int32 {
	ids := make([]int32, len(osds))
	for i, osd := range osds {
		ids[i] = osd.ID
	}
	return ids
}
