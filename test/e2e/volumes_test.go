//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/csi"
	"github.com/stowage-dev/stowage/test/rig"
)

func oneNode(claim *corev1.PersistentVolumeClaim) {
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
}

func rawBlock(claim *corev1.PersistentVolumeClaim) {
	claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
}

// imageClass makes a class for file-system images in a pool.
func (u user) imageClass(pool string) string {
	u.Helper()
	class := rig.NewImageClass(pool)
	u.must(u.rig.Client.Create(u.Context(), class))
	u.Cleanup(func() { u.discard(class) })
	return class.Name
}

// lendLoopDevices lets a node's kubelet take a loop device of its own for each raw
// block volume, as it does on a real host. The lab's own disks have far higher numbers.
// The node's agent then takes those for disks, so only the import may follow, which uses none and replaces the lab.
func (u user) lendLoopDevices(node string) {
	u.Helper()
	u.onNode(node, "bash", "-c",
		`[ -e /dev/loop-control ] || { mknod /dev/loop-control c 10 237; for i in {0..15}; do mknod /dev/loop$i b 7 $i; done; }`)
}

func (u user) awaitEvent(object client.Object, text string) {
	u.Helper()
	u.eventually(fmt.Sprintf("an event of %s with %q", object.GetName(), text), func() error {
		if events := u.kubectl("get", "events", "--field-selector=involvedObject.uid="+string(object.GetUID())); !strings.Contains(events, text) {
			return fmt.Errorf("there are only:\n%s", events)
		}
		return nil
	})
}

func (u user) awaitVolumes(pool string, states ...string) {
	u.Helper()
	u.eventually(fmt.Sprint("volumes that are ", states), func() error {
		var got []string
		for _, v := range list[csi.Volume](u, "volume", "ls", pool) {
			got = append(got, v.State)
		}
		if slices.Sort(got); !slices.Equal(got, states) {
			return fmt.Errorf("they are %v", got)
		}
		return nil
	})
}

// awaitMetrics scrapes a role's pod, on the port that it declares, until that has these lines.
func (u user) awaitMetrics(role string, lines ...string) {
	u.Helper()
	u.eventually("the metrics of the "+role, func() (err error) {
		var scraped string
		for _, pod := range u.stowagePods(role) {
			path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:%d/proxy/metrics", pod.Namespace, pod.Name, pod.Spec.Containers[0].Ports[0].ContainerPort)
			text, failure := rig.Output(u.rig.Kubectl(u.Context(), "get", "--raw", path))
			scraped, err = scraped+text, errors.Join(err, failure)
		}
		for _, line := range lines {
			if !strings.Contains(scraped, line+"\n") {
				return errors.Join(err, fmt.Errorf("they lack %s", line))
			}
		}
		return nil
	})
}

// allKinds gives a pod a directory at /data, an image at /image and a raw device at /block.
func allKinds(image, block *corev1.PersistentVolumeClaim) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		for name, claim := range map[string]string{"image": image.Name, "block": block.Name} {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
			}})
		}
		container := &pod.Spec.Containers[0]
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "image", MountPath: "/image"})
		container.VolumeDevices = []corev1.VolumeDevice{{Name: "block", DevicePath: "/block"}}
	}
}

func TestEachKindOfVolumeGrowsIsClonedAndIsArchived(t *testing.T) {
	u := withoutCeph(t)
	const pool = "kinds"
	class, images := u.replica3(pool, "--pv-reclaim-policy=archive"), u.imageClass(pool)
	u.lendLoopDevices("n1")
	u.lendLoopDevices("n2")
	dir, image, block := u.claim("dir", class, "300Mi"), u.claim("image", images, "300Mi", oneNode), u.claim("block", class, "300Mi", oneNode, rawBlock)
	first := u.consumer("kinds-first", "n1", dir, allKinds(image, block))
	const checksums = `for file in /data/file /image/file /block; do head -c 1M $file | sha256sum; done`
	want := u.shell(first, `for file in /data/file /image/file /block; do dd if=/dev/urandom of=$file bs=1M count=1 conv=fsync status=none; done; `+checksums)
	u.contains(u.shell(first, `grep ' /image ' /proc/mounts`), "xfs", "noatime")
	u.contains(u.stowage("volume", "ls", pool, "-o", "wide"), "default/dir", "Directory", "Image", "Block", "n1")

	u.Log("all three grow in use")
	for _, claim := range []*corev1.PersistentVolumeClaim{dir, image, block} {
		u.kubectl("patch", "pvc", claim.Name, "--patch", `{"spec":{"resources":{"requests":{"storage":"500Mi"}}}}`)
	}
	u.eventually("the claims to grow", func() error {
		// Any change to a pod makes its kubelet look at once, and not within a minute.
		u.kubectl("annotate", "pod", first.Name, "--overwrite", "look="+metav1.NowMicro().Format("150405"))
		if sizes := u.kubectl("get", "pvc", dir.Name, image.Name, block.Name, "-o", "jsonpath={..status.capacity.storage}"); sizes != "500Mi 500Mi 500Mi" {
			return fmt.Errorf("they have %s", sizes)
		}
		return nil
	})
	u.shell(first, `for dir in /data /image; do (($(df -BM --output=size $dir | tr -dc 0-9) > 400)); done; (($(blockdev --getsize64 /block) == 500 << 20))`)

	u.Log("clones are read on another node, and a read-only mount refuses writes")
	u.remove(first)
	var clones []*corev1.PersistentVolumeClaim
	for _, source := range []*corev1.PersistentVolumeClaim{dir, image, block} {
		clones = append(clones, u.claim(source.Name+"-clone", *source.Spec.StorageClassName, "500Mi", func(clone *corev1.PersistentVolumeClaim) {
			clone.Spec.AccessModes, clone.Spec.VolumeMode = source.Spec.AccessModes, source.Spec.VolumeMode
			clone.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: source.Name}
		}))
	}
	second := u.consumer("kinds-second", "n2", clones[0], allKinds(clones[1], clones[2]), func(pod *corev1.Pod) {
		pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	})
	if got := u.shell(second, checksums); got != want {
		u.Errorf("the clones hold\n%s, want\n%s", got, want)
	}
	u.contains(u.shell(second, `touch /data/new 2>&1 || :`), "Read-only")

	u.Log("fsGroup opens a private file to another user")
	u.shell(u.consumer("kinds-owner", "n3", dir), `mkdir -m 700 /data/private; echo secret >/data/private/file`)
	member := u.consumer("kinds-member", "n3", dir, func(pod *corev1.Pod) {
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000)), FSGroup: new(int64(2000))}
	})
	u.contains(u.shell(member, `touch /data/private/new; stat -c %g /data/private/new; cat /data/private/file`), "2000", "secret")

	u.Log("deleted volumes are archived, and purged only on request")
	u.remove(second, clones[0], clones[1], clones[2])
	u.awaitVolumes(pool, "Archived", "Archived", "Archived", "Bound", "Bound", "Bound")
	u.awaitMetrics("operator", `stowage_pool_health{health="Healthy",pool="kinds"} 1`, `stowage_brick_up{brick="2",host="n3",pool="kinds"} 1`,
		`stowage_node_pods_wanted{pool="kinds",role="mount-holder"} 3`)
	u.awaitMetrics("provisioner", `stowage_volumes{kind="Image",pool="kinds",state="Archived"} 1`,
		`stowage_volumes_size_bytes{kind="Directory",pool="kinds",state="Live"} 5.24288e+08`)
	u.refused("no archived volume", "volume", "purge-archived", pool, dir.Spec.VolumeName, "--yes")
	u.refused("not confirmed", "volume", "purge-archived", pool)
	u.stowage("volume", "purge-archived", pool, "--yes")
	u.awaitVolumes(pool, "Bound", "Bound", "Bound")
}
