//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rig"
)

// This file sorts last, because its test replaces the lab.
func TestImportingAPoolIntoANewCluster(t *testing.T) {
	const name = "phoenix"
	old := withoutCeph(t)
	for i, node := range old.rig.Nodes() {
		old.onNode(node, "rm", "-rf", fmt.Sprintf("%s/%s-%d", brickDir, name, i), brickDir+"/restored")
	}
	old.stowage(slices.Concat([]string{"pool", "create", name, "--wait", "--type=Arbiter", "--tls", "--pv-reclaim-policy=archive", "--storage-class=ashes"}, onPaths(name, "n1", "n2", "n3"))...)
	claim := rig.NewClaim(name, "ashes", "64Mi")
	old.must(old.rig.CreateClaim(t.Context(), claim))
	pod := rig.NewPod(name, "n1", claim)
	old.must(old.rig.StartPods(t.Context(), pod))
	old.shell(pod, `cd /data; head -c 1M /dev/urandom >one; ln one two; seq 1000 >three; sha256sum one two three >sums; sync ./*`)
	sums := old.shell(pod, `cat /data/sums`)
	old.refused("still runs", append([]string{"pool", "import"}, onPaths(name, "n1")...)...)
	archives := old.abandon(name, claim.Spec.VolumeName)

	// Each brick comes back on another node, under another path. From here on old is
	// dead, so nothing above may leave a cleanup that needs its client, or a file in its lab.
	u := fresh(t, installed)
	var bricks []string
	for i, node := range []string{"n3", "n1", "n2"} {
		u.onNode(node, "mkdir", "-p", brickDir+"/restored")
		u.tar(node, archives[i], "-x", "-C", brickDir+"/restored")
		bricks = append(bricks, "--path="+node+":"+brickDir+"/restored")
	}
	slices.Sort(bricks)
	command := append([]string{"pool", "import"}, bricks...)
	u.refused("also has brick 0", command[:4]...)
	u.contains(u.stowage(append(command, "--dry-run")...), "Import pool phoenix", "Arbiter", "brick 0   n3:", "default/phoenix")

	// The claim is back before its pool, as a restore of manifests would have it.
	claim = rig.NewClaim(name, "ashes", "64Mi")
	u.Cleanup(func() { u.discard(&v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: name}}) })
	u.Cleanup(func() { u.discard(claim) })
	u.must(u.rig.Client.Create(t.Context(), claim))
	u.stowage(command...)
	u.kubectl("-n", home, "delete", "pod", "--selector=app.kubernetes.io/component=operator", "--wait=false")
	u.stowage(append(command, "--wait")...)

	pod = u.consumer(name, "n2", claim)
	u.shell(pod, checkSums, sums)
	u.contains(u.shell(pod, `stat -c %h /data/two; echo more >/data/more; sync /data/more; `+mebibytes), "2\n64\n")
	if spec := u.storagePool(name).Spec; !spec.TLS || spec.ReclaimPolicy != v1alpha1.ReclaimArchive || spec.Bricks[0].Node != "n3" {
		t.Errorf("the pool came back as %+v", spec)
	}
	u.awaitHealed(name)
	u.kubectl("patch", "pv", u.kubectl("get", "pvc", name, "-o", "jsonpath={.spec.volumeName}"), "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
}

// abandon removes every object of a pool and of its namesake claim and pod, erasing nothing, and returns an archive of each brick.
func (u user) abandon(pool, volume string) (archives [][]byte) {
	u.Helper()
	u.eventually("the pool's settings on a brick", func() error {
		_, err := u.try("", "pool", "heal", pool, "--wait")
		brick := u.kubectl("-n", home, "exec", "brick-"+pool+"-0-0", "--", "getfattr", "-d", "-m", "stowage", "/storage/data/brick")
		return cmp.Or(err, has(brick, "trusted.stowage.pool"))
	})
	u.kubectl("patch", "pv", volume, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
	u.kubectl("delete", "pod/"+pool, "pvc/"+pool, "pv/"+volume)
	u.kubectl("delete", "storagepool", pool)
	for i, node := range u.rig.Nodes() {
		archives = append(archives, u.tar(node, nil, "-c", "-C", fmt.Sprintf("%s/%s-%d", brickDir, pool, i), "data"))
	}
	return archives
}

// tar runs in a node, with the flags that keep a brick whole.
func (u user) tar(node string, input []byte, args ...string) []byte {
	u.Helper()
	cmd, err := u.rig.Command(u.Context(), node, append([]string{"tar", "--xattrs", "--xattrs-include=*", "--numeric-owner", "--sparse", "-p"}, args...)...)
	u.must(err)
	cmd.Stdin = bytes.NewReader(input)
	output, err := rig.Output(cmd)
	u.must(err)
	return []byte(output)
}
