//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/test/lab"
)

const extraGroup = `
service_type: osd
service_id: extra
placement: {host_pattern: "*"}
unmanaged: %t
spec:
  data_devices: {size: 11G, limit: 1}
  crush_device_class: fast
`

// staysFree fails if the disk is taken in the time that an active drive group would need to take it.
func (u user) staysFree(disk lab.Disk) {
	u.Helper()
	u.device(disk, "--refresh")
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(time.Second) {
		if d := u.device(disk); d == nil || !d.Available || d.Claim != nil {
			u.Fatalf("%s on %s is not free: %+v", disk.Path, disk.Node, d)
		}
	}
}

func TestDriveGroupStaysInForce(t *testing.T) {
	u := atLeast(t, withOSDs)
	verify, before := u.write(pool), u.upOSDs()
	u.contains(u.apply(fmt.Sprintf(extraGroup, false)), "created")

	u.Log("a plugged disk becomes an OSD")
	first := u.awaitOSD(u.plug("n1", 11))
	u.contains(u.ceph("osd", "crush", "get-device-class", fmt.Sprint(first)), "fast")

	u.Log("one over the limit does not")
	surplus := u.plug("n1", 11)
	u.staysFree(surplus)

	u.Log("nor does one that arrives while the group is unmanaged, until it is managed again")
	u.contains(u.apply(fmt.Sprintf(extraGroup, true)), "updated")
	late := u.plug("n2", 11)
	u.staysFree(late)
	u.apply(fmt.Sprintf(extraGroup, false), "--wait")
	u.equal(len(before)+2, len(u.upOSDs()))
	u.awaitOSD(late)
	u.equal("2/2", u.services()["osd.extra"])

	u.Log("deleting the group removes no OSD, and takes no more disks")
	osds := u.upOSDs()
	u.stowage("rm", "osd.extra")
	orphan := u.plug("n3", 11)
	u.staysFree(orphan)
	u.must(u.rig.AwaitRook(u.Context()))
	u.equal(osds, u.upOSDs())
	u.equal(true, u.device(surplus).Available)
	verify()
}

func TestDaemonAddOSD(t *testing.T) {
	u := atLeast(t, withOSDs)
	used, disk := u.plug("n3", 6), u.plug("n3", 6)
	u.onNode("n3", "mkswap", used.Path)
	u.device(disk, "--refresh")
	before := u.upOSDs()

	u.refused("swap", "daemon", "add", "osd", "n3:"+used.Path, "--wait")

	// A ready pod is not enough for --wait: Ceph must have the OSD up.
	u.ceph("osd", "set", "noup")
	u.stowage("daemon", "add", "osd", "n3:"+disk.Path)
	u.kubectl("wait", "drivegroups", "--all", "--for=condition=Ready", "--timeout=5m")
	u.refused("stopped waiting", "daemon", "add", "osd", "n3:"+disk.Path, "--wait", "--timeout", "10s")
	u.ceph("osd", "unset", "noup")
	u.stowage("daemon", "add", "osd", "n3:"+disk.Path, "--wait")
	u.equal(len(before)+1, len(u.upOSDs()))
	u.awaitOSD(disk)
	u.contains(u.onNode("n3", "blkid", "--probe", used.Path), `TYPE="swap"`)
}
