//go:build e2e

package e2e

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/rig"
	"github.com/stowage-dev/stowage/test/rootfs"
)

// sharesAFile writes to a new volume on one node, and reads it back on another.
func (u user) sharesAFile(name, class string) {
	u.Helper()
	claim := u.claim(name, class, "64Mi")
	first, second := rig.NewPod(name+"-1", "n1", claim), rig.NewPod(name+"-2", "n2", claim)
	u.Cleanup(func() { u.discard(first); u.discard(second) })
	u.must(u.rig.StartPods(u.Context(), first, second))
	u.equal(u.shell(first, "head -c 2M /dev/urandom | tee /data/file | sha256sum"), u.shell(second, "sha256sum </data/file"))
}

func TestEachPoolTypeAndBrickKindHoldsData(t *testing.T) {
	lab := withoutCeph(t)
	for name, flags := range map[string]func(user) []string{
		"replica1": func(user) []string { return append(onPaths("replica1", "n1", "n3"), "--type=Replica1") },
		"replica2": func(user) []string { return append(onPaths("replica2", "n1", "n2", "n2", "n3"), "--type=Replica2") },
		"tiebreak": func(user) []string {
			return append(onPaths("tiebreak", "n1", "n2"), "--tiebreaker=n3:"+brickDir+"/tiebreak")
		},
		"disperse": func(user) []string {
			return append(onPaths("disperse", "n1", "n2", "n3"), "--data=2", "--redundancy=1")
		},
		"arbiter": func(u user) []string { return append(u.oneBrickOfEachKind(), "--type=Arbiter", "--tls") },
		"external": func(u user) []string {
			return []string{"--external=" + u.glusterd(), "--gluster-options=log-level=WARNING"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := user{t, lab.rig}
			u.sharesAFile(name, u.createPool(name, flags(u)...))
		})
	}
}

// oneBrickOfEachKind gives a disk on n1, a claim on n2 and a directory on n3.
func (u user) oneBrickOfEachKind() []string {
	u.Helper()
	disk := u.plug("n1", 7)
	u.awaitDevice(disk, "to be available", func(d *device) bool { return d != nil && d.Available })
	claim := rig.NewClaim("brick", "", "1Gi")
	claim.Namespace, claim.Spec.VolumeName = home, "brick"
	u.must(u.rig.Client.Create(u.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "brick"},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: brickDir + "/claim", Type: new(corev1.HostPathDirectoryOrCreate)}},
		},
	}))
	u.must(u.rig.CreateClaim(u.Context(), claim))
	// The volume fits any node, so only the pool's own rule keeps this brick off n1 and n3.
	return []string{"--device=n1:" + disk.Path, "--pvc=brick", "--path=n3:" + brickDir + "/arbiter"}
}

// glusterd starts a real one with a volume, and returns that by two names: an address and a Service.
func (u user) glusterd() string {
	u.Helper()
	root, err := rootfs.Glusterd.Layer(u.Context())
	u.must(err)
	img := image.Image{Name: "localhost/glusterd:11", Arch: runtime.GOARCH, Layers: []image.Layer{root}}
	img.Config.Env = []string{"PATH=/usr/sbin:/usr/bin"}
	u.must(u.rig.Load(u.Context(), img))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "glusterd", Labels: map[string]string{"app": "glusterd"}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "glusterd", Image: img.Name, Command: []string{"glusterd", "--no-daemon"},
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				VolumeMounts:    []corev1.VolumeMount{{Name: "brick", MountPath: "/brick"}},
			}},
			Volumes: []corev1.Volume{{Name: "brick", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		},
	}
	// It stays until the lab goes, since the pool's volume is deleted after the test has ended.
	u.must(u.rig.StartPods(u.Context(), pod))
	u.kubectl("expose", "pod", "glusterd", "--namespace", home, "--port=24007")
	u.shell(pod, `until gluster volume list; do sleep 1; done
gluster --mode=script volume create theirs "$1:/brick/theirs" force; gluster volume start theirs`, pod.Status.PodIP)
	return "glusterd." + home + "," + pod.Status.PodIP + ":/theirs"
}

func TestAPoolIsRemovedAndMadeAgainOverItsBricks(t *testing.T) {
	u := withoutCeph(t)
	disk := u.plug("n2", 9)
	u.awaitDevice(disk, "to be available", func(d *device) bool { return d != nil && d.Available })
	flags := []string{"--device=n2:" + disk.Path, "--single-pv-per-pool", "--pv-reclaim-policy=retain"}
	class := u.createPool("again", flags...)
	u.contains(u.stowage("device", "ls", "n2"), "again.0")
	u.contains(u.stowage("ps"), "brick.again.0")
	u.contains(u.stowage("status"), "again: Replica1, Healthy")
	claim := u.claim("before", class, "1Gi")
	pod := u.consumer("before", "n1", claim)
	sum := u.shell(pod, "head -c 1M /dev/urandom | tee /data/file | sha256sum")
	id := u.storagePool("again").Status.VolumeID

	u.stowage("pool", "rm", "again", "--yes")
	u.eventually("the pool to name what holds it", func() error {
		if listing := u.stowage("pool", "ls"); !strings.Contains(listing, "claim default/before") {
			return errors.New(listing)
		}
		return nil
	})
	u.equal(sum, u.shell(pod, "sha256sum </data/file"))
	u.discard(pod)
	u.discard(claim)
	u.kubectl("wait", "storagepool/again", "--for=delete", "--timeout=4m")
	u.equal("", u.kubectl("get", "statefulsets,services,storageclasses,pdb", "--all-namespaces", "-o=name", "-l", v1alpha1.PoolLabel+"=again"))

	u.awaitDevice(disk, "to show its file system", func(d *device) bool { return d != nil && !d.Available })
	u.refused("has a signature: xfs", slices.Concat([]string{"pool", "create", "again"}, flags)...)
	u.createPool("again", append(flags, "--volume-id="+id)...)
	u.equal(sum, u.shell(u.consumer("after", "n3", u.claim("after", class, "1Gi")), "sha256sum </data/file"))
}
