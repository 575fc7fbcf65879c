package daemon

import (
	"context"
	"strconv"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// hostedOSD names an OSD. Ceph reuses numbers, so the host must agree too.
type hostedOSD struct{ host, id string }

// osdGroups gives the service id of the drive group that made an OSD.
type osdGroups map[hostedOSD]string

func (l *Lister) osdGroups(ctx context.Context) (osdGroups, error) {
	groups, err := inventory.DriveGroups(ctx, l.client, l.cluster.GetNamespace())
	owners := osdGroups{}
	for i := range groups {
		for _, host := range groups[i].Status.Hosts {
			for _, id := range host.OSDs {
				owners[hostedOSD{host.Name, strconv.Itoa(int(id))}] = groups[i].ServiceID()
			}
		}
	}
	return owners, err
}

func (g osdGroups) assign(d *Daemon) {
	if id := g[hostedOSD{d.Hostname, d.ID}]; id != "" && d.Type == TypeOSD {
		d.OSDSpecAffinity, d.Service = id, TypeOSD+"."+id
	}
}
