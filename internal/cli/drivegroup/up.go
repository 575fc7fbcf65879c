package drivegroup

import (
	"context"
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
)

// confirmUp has the last word on a group whose pods are ready, since Rook's
// probe passes for an OSD that has not yet joined the cluster, or cannot.
func (s *step) confirmUp(ctx context.Context, group *v1alpha1.DriveGroup, ready string) (status string, done bool, err error) {
	if group.Status.RunningOSDs == 0 {
		return ready, true, nil
	}
	var osds *cephclient.OSDMap
	ceph, err := s.env.CephOf(ctx, s.cluster)
	if err == nil {
		osds, err = ceph.OSDMap(ctx)
	}
	if ctx.Err() != nil {
		return "", false, ctx.Err()
	}
	if err != nil {
		s.env.Warnf("%s: its pods are ready, but Ceph could not be asked whether the OSDs are up: %v", s.name(), err)
		return ready, true, nil
	}
	var down []string
	for _, host := range group.Status.Hosts {
		for _, id := range host.OSDs {
			if osd, _ := osds.OSD(id); osd.Up == 0 {
				down = append(down, fmt.Sprintf("osd.%d", id))
			}
		}
	}
	if len(down) > 0 {
		return fmt.Sprintf("%s: waiting for Ceph to mark %s up", s.name(), strings.Join(down, ", ")), false, nil
	}
	return ready, true, nil
}
