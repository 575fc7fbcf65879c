package metrics

import (
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

var (
	groupStatus  = gauge("stowage_drive_group_status", "1, with a drive group's condition.", "drive_group", "condition", "reason")
	groupWanted  = gauge("stowage_drive_group_osds_wanted", "OSDs of the disks that the group has taken.", "drive_group")
	groupRunning = gauge("stowage_drive_group_osds_running", "Those whose pod is ready.", "drive_group")

	removalStatus = gauge("stowage_removal_status", "1 for each OSD removal or replacement that is not finished.",
		"removal", "osd", "host", "action", "step", "condition", "reason")
	removalSince = gauge("stowage_removal_step_start_timestamp_seconds", "When its present step began.", "removal", "osd")
	removalPGs   = gauge("stowage_removal_remaining_pgs", "Placement groups that have yet to leave the OSD.", "removal", "osd")
)

func (s sheet) driveGroup(group *v1alpha1.DriveGroup) {
	s.status(groupStatus, group.Status.Conditions, group.Name)
	s.add(groupWanted, float64(group.Status.WantedOSDs), group.Name)
	s.add(groupRunning, float64(group.Status.RunningOSDs), group.Name)
}

func (s sheet) removal(removal *v1alpha1.OSDRemoval) {
	if removal.Finished() {
		return
	}
	status, osd := &removal.Status, strconv.Itoa(int(removal.Spec.OSDID))
	var host string
	if status.OSD != nil {
		host = status.OSD.Node
	}
	s.status(removalStatus, status.Conditions, removal.Name, osd, host, string(removal.Spec.Action), string(status.Step))
	s.timestamp(removalSince, status.StepSince, removal.Name, osd)
	if status.Drain != nil {
		s.add(removalPGs, float64(status.Drain.PGsLeft), removal.Name, osd)
	}
}
