//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/rig"
)

func TestListings(t *testing.T) {
	u := atLeast(t, withOSDs)
	services := u.services()
	u.equal([]string{"1/1", "1/1", "3/3"}, []string{services["mon"], services["mgr"], services["osd.base"]})

	var hosts []string
	for _, d := range list[daemon](u, "ps", "--service-name", "osd.base") {
		hosts = append(hosts, d.Hostname)
		u.equal("running", d.Status)
		u.contains(d.Version, "18.2.7")
		var metadata struct{ Devices string }
		u.must(u.rig.CephJSON(u.Context(), &metadata, "osd", "metadata", d.Name))
		if !slices.ContainsFunc(u.devices(d.Hostname), func(disk device) bool {
			return len(disk.OSDs) == 1 && fmt.Sprint("osd.", disk.OSDs[0]) == d.Name && disk.Path == "/dev/"+metadata.Devices
		}) {
			u.Errorf("Ceph has %s on %s, and `device ls %s` does not", d.Name, metadata.Devices, d.Hostname)
		}
	}
	slices.Sort(hosts)
	u.equal(u.rig.Nodes(), hosts)

	for line := range strings.Lines(u.apply(u.stowage("ls", "--export"))) {
		u.contains(line, "no change")
	}
	u.contains(u.stowage("status"), "HEALTH_", "rook-ceph")
	u.diagnose()
}

func (u user) pod(name string) string {
	u.Helper()
	for _, d := range list[daemon](u, "ps") {
		if d.Name == name {
			return d.Pod
		}
	}
	u.Fatalf("`ps` has no %s", name)
	return ""
}

func TestRestartAsksCephAboutAnOSD(t *testing.T) {
	u := atLeast(t, withOSDs)
	verify, before := u.write(pool), u.pod("osd.0")

	u.ceph("osd", "pool", "set", pool, "min_size", "3")
	u.refused("spare", "daemon", "restart", "osd.0", "--timeout", "15s")
	u.equal(before, u.pod("osd.0"))

	u.ceph("osd", "pool", "set", pool, "min_size", "2")
	u.must(u.rig.AwaitClean(u.Context()))
	u.stowage("daemon", "restart", "osd.0")
	if u.pod("osd.0") == before {
		u.Fatal("osd.0 still has the same pod")
	}
	verify()
	u.must(u.rig.AwaitClean(u.Context()))
}

func TestRestartAsksCephAboutAMonitor(t *testing.T) {
	u := atLeast(t, withCeph)
	before := u.pod("mon.a")
	u.refused("spare", "restart", "mon", "--timeout", "15s")
	u.equal(before, u.pod("mon.a"))

	u.stowage("apply", "mon", "--placement", "3", "--wait")
	u.must(u.rig.AwaitRook(u.Context()))
	u.equal("3/3", u.services()["mon"])
	u.stowage("daemon", "restart", "mon.a")
	if u.pod("mon.a") == before {
		u.Fatal("mon.a still has the same pod")
	}
	u.eventually("a full quorum", func() error {
		var status struct{ Quorum []int }
		if err := u.rig.CephJSON(u.Context(), &status, "quorum_status"); err != nil || len(status.Quorum) == 3 {
			return err
		}
		return fmt.Errorf("it is %v", status.Quorum)
	})
	// Rook removes one monitor at each of its health checks, which would take minutes.
	if !rig.RealRook() {
		u.stowage("apply", "mon", "--placement", "1", "--wait")
		u.must(u.rig.AwaitRook(u.Context()))
	}
}
