package inventory

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// DriveGroups lists those of the CephCluster in a namespace, or of all if it is empty.
// There are none if Stowage is not installed or the user may not see them.
func DriveGroups(ctx context.Context, c client.Reader, clusterNamespace string) ([]v1alpha1.DriveGroup, error) {
	var all v1alpha1.DriveGroupList
	if err := c.List(ctx, &all); err != nil && !OutOfSight(err) {
		return nil, fmt.Errorf("list the DriveGroups: %w", err)
	}
	return slices.DeleteFunc(all.Items, func(group v1alpha1.DriveGroup) bool {
		return clusterNamespace != "" && group.Spec.ClusterNamespace != clusterNamespace
	}), nil
}

// useServiceIDs names each volume's group as its spec does, where a claim has the name of the object.
func useServiceIDs(devices []Device, groups []v1alpha1.DriveGroup) {
	for i := range devices {
		for j := range devices[i].LVs {
			volume := &devices[i].LVs[j]
			if at := slices.IndexFunc(groups, func(g v1alpha1.DriveGroup) bool { return g.Name == volume.OSDSpecAffinity }); at >= 0 {
				volume.OSDSpecAffinity = groups[at].ServiceID()
			}
		}
	}
}
