//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	reference "github.com/stowage-dev/stowage/test/shared"
)

const (
	checkSums = `cd /data; printf %s "$1" | sha256sum --check --quiet >&2`
	// mebibytes prints the size that df shows.
	mebibytes = `echo $(($(stat -f -c '%b * %S' /data) >> 20))`
)

func TestAdoptingKadalu(t *testing.T) {
	reference.Path(t, "kadalu-bricks")
	lab := withoutCeph(t)
	for name, test := range map[string]func(user){"ToTheEnd": adoptToTheEnd, "WithAPendingHealAndBack": adoptAndGoBack} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(user{t, lab.rig})
		})
	}
}

func adoptToTheEnd(u user) {
	k := u.installKadalu("pool1", kadaluVolumeID, "")
	u.contains(u.stowage(k.adopt("--dry-run")...), "brick 2", "has the pool's volume id", "downtime", "kadalu.pool1")

	u.stowage(k.adopt("--yes")...)
	u.eventually("Kadalu's record to be set aside", func() error {
		return has(u.kubectl("-n", k.namespace, "get", "configmap", "kadalu-info", "-o", "yaml"), "pool1.adopted")
	})
	u.kubectl("-n", home, "delete", "pod", "--selector=app.kubernetes.io/component=operator", "--wait=false")
	u.stowage(k.adopt("--wait")...)

	// Someone starts one of Kadalu's servers again.
	k.scale(0, 1)
	var pods []*corev1.Pod
	for i, claim := range k.claims {
		pods = append(pods, u.consumer(claim.Name, u.rig.Nodes()[i], claim))
		u.shell(pods[i], checkSums, k.sums(kadaluVolumes[i]))
		u.contains(u.shell(pods[i], mebibytes), "100\n")
	}
	u.eventually("Kadalu's server to refuse the brick", func() error {
		log, _ := u.rig.Kubectl(u.Context(), "-n", k.namespace, "logs", k.serverPod(0).Name).Output() // there is none until it has started
		return has(string(log), "mismatching volume-id")
	})
	u.contains(u.shell(pods[1], `cd /data; stat -c %h one; readlink link`), "2\n", "nested.txt")
	u.contains(u.shell(pods[2], `cd /data; stat -c '%u %a' private.txt; getfattr -n user.note private.txt`), "1000 600", "kept")

	const fill = `dd if=/dev/zero of=/data/big bs=1M count=110 conv=fsync 2>&1 || true`
	u.contains(u.shell(pods[0], fill), "Disk quota exceeded")
	k.grow(0, pods[0], 200)
	u.contains(u.shell(pods[0], `rm /data/big; `+fill), "110+0 records out")

	u.stowage(k.adopt("--finish", "--yes", "--wait")...)
	if left := u.kubectl("-n", k.namespace, "get", "statefulsets,configmaps", "-o", "yaml"); strings.Contains(left, "server-pool1") || strings.Contains(left, "volume_id") {
		u.Errorf("Kadalu still has:\n%s", left)
	}
	u.refused("no adoption of pool pool1 is under way", k.adopt("--revert", "--yes")...)

	// A new claim of Kadalu's class is served, and an old one is erased, with Kadalu's file on it and nothing else.
	u.claim("kadalu-new", "kadalu.pool1", "50Mi")
	u.kubectl("delete", "pod/"+pods[1].Name, "pvc/"+k.claims[1].Name)
	u.kubectl("wait", "--for=delete", "--timeout=3m", "pv/"+k.claims[1].Spec.VolumeName)
	left := u.onNode("n1", "find", k.bricks[0].Path+"/data/brick", "-name", "pvc-*")
	if u.contains(left, kadaluVolumes[0], kadaluVolumes[2]+".json"); strings.Contains(left, "pvc-2222") {
		u.Errorf("the deleted volume has left something behind:\n%s", left)
	}
}

// adoptAndGoBack has one brick on a disk that Kadalu formatted.
func adoptAndGoBack(u user) {
	k := u.installKadalu("behind", "0b5e55ed-0000-4000-8000-000000000001", u.plug("n3", 3).Path)
	dir := kadaluVolumes[0]
	k.scale(0, 0)
	k.mounted(`cd ` + dir + `; echo changed >hello.txt; echo new >missed.txt; rm numbers.txt; chmod 775 .; sync hello.txt missed.txt`)
	k.scale(0, 1)
	k.awaitServers(0)
	stale := k.bricks[0].Path + "/data/brick/" + dir
	u.contains(u.onNode("n1", "ls", stale), "numbers.txt")

	u.contains(u.stowage(k.adopt("--yes", "--wait")...), "pending heals that Stowage will finish")
	pod := u.consumer(k.claims[0].Name, "n2", k.claims[0])
	u.contains(u.shell(pod, `cd /data; cat hello.txt missed.txt; ls`), "changed\nnew\nhello.txt\nmissed.txt\n")
	u.awaitHealed(k.pool)
	u.contains(u.onNode("n1", "sh", "-c", `cd "$1"; stat -c %a .; cat ./*`, "look", stale), "775\nchanged\nnew\n")
	u.shell(pod, `echo meanwhile >/data/meanwhile.txt; sync /data/meanwhile.txt`)
	k.grow(0, pod, 150)

	u.contains(u.stowage(k.adopt("--revert", "--yes")...), "it waits for you to stop default/"+pod.Name)
	u.kubectl("delete", "pod", pod.Name)
	u.stowage(k.adopt("--revert", "--yes", "--wait")...)
	k.awaitServers(0, 1, 2)
	u.contains(k.mounted(`cat `+dir+`/meanwhile.txt info/`+dir+`.json`), "meanwhile\n", `"size":157286400`)
	k.mounted(`cd ` + kadaluVolumes[1] + `; sha256sum --check --quiet >&2 <<END` + "\n" + k.sums(kadaluVolumes[1]) + "END")
	u.contains(u.kubectl("get", "pv", k.claims[0].Spec.VolumeName, "-o", "jsonpath={.spec.csi.driver} {.spec.capacity.storage} {.spec.csi.volumeAttributes.path}"), "kadalu 150Mi "+dir)
	u.contains(u.kubectl("get", "storageclass", "kadalu.behind", "-o", "jsonpath=<{.provisioner}>"), "<kadalu>")
	u.contains(u.kubectl("-n", k.namespace, "get", "deployment", "operator", "-o", "jsonpath={.spec.replicas}"), "1")
	u.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "--timeout=3m", "pvc/"+k.claims[0].Name)
}

func (k kadaluInstall) grow(i int, pod *corev1.Pod, to int) {
	k.Helper()
	k.kubectl("patch", "pvc", k.claims[i].Name, "-p", fmt.Sprintf(`{"spec":{"resources":{"requests":{"storage":"%dMi"}}}}`, to))
	k.kubectl("wait", fmt.Sprintf("--for=jsonpath={.status.capacity.storage}=%dMi", to), "--timeout=3m", "pvc/"+k.claims[i].Name)
	k.eventually("the new size in the pod", func() error { return has(k.shell(pod, mebibytes), fmt.Sprintln(to)) })
}
