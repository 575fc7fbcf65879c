//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rig"
)

func driverPods(component string, more ...string) []string {
	return append([]string{"--namespace", home, "--selector", "app.kubernetes.io/component=" + component}, more...)
}

func TestMountsOutliveTheDriver(t *testing.T) {
	u := withoutCeph(t)
	const pool = "outlive"
	class, images := u.replica3(pool), u.imageClass(pool)
	dir, image := u.claim("outlive-dir", class, "1Gi"), u.claim("outlive-image", images, "400Mi", oneNode)
	onDir, onImage := u.consumer("outlive-dir", "n1", dir), u.consumer("outlive-image", "n1", image)
	writers := []writer{u.startWriter(onDir), u.startWriter(onImage)}
	holders := func() string {
		return u.kubectl(slices.Concat([]string{"get", "pods"}, driverPods("mount-holder,"+v1alpha1.PoolLabel+"="+pool, "-o", "jsonpath={..containerID}"))...)
	}

	u.Log("the plugin and the operator are killed, and then Stowage is rolled out anew")
	u.kubectl("wait", "--namespace", home, "daemonset/pool-"+pool+"-mount", "--for=jsonpath={.status.numberReady}=3", "--timeout=3m")
	before := holders()
	u.kill("n1", "^/stowage csi node-plugin")
	u.kill(u.stowagePods("operator")[0].Spec.NodeName, "^/stowage operator")
	writers[0].goesOn()
	u.stowage(append(slices.Clone(rig.InstallArgs), "--log-level=debug")...)
	u.eventually("the new settings to reach the plugin", func() error {
		if !strings.Contains(u.kubectl("get", "--namespace", home, "daemonset/stowage-node-plugin", "-o", "yaml"), "debug") {
			return errors.New("it has the old ones")
		}
		return nil
	})
	u.kubectl("rollout", "status", "--namespace", home, "daemonset/stowage-node-plugin", "deployment/stowage-provisioner")
	var verify []func(*corev1.Pod)
	for _, w := range writers {
		w.goesOn()
		verify = append(verify, w.finish())
	}
	if after := holders(); after != before {
		u.Errorf("the holders were %s, and are %s", before, after)
	}

	u.Log("the FUSE client dies")
	u.kill("n1", "^glusterfs .*pools/"+pool+"/mount$")
	u.awaitEvent(onDir, "VolumeMountLost")
	u.awaitEvent(onImage, "VolumeMountLost")
	u.remove(onDir, onImage)
	onDir, onImage = u.consumer("outlive-dir", "n1", dir), u.consumer("outlive-image", "n1", image)
	verify[0](onDir)
	verify[1](onImage)

	u.Log("a drain finishes, even with the holder asked to stop first")
	u.awaitHealed(pool)
	u.kubectl(slices.Concat([]string{"delete", "pods"}, driverPods("mount-holder,"+v1alpha1.PoolLabel+"="+pool, "--field-selector=spec.nodeName=n1", "--wait=false"))...)
	u.shell(onImage, `sleep 3; echo late | dd of=/data/late conv=fsync status=none`)
	u.kubectl("drain", "n1", "--ignore-daemonsets", "--force", "--delete-emptydir-data", "--pod-selector=!ceph-osd-id,app notin (rook-ceph-mon,rook-ceph-mgr)")
	u.kubectl("uncordon", "n1")
	onImage = u.consumer("outlive-moved", "n2", image)
	verify[1](onImage)
	u.contains(u.shell(onImage, `cat /data/late`), "late")
	u.awaitHealed(pool)
}

func TestAnImageLeavesASilentNodeOnlyWhenThatIsGivenUp(t *testing.T) {
	u := withoutCeph(t)
	const pool = "fence"
	u.createPool(pool, slices.Concat([]string{"--type=Replica1"}, onPaths(pool, "n1"))...)
	claim := u.claim(pool, u.imageClass(pool), "300Mi", oneNode)
	old := u.consumer("fence-old", "n3", claim)
	verify := u.startWriter(old).finish()
	// It is idle while cut off, so that its file system meets no error, and writes again once told to.
	u.shell(old, `(until [ -e /tmp/go ]; do sleep 0.1; done; for file in /data/*; do echo stale >$file; done; sync -f /data) </dev/null &>/dev/null &`)

	u.must(u.rig.CutLink(u.Context(), "n3"))
	next := rig.NewPod("fence-next", "n2", claim)
	u.must(u.rig.Client.Create(u.Context(), next))
	u.Cleanup(func() { u.discard(next) })
	u.awaitEvent(next, "in use on node n3")

	u.kubectl("taint", "node", "n3", corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
	u.awaitShell("the image to move", next, `true`)
	verify(next)

	u.Log("the old node comes back, and writes")
	u.onNode("n3", "bash", "-c", `for pid in $(pgrep -f '^sleep infinity'); do touch /proc/$pid/root/tmp/go || :; done`)
	u.must(u.rig.RestoreLink(u.Context(), "n3"))
	u.kubectl("taint", "node", "n3", corev1.TaintNodeOutOfService+"-")
	u.remove(old, next)
	verify(u.consumer("fence-back", "n3", claim))
}
