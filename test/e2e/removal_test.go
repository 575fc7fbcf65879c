//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
	"github.com/stowage-dev/stowage/test/rookstandin"
)

// TestRemovals is one story in a lab of its own: each chapter leaves the OSDs that the next one needs.
func TestRemovals(t *testing.T) {
	u := fresh(t, withOSDs)
	u.discardLab()
	verify := u.write(pool)
	var extra int // a second OSD on its host, which gives drains somewhere to go
	for _, chapter := range []struct {
		name string
		run  func(user)
	}{
		{"a drain that cannot end is refused", refusedDrain},
		{"hosts and disks in use", hostsAndDisks},
		{"one dead OSD of three", deadOSDOfThree},
		{"stop in mid-drain", func(u user) { extra = u.addOSD("n1"); stopInMidDrain(u, extra) }},
		{"the operator is killed at every step", func(u user) { killedAtEveryStep(u, extra) }},
		{"a replayed removal", func(u user) { replayedRemoval(u, extra) }},
		{"a Rook with its own flow", func(u user) { rooksOwnFlow(u, extra) }},
		{"remove, then wipe and release", func(u user) { removeThenWipe(u, extra) }},
		{"a dead disk", deadDisk},
	} {
		if !t.Run(chapter.name, func(t *testing.T) { chapter.run(user{t, u.rig}) }) {
			return
		}
	}
	u.must(u.rig.AwaitClean(u.Context()))
	verify()
	u.equal("", u.kubectl("get", "-n", home, "jobs,secrets", "-o", "name"))
	u.equal("", u.kubectl("get", "nodes", "-o=jsonpath={.items[*].spec.taints}"))
}

func (u user) addOSD(node string) int {
	u.Helper()
	disk := u.plug(node, 40) // large enough that CRUSH is sure to give it PGs
	u.device(disk, "--refresh")
	u.stowage("daemon", "add", "osd", node+":"+disk.Path, "--wait")
	id := u.awaitOSD(disk)
	u.must(u.rig.AwaitClean(u.Context()))
	return id
}

func (u user) diskOf(id int) lab.Disk {
	u.Helper()
	disk, err := u.rig.DiskOf(u.Context(), id)
	u.must(err)
	return disk
}

func (u user) osd(id int) (rig.OSD, bool) {
	u.Helper()
	osds := u.osds()
	if at := slices.IndexFunc(osds, func(osd rig.OSD) bool { return osd.ID == id }); at >= 0 {
		return osds[at], true
	}
	return rig.OSD{}, false
}

// killDisk pulls an OSD's disk, and waits until Ceph has noticed.
func (u user) killDisk(id int) lab.Disk {
	u.Helper()
	disk := u.diskOf(id)
	u.must(u.rig.PullDisk(u.Context(), disk.Node, disk.Path))
	u.write(pool)() // an idle OSD would not find out
	u.eventually("the OSD to go down", func() error {
		if osd, _ := u.osd(id); osd.Up == 1 {
			return fmt.Errorf("osd.%d is up", id)
		}
		return nil
	})
	return disk
}

// expectReplacement returns a check that the id has a new OSD, in the old one's place, and that no write was lost meanwhile.
func (u user) expectReplacement(id int) (check func(successor lab.Disk)) {
	u.Helper()
	old, _ := u.osd(id)
	count, tree := len(u.osds()), u.ceph("osd", "crush", "tree")
	stop, err := u.rig.KeepWriting(u.Context(), pool)
	u.must(err)
	return func(successor lab.Disk) {
		u.Helper()
		name := fmt.Sprintf("osdremoval/osd-%d-%.8s", id, old.UUID)
		u.kubectl("wait", name, "--for=condition=Ready", "--timeout="+rig.Patience.String())
		objects, err := stop()
		u.must(err)
		now, _ := u.osd(id)
		u.equal([]any{count, 1, 1, true}, []any{len(u.osds()), now.Up, now.In, now.UUID != old.UUID})
		u.equal(successor.Path, u.diskOf(id).Path)
		u.equal(tree, u.ceph("osd", "crush", "tree"))
		u.must(u.rig.AwaitClean(u.Context()))
		u.must(u.rig.Verify(u.Context(), objects))
	}
}

func refusedDrain(u user) {
	u.refused("could never end", "osd", "replace", "0", "--yes")
	u.refused("--force", "host", "drain", "n1", "--yes")
	u.refused("there is no osd.9", "osd", "rm", "9", "--yes")
	u.refused("reduced redundancy", "osd", "rm", "0", "--force")
	u.equal("", u.kubectl("get", "osdremovals", "-o", "name"))
}

func hostsAndDisks(u user) {
	disk := u.diskOf(0)
	u.refused("holds osd.0", "device", "zap", disk.Node, disk.Path, "--yes")
	u.refused("no light", "device", "light", "on", disk.Node+":"+disk.Path)
	u.contains(u.stowage("device", "ls-lights", "-o", "json"), `"ident":[]`)

	monitorHost := u.kubectl("get", "pods", "-n", rig.Namespace, "-l", "app=rook-ceph-mon", "-o=jsonpath={.items[0].spec.nodeName}")
	u.refused("is not ok to stop", "host", "maintenance", "enter", monitorHost)
	id := 0
	if disk.Node == monitorHost {
		id = 1
	}
	host := u.diskOf(id).Node
	u.contains(u.stowage("host", "ok-to-stop", host), "is ok to stop")
	for _, setByHand := range []bool{false, true} {
		if setByHand {
			u.ceph("osd", "set-group", "noout", fmt.Sprint("osd.", id))
		}
		u.stowage("host", "maintenance", "enter", host)
		during, _ := u.osd(id)
		u.contains(u.stowage("host", "ls", "--host-status", "maintenance"), host)
		u.stowage("host", "maintenance", "exit", host)
		after, _ := u.osd(id)
		u.equal([]bool{true, setByHand}, []bool{slices.Contains(during.State, "noout"), slices.Contains(after.State, "noout")})
	}
	u.ceph("osd", "unset-group", "noout", fmt.Sprint("osd.", id))
}

// The new disk suits the drive group osd.base too, which must not get to it first.
func deadOSDOfThree(u user) {
	check := u.expectReplacement(1)
	old := u.killDisk(1)
	u.refused("could never end", "osd", "replace", "1", "--yes")
	u.stowage("osd", "replace", "1", "--force", "--yes")
	u.must(u.rig.AwaitRemoval(u.Context(), 1, "waits for a new disk"))
	check(u.plug(old.Node, old.Size>>30))
	u.equal("3/3", u.services()["osd.base"])
}

func stopInMidDrain(u user, id int) {
	look := func() []any {
		osd, _ := u.osd(id)
		return []any{osd, u.ceph("osd", "crush", "dump"), u.kubectl("get", "deployment", "-n", rig.Namespace, fmt.Sprint("rook-ceph-osd-", id), "-o=jsonpath={.metadata.labels} {.spec}")}
	}
	u.must(u.rig.AwaitRook(u.Context()))
	before := look()
	u.ceph("osd", "set", "norecover")
	u.ceph("osd", "set", "nobackfill")
	for _, verb := range []string{"rm", "replace"} {
		u.write(pool)()
		u.stowage("osd", verb, fmt.Sprint(id), "--yes")
		u.must(u.rig.AwaitRemoval(u.Context(), id, "is not safe to destroy"))
		u.contains(u.stowage("osd", "rm", "status", "-o", "json"), `"drain_status":"draining"`)
		u.stowage("osd", "rm", "stop", fmt.Sprint(id), "--wait")
		u.equal(before, look())
	}
	u.ceph("osd", "unset", "norecover")
	u.ceph("osd", "unset", "nobackfill")
	u.must(u.rig.AwaitClean(u.Context()))
}

func replayedRemoval(u user, id int) {
	before := u.osds()
	name := u.kubectl("get", "osdremovals", fmt.Sprintf(`-o=jsonpath={.items[?(@.spec.osdID==%d)].metadata.name}`, id))
	spec := u.kubectl("get", "osdremoval", name, "-o=jsonpath={.spec}")
	u.kubectl("delete", "osdremoval", name)
	u.feed("create", fmt.Sprintf("{apiVersion: stowage.dev/v1alpha1, kind: OSDRemoval, metadata: {name: %s}, spec: %s}", name, spec))
	u.kubectl("wait", "osdremoval", name, "--for=condition=Stalled", "--timeout=2m")
	u.contains(u.stowage("osd", "rm", "status"), "is now another OSD")
	u.equal(before, u.osds())
	u.kubectl("delete", "osdremoval", name)
}

func rooksOwnFlow(u user, id int) {
	if rig.RealRook() {
		u.Skip("no release of Rook has the replacement annotations yet")
	}
	u.must(u.rig.Play(u.Context(), rookstandin.V121))
	old, check := u.diskOf(id), u.expectReplacement(id)
	u.stowage("osd", "replace", fmt.Sprint(id), "--yes")
	u.kubectl("wait", "-n", rig.Namespace, fmt.Sprint("deployment/rook-ceph-osd-", id), "--timeout="+rig.Patience.String(),
		`--for=jsonpath={.metadata.annotations.osd\.rook\.io/replace-ready-for-swap}=true`)
	successor, err := u.rig.Swap(u.Context(), id, old)
	u.must(err)
	check(successor)
	u.must(u.rig.Play(u.Context(), rookstandin.V118))
}

func removeThenWipe(u user, id int) {
	disk := u.diskOf(id)
	u.stowage("osd", "rm", fmt.Sprint(id), "--yes", "--wait")
	u.Log("the unwiped disk does not come back when Rook looks at the host again")
	u.must(u.rig.AwaitRook(u.Context()))
	osd, _ := u.osd(id)
	u.equal(true, osd.Up == 0 && slices.Contains(osd.State, "destroyed"))
	u.contains(u.stowage("osd", "rm", "status"), "is reserved")

	u.stowage("osd", "rm", fmt.Sprint(id), "--zap", "--yes", "--wait")
	u.must(u.rig.AwaitRook(u.Context()))
	_, exists := u.osd(id)
	u.equal(false, exists)
	if found, err := u.rig.Exec(u.Context(), disk.Node, "blkid", "--probe", disk.Path); err == nil {
		u.Fatalf("the wiped disk has %s", found)
	}
	u.contains(u.stowage("device", "ls", disk.Node), "held")
	u.contains(u.stowage("osd", "rm", fmt.Sprint(id), "--zap", "--yes", "-o", "json"), "[]")

	u.onNode(disk.Node, "mkswap", disk.Path)
	u.refused("not confirmed", "device", "zap", disk.Node, disk.Path)
	u.contains(u.stowage("device", "zap", disk.Node, disk.Path, "--yes"), "swap", "is blank")
	u.stowage("device", "release", disk.Node+":"+disk.Path)
	u.staysFree(disk)
}

func deadDisk(u user) {
	id := u.addOSD("n3")
	u.killDisk(id)
	u.contains(u.stowage("osd", "rm", fmt.Sprint(id), "--yes", "--wait"), "dead or gone")
	_, exists := u.osd(id)
	u.equal(false, exists)
}
