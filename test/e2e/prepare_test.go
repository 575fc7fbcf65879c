//go:build e2e

package e2e

import "testing"

func TestWaitShowsThePrepareJobsError(t *testing.T) {
	u := atLeast(t, withCeph)
	u.discardLab()
	disk := u.plug("n2", 12)
	u.device(disk, "--refresh")
	// Two OSDs on a disk need LVM, which cannot work in the lab.
	u.refused("failed to configure devices", "daemon", "add", "osd", "n2:data_devices="+disk.Path+",osds_per_device=2", "--wait")
}
