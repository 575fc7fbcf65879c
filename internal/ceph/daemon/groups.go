package daemon

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// osdGroups maps an OSD's UUID to the service id of the drive group that has claimed its data disk.
type osdGroups map[string]string

func (l *Lister) osdGroups(ctx context.Context) (osdGroups, error) {
	groups, err := DriveGroups(ctx, l.client, l.cluster.GetNamespace())
	if len(groups) == 0 {
		return nil, err
	}
	serviceIDs := map[string]string{}
	for i := range groups {
		serviceIDs[groups[i].Name] = groups[i].Name
	}
	var nodes v1alpha1.StorageNodeList
	if err := l.client.List(ctx, &nodes); err != nil && !inventory.OutOfSight(err) {
		return nil, fmt.Errorf("list the StorageNodes: %w", err)
	}
	owners := osdGroups{}
	for i := range nodes.Items {
		owners.add(&nodes.Items[i], serviceIDs)
	}
	return owners, nil
}

func (g osdGroups) add(node *v1alpha1.StorageNode, serviceIDs map[string]string) {
	for _, claim := range node.Spec.Claims {
		disk, _ := node.Disk(claim.DiskID)
		for _, osd := range disk.OSDs {
			if claim.Kind == v1alpha1.ClaimDriveGroup && osd.Role == v1alpha1.RoleData && osd.UUID != "" {
				g[osd.UUID] = serviceIDs[claim.Name]
			}
		}
	}
}

func (g osdGroups) assign(d *Daemon) {
	if id := g[d.OSDUUID]; id != "" {
		d.OSDSpecAffinity, d.Service = id, TypeOSD+"."+id
	}
}

// DriveGroups lists those of the cluster in a namespace: none if Stowage is not installed or the user may not see them.
func DriveGroups(ctx context.Context, c client.Reader, namespace string) ([]v1alpha1.DriveGroup, error) {
	var all v1alpha1.DriveGroupList
	if err := c.List(ctx, &all); err != nil && !inventory.OutOfSight(err) {
		return nil, fmt.Errorf("list the DriveGroups: %w", err)
	}
	var groups []v1alpha1.DriveGroup
	for i := range all.Items {
		if all.Items[i].Spec.ClusterNamespace == namespace {
			groups = append(groups, all.Items[i])
		}
	}
	return groups, nil
}
