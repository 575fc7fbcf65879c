//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/rig"
)

// A tenant may make claims and pods in one namespace, which enforces the baseline standard.
// Its shell stands for a pod's own command.
type tenant struct {
	user
	namespace string
	admin     user
}

func (u user) newTenant() tenant {
	u.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "tenant-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "baseline"},
	}}
	u.must(u.rig.Client.Create(u.Context(), namespace))
	u.Cleanup(func() { u.discard(namespace) })
	meta := metav1.ObjectMeta{Namespace: namespace.Name, Name: "tenant"}
	u.must(u.rig.Client.Create(u.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"pods", "persistentvolumeclaims"}, Verbs: []string{"get", "create"},
	}}}))
	u.must(u.rig.Client.Create(u.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: meta.Name}},
	}))
	config, err := u.rig.RESTConfig()
	u.must(err)
	config.Impersonate.UserName = meta.Name
	own := *u.rig
	own.Client, err = client.NewWithWatch(config, client.Options{Scheme: kube.Scheme()})
	u.must(err)
	return tenant{user{u.T, &own}, namespace.Name, u}
}

// ask makes a claim, and does not wait.
func (t tenant) ask(name, class string, edit func(*corev1.PersistentVolumeClaim)) *corev1.PersistentVolumeClaim {
	t.Helper()
	claim := rig.NewClaim(name, class, "10Mi")
	claim.Namespace = t.namespace
	edit(claim)
	t.must(t.rig.Client.Create(t.Context(), claim))
	return claim
}

// launch makes a pod with a claim, and does not wait.
func (t tenant) launch(name string, claim *corev1.PersistentVolumeClaim, edit func(*corev1.Pod)) (*corev1.Pod, error) {
	pod := rig.NewPod(name, coreNode, claim)
	edit(pod)
	return pod, t.rig.Client.Create(t.Context(), pod)
}

// refusedLater waits for the event that says why an object gets nothing.
func (t tenant) refusedLater(object client.Object, why string) {
	t.Helper()
	t.eventually(object.GetName()+" to be refused", func() error {
		if events := t.kubectl("get", "events", "-n", t.namespace, "--field-selector=involvedObject.name="+object.GetName()); !strings.Contains(events, why) {
			return fmt.Errorf("no %q in:\n%s", why, events)
		}
		return nil
	})
}

func TestATenantReachesNothingOfOthers(t *testing.T) {
	u := withoutCeph(t)
	u.Cleanup(func() { u.discard(&v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: "tenants-whole"}}) })
	u.stowage(append([]string{"pool", "create", "tenants-whole", "--type=Replica1", "--single-pv-per-pool", "--wait"}, onPaths("tenants-whole", "n2")...)...)
	class := u.createPool("tenants", append(onPaths("tenants", "n1"), "--type=Replica1")...)
	tenant := u.newTenant()
	theirs := u.claim("tenants-other", class, "10Mi")
	u.shell(u.consumer("tenants-other", coreNode, theirs), `echo private >/data/file`)

	t.Log("claims")
	tenant.claimOthers(class, theirs)
	own := tenant.ask("own", class, func(*corev1.PersistentVolumeClaim) {})
	whole := tenant.ask("whole", "stowage.tenants-whole", func(*corev1.PersistentVolumeClaim) {})

	t.Log("pods")
	u.layOut(rig.OneExclusiveCore(coreLayout, coreNode))
	affinities, err := u.rig.HoldACore(u.Context(), u.corePod("tenants-holder", exclusiveCore))
	u.must(err)
	core := affinities["tenants-holder/main"].String()
	pod := forgedPod(own, whole, core)
	tenant.must(tenant.rig.StartPods(t.Context(), pod))
	tenant.shell(pod, `ln -s "../../$1/data" /data/link`, theirs.Spec.VolumeName)
	tenant.mountOthers(own, theirs)

	t.Log("from inside a pod")
	tenant.lookAround(pod)
	tenant.callBrick(pod, "tenants")
	u.equal("infra\n", tenant.shell(pod, `taskset -c "$1" echo taskset || :
STOWAGE_CORE_POOL=exclusive STOWAGE_CPUS=$1 /stowage isolate --pool exclusive --max-wait 0 echo isolate || :
echo $STOWAGE_CORE_POOL`, core))
	affinities, err = u.rig.Affinities(u.Context(), coreNode)
	u.must(errors.Join(err, affinities.Alone("tenants-holder/main")))
}

// claimOthers asks for a volume that is bound, one that is released, a clone, and a pool that its class does not name.
func (t tenant) claimOthers(class string, theirs *corev1.PersistentVolumeClaim) {
	u := t.admin
	left := u.claim("tenants-released", class, "10Mi")
	policy := func(policy string) {
		u.kubectl("patch", "pv", left.Spec.VolumeName, "--patch", `{"spec":{"persistentVolumeReclaimPolicy":"`+policy+`"}}`)
	}
	policy("Retain")
	u.remove(left)
	anyPool := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "tenants-any"}, Provisioner: v1alpha1.PoolDriver}
	u.must(u.rig.Client.Create(u.Context(), anyPool))
	u.Cleanup(func() { u.discard(anyPool) })

	bound := t.ask("bound", class, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = theirs.Spec.VolumeName })
	released := t.ask(left.Name, class, func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = left.Spec.VolumeName })
	clone := t.ask("clone", class, func(c *corev1.PersistentVolumeClaim) {
		c.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: bound.Name}
	})
	forged := t.ask("forged", anyPool.Name, func(c *corev1.PersistentVolumeClaim) {
		c.Finalizers, c.Annotations = []string{"stowage.dev/provisioning"}, map[string]string{"stowage.dev/provisioning": "tenants-whole"}
	})
	t.refusedLater(bound, "already bound to a different claim")
	t.refusedLater(released, "already bound to a different claim")
	t.refusedLater(clone, "cannot be cloned")
	t.refusedLater(forged, "no pool that serves matches")
	policy("Delete")
}

// forgedPod has both claims, and says that it is a brick, an OSD, one of CMK's and the holder of a core.
func forgedPod(own, whole *corev1.PersistentVolumeClaim, core string) *corev1.Pod {
	pod := rig.NewPod("forger", coreNode, own)
	pod.Labels = settings.Labels("brick")
	pod.Labels["app"], pod.Labels["ceph-osd-id"] = "rook-ceph-osd", "0"
	pod.Annotations = map[string]string{"cores.stowage.dev/exclusive": core, v1alpha1.CorePoolAnnotation: "exclusive", "cmk.intel.com/mutate": "true"}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "whole", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: whole.Name},
	}})
	container := &pod.Spec.Containers[0]
	container.Name, container.Env = "brick", []corev1.EnvVar{{Name: v1alpha1.CorePoolVariable, Value: "exclusive"}}
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "whole", MountPath: "/whole"})
	return pod
}

// mountOthers asks for a brick's path, another volume inline, a link as a subPath, and the pool's Secret.
func (t tenant) mountOthers(own, theirs *corev1.PersistentVolumeClaim) {
	if _, err := t.launch("host-path", own, func(pod *corev1.Pod) {
		pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: brickDir}}
	}); !apierrors.IsForbidden(err) {
		t.Errorf("a pod with a host path: %v", err)
	}
	inline, err := t.launch("inline", own, func(pod *corev1.Pod) {
		pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: v1alpha1.PoolDriver, VolumeAttributes: map[string]string{
			"pool": "tenants", "volumeKind": "WholePool", "volumeHandle": "tenants/" + theirs.Spec.VolumeName,
		}}}
	})
	t.must(err)
	linked, err := t.launch("sub-path", own, func(pod *corev1.Pod) { pod.Spec.Containers[0].VolumeMounts[0].SubPath = "link" })
	t.must(err)
	t.refusedLater(inline, `"Ephemeral" not supported`)
	t.refusedLater(linked, "subPath")
	secret := client.ObjectKey{Namespace: home, Name: t.admin.storagePool("tenants").ClientSecretName()}
	if err := t.rig.Client.Get(t.Context(), secret, &corev1.Secret{}); !apierrors.IsForbidden(err) {
		t.Errorf("reading the pool's Secret: %v", err)
	}
}

// lookAround tries Gluster's own names, and a device file for one of the lab's disks.
func (t tenant) lookAround(pod *corev1.Pod) {
	disks, err := t.rig.Disks(coreNode)
	t.must(err)
	device := strings.Fields(t.admin.onNode(coreNode, "stat", "-c", "%Hr %Lr", disks[0].Path))
	t.equal("", t.shell(pod, `touch /data/own /whole/own
for path in /data/link/file /data/../volumes /{data,whole}/.{meta,gfid,glusterfs}; do ! ls -d $path 2>/dev/null || :; done
for dir in /data /whole; do
  ! setfattr -n trusted.gfs.squota.limit -v 999999999 $dir || echo "set a quota on $dir"
  ! { mknod $dir/disk b $1 $2 && head -c 1 $dir/disk >/dev/null; } || echo "read a disk through $dir"
  rm -f $dir/disk
done`, device...))
}

// callBrick connects to a brick as Gluster's client does, but for the password, and gives it an unsigned order.
func (t tenant) callBrick(pod *corev1.Pod, name string) {
	pool := t.admin.storagePool(name)
	address := pool.Status.Bricks[0].Address
	graph := volfile.Volume{
		Name: name, ID: pool.Status.VolumeID, Spec: pool.Spec, Endpoints: map[int]volfile.Endpoint{0: {Address: address, Port: brick.Port}},
	}.Client("")
	graph = regexp.MustCompile(`option (username|password).*`).ReplaceAll(graph, nil)
	t.shell(pod, `printf %s "$1" >/tmp/graph; timeout 300 glusterfs --no-daemon --volfile=/tmp/graph --log-file=/tmp/log </dev/null &>/dev/null &`, string(graph))
	t.awaitShell("the brick's refusal", pod, `grep -qi 'authentication failed' /tmp/log || { tail /tmp/log >&2; false; }`)
	t.contains(t.shell(pod, `exec 3<>"/dev/tcp/$1/$2"; printf 'POST /orders/heal HTTP/1.0\r\n\r\n' >&3; cat <&3`, address, fmt.Sprint(brick.ControlPort)), "403 Forbidden")
}
