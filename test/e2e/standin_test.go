//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/rig"
	"github.com/stowage-dev/stowage/test/rookstandin"
)

// TestRookHabits pins what the other tests assume of Rook. Run against the real
// operator, it shows whether the stand-in is true to it.
func TestRookHabits(t *testing.T) {
	u := fresh(t, withCeph)
	u.discardLab()
	disks, err := u.rig.Disks("n1")
	u.must(err)
	const osd = "deployment/rook-ceph-osd-0"

	u.Log("a node without devices inherits the cluster's, and a taint keeps Rook off a node")
	u.kubectl("taint", "node", "n2", "example.com/busy:PreferNoSchedule")
	u.setStorage(`{"devices": [{"name": %q}], "nodes": [{"name": "n1"}, {"name": "n2"}]}`, disks[0].Path)
	u.equal(0, u.awaitOSD(disks[0]))
	u.equal("job.batch/rook-ceph-osd-prepare-n1\n", u.inRook("get", "jobs", "-l", "app=rook-ceph-osd-prepare", "-o", "name"))
	if strings.Contains(u.ceph("auth", "ls"), "client.bootstrap-osd") {
		u.Error("the bootstrap key was left")
	}

	u.Log("only a fenced Deployment stays scaled down")
	u.inRook("label", osd, "ceph.rook.io/do-not-reconcile=true")
	u.inRook("scale", osd, "--replicas=0")
	u.setStorage(`{"devices": null, "nodes": [{"name": "n1"}]}`)
	u.equal("0", u.inRook("get", osd, "-o=jsonpath={.spec.replicas}"))
	u.inRook("label", osd, "ceph.rook.io/do-not-reconcile-")
	u.setStorage(`{"deviceFilter": "nothing"}`)
	u.equal("1", u.inRook("get", osd, "-o=jsonpath={.spec.replicas}"))

	u.Log("an unwiped disk comes back, though nothing selects it")
	u.inRook("delete", osd, "--cascade=foreground")
	u.inRook("wait", osd, "--for=create", "--timeout=5m")
	u.inRook("wait", osd, "--for=condition=Available", "--timeout=5m")
	u.equal(0, u.awaitOSD(disks[0]))

	const cluster = "cephcluster/" + rig.Namespace
	u.must(u.rig.AwaitRook(u.Context()))
	carriedOut := u.inRook("get", cluster, "-o=jsonpath={.status.observedGeneration}")
	u.inRook("label", cluster, "do_not_reconcile=true")
	u.inRook("patch", cluster, "--type=merge", `--patch={"spec": {"storage": {"deviceFilter": "none"}}}`)
	u.inRook("label", cluster, "do_not_reconcile-")

	u.Log("a CephClient's user follows its object")
	u.cephClientFollows()

	u.Log("a change during a pause is still undone, until a fence on the cluster comes off")
	u.equal("Ready "+carriedOut, u.inRook("get", cluster, "-o=jsonpath={.status.phase} {.status.observedGeneration}"))
	u.inRook("label", cluster, "ceph.rook.io/do-not-reconcile=")
	u.inRook("label", cluster, "ceph.rook.io/do-not-reconcile-")
	u.must(u.rig.AwaitRook(u.Context()))

	if rig.RealRook() {
		return
	}
	u.Log("v1.21 destroys an annotated OSD, and gives its id to the next disk")
	u.must(u.rig.Play(u.Context(), rookstandin.V121))
	u.inRook("annotate", osd, "osd.rook.io/replace=yes-really-replace-osd-0")
	u.inRook("wait", osd, `--for=jsonpath={.metadata.annotations.osd\.rook\.io/replace-ready-for-swap}=true`, "--timeout=5m")
	u.contains(fmt.Sprint(u.osds()[0].State), "destroyed")
	u.setStorage(`{"devices": [{"name": %q}]}`, disks[1].Path)
	u.equal(0, u.awaitOSD(disks[1]))
}

func (u user) inRook(args ...string) string {
	u.Helper()
	return u.kubectl(append([]string{"-n", rig.Namespace}, args...)...)
}

// setStorage merges JSON into spec.storage, and waits for Rook to act on it.
func (u user) setStorage(format string, args ...any) {
	u.Helper()
	u.inRook("patch", "cephcluster", rig.Namespace, "--type=merge", "-p", `{"spec": {"storage": `+fmt.Sprintf(format, args...)+`}}`)
	u.must(u.rig.AwaitRook(u.Context()))
}

func (u user) cephClientFollows() {
	u.Helper()
	const manifest = `{apiVersion: ceph.rook.io/v1, kind: CephClient, metadata: {name: probe, namespace: %s}, spec: {caps: {mon: %s}}}`
	for _, caps := range []string{"allow r", "allow rw"} {
		u.feed("apply", "---\n"+fmt.Sprintf(manifest, rig.Namespace, caps))
		u.eventually("the caps", func() error {
			out, err := u.rig.Ceph(u.Context(), "auth", "get", "client.probe")
			if err == nil && !strings.Contains(out, `"`+caps+`"`) {
				return fmt.Errorf("they are not %q", caps)
			}
			return err
		})
	}
	u.equal(strings.TrimSpace(u.ceph("auth", "get-key", "client.probe")),
		u.inRook("get", "secret", "rook-ceph-client-probe", "-o=go-template={{.data.userKey | base64decode}}"))
	u.inRook("delete", "cephclient", "probe")
	if strings.Contains(u.ceph("auth", "ls"), "client.probe") {
		u.Error("the user outlived its CephClient")
	}
}
