//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
	reference "github.com/stowage-dev/stowage/test/shared"
)

// The volumes of the reference data's kadalu-bricks, and its volume id.
var kadaluVolumes = []string{
	"subvol/be/3d/pvc-11111111-1111-4111-8111-111111111111",
	"subvol/e8/dd/pvc-22222222-2222-4222-8222-222222222222",
	"subvol/dd/f0/pvc-33333333-3333-4333-8333-333333333333",
}

const kadaluVolumeID = "5934c32f-fff2-8c1a-cd2b-2a1f5a05d9b1"

// kadaluServer serves a brick with stock Gluster under Kadalu's names, once the test has unpacked it. It runs no heal daemon.
const kadaluServer = `
pool=$1 id=$2 device=$3 root=/bricks/$1/data/brick
mkdir -p /bricks/$pool/data
[ -z "$device" ] || mount $device /bricks/$pool/data || { mkfs.xfs -q -i nrext64=0 $device; mount $device /bricks/$pool/data; }
until [ -e /bricks/$pool/data/unpacked ]; do sleep 0.2; done
cat >/tmp/brick.vol <<END
volume posix type storage/posix option directory $root option volume-id $id option glusterd-uuid $(</proc/sys/kernel/random/uuid) end-volume
volume locks type features/locks subvolumes posix end-volume
volume quota type features/simple-quota option pass-through false subvolumes locks end-volume
volume threads type performance/io-threads subvolumes quota end-volume
volume index type features/index option index-base $root/.glusterfs/indices option xattrop-pending-watchlist trusted.afr.$pool
  option xattrop-dirty-watchlist trusted.afr.dirty subvolumes threads end-volume
volume $root type debug/io-stats subvolumes index end-volume
volume server type protocol/server option transport-type tcp option transport.socket.listen-port 24007
  option auth.addr.$root.allow * subvolumes $root end-volume
END
exec glusterfsd -N -l - -f /tmp/brick.vol`

// kadaluClient mounts the pool from the servers at $3 and on, runs the script $2 there, and unmounts it.
const kadaluClient = `
pool=$1 script=$2 i=0
for address in "${@:3}"; do
  echo "volume $pool-client-$((i++)) type protocol/client option remote-host $address option remote-subvolume /bricks/$pool/data/brick end-volume"
done >/tmp/client.vol
echo "volume $pool-replicate-0 type cluster/replicate option granular-entry-heal on subvolumes" $pool-client-{0,1,2} "end-volume
volume $pool type debug/io-stats subvolumes $pool-replicate-0 end-volume" >>/tmp/client.vol
glusterfs -l /tmp/client.log -f /tmp/client.vol /mnt
trap 'cd /; umount /mnt' EXIT
for _ in {1..100}; do [ ! -d /mnt/subvol ] || break; sleep 0.2; done
cd /mnt; eval "$script"`

// A kadaluInstall has the objects that Kadalu makes for one Replica3 pool. Neither its operator nor its driver runs.
type kadaluInstall struct {
	user
	pool, id, namespace string
	bricks              []v1alpha1.Brick
	claims              []*corev1.PersistentVolumeClaim
}

// installKadalu serves the reference bricks as a pool of this name and id. With a disk, the third brick is on that.
func (u user) installKadalu(pool, id, disk string) kadaluInstall {
	u.Helper()
	k := kadaluInstall{user: u, pool: pool, id: id, namespace: "kadalu-" + pool}
	record := kadalu.Record{Name: pool, VolumeID: id, Version: "1.2.0", Type: v1alpha1.PoolReplica3, ReclaimPolicy: "delete"}
	for i, node := range u.rig.Nodes() {
		brick := v1alpha1.Brick{Node: node, Path: fmt.Sprintf("%s/%s-%d", brickDir, k.namespace, i)}
		u.onNode(node, "rm", "-rf", brick.Path)
		if i == 2 && disk != "" {
			brick = v1alpha1.Brick{Node: node, Device: disk}
		}
		k.bricks = append(k.bricks, brick)
		record.Bricks = append(record.Bricks, kadalu.RecordedBrick{Index: i, Hostname: node, Path: brick.Path, Device: brick.Device})
	}
	text, err := json.Marshal(record)
	u.must(err)
	operator := k.template("operator", "n1", "sleep", "infinity")
	k.create(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: k.namespace}},
		&corev1.ConfigMap{ObjectMeta: k.meta("kadalu-info"), Data: map[string]string{"uid": id, pool + ".info": string(text)}},
		&appsv1.Deployment{ObjectMeta: k.meta("operator"), Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: operator.Labels}, Template: operator}},
		&storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: "kadalu." + pool}, Provisioner: "kadalu", AllowVolumeExpansion: new(true),
			Parameters: map[string]string{"storage_name": pool, "single_pv_per_pool": "False"},
		},
		k.server(0), k.server(1), k.server(2),
	)
	u.Cleanup(func() { u.discard(&v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: pool}}) })
	for i := range k.bricks {
		k.unpack(i)
		k.claims = append(k.claims, k.bind(i))
	}
	k.awaitServers(0, 1, 2)
	return k
}

func (k kadaluInstall) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: k.namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/part-of": "kadalu"}}
}

func (k kadaluInstall) create(objects ...client.Object) {
	k.Helper()
	for _, object := range objects {
		k.must(k.rig.Client.Create(k.Context(), object))
		k.Cleanup(func() { k.discard(object) })
	}
}

func (k kadaluInstall) template(name, node string, command ...string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"name": name}}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: node}, TerminationGracePeriodSeconds: new(int64(1)),
		Containers: []corev1.Container{{Name: "main", Image: lab.StowageImageName, Command: command}},
	}}
}

func (k kadaluInstall) serverName(i int) string { return fmt.Sprintf("server-%s-%d", k.pool, i) }

func (k kadaluInstall) server(i int) *appsv1.StatefulSet {
	brick := k.bricks[i]
	pod := k.template(k.serverName(i), brick.Node, "bash", "-euc", strings.ReplaceAll(kadaluServer, "$", "$$"), "server", k.pool, k.id, brick.Device)
	from, at := brick.Path, "/bricks/"+k.pool
	if brick.Device != "" {
		from, at = "/dev", "/dev"
	}
	source := corev1.HostPathVolumeSource{Path: from, Type: new(corev1.HostPathDirectoryOrCreate)}
	pod.Spec.Volumes = []corev1.Volume{{Name: "brick", VolumeSource: corev1.VolumeSource{HostPath: &source}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "brick", MountPath: at}}
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))}
	return &appsv1.StatefulSet{ObjectMeta: k.meta(k.serverName(i)), Spec: appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod}}
}

func (k kadaluInstall) serverPod(i int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: k.meta(k.serverName(i) + "-0")}
}

func (k kadaluInstall) awaitInServer(i int, script string, args ...string) {
	k.Helper()
	k.awaitShell(k.serverName(i), k.serverPod(i), script, args...)
}

func (k kadaluInstall) awaitServers(indexes ...int) {
	k.Helper()
	for _, i := range indexes {
		k.awaitInServer(i, `: </dev/tcp/127.0.0.1/24007`)
		// The kubelet may report the address some seconds after the server listens.
		k.kubectl("-n", k.namespace, "wait", "--for=jsonpath={.status.podIP}", "--timeout=3m", "pod/"+k.serverPod(i).Name)
	}
}

func (k kadaluInstall) unpack(i int) {
	k.Helper()
	top := "/bricks/" + k.pool
	k.awaitInServer(i, `[ -d $1/data ] && { [ -z "$2" ] || mountpoint -q $1/data; }`, top, k.bricks[i].Device)
	archive, err := os.Open(reference.Path(k.T, "kadalu-bricks/bricks.tar.gz"))
	k.must(err)
	defer archive.Close()
	cmd := k.rig.Kubectl(k.Context(), "exec", "-i", "-n", k.namespace, k.serverPod(i).Name, "--", "bash", "-euc", `
tar --xattrs --xattrs-include='*' --numeric-owner -p -xz -C $1 --strip-components=1 server-pool1-$2-0
setfattr -n trusted.glusterfs.volume-id -v 0x${3//-/} $1/data/brick
touch $1/data/unpacked`, "unpack", top, fmt.Sprint(i), k.id)
	cmd.Stdin = archive
	_, err = rig.Output(cmd)
	k.must(err)
}

// bind makes a claim, and the PersistentVolume that Kadalu's provisioner would have given it.
func (k kadaluInstall) bind(i int) *corev1.PersistentVolumeClaim {
	k.Helper()
	claim := rig.NewClaim(fmt.Sprintf("%s-%d", k.namespace, i), "kadalu."+k.pool, "100Mi")
	handle := path.Base(kadaluVolumes[i])
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: k.pool + "-" + handle, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": "kadalu"}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: "kadalu", VolumeHandle: handle, VolumeAttributes: map[string]string{
					"type": "Replica3", "hostvol": k.pool, "pvtype": "subvol", "path": kadaluVolumes[i], "fstype": "xfs", "single_pv_per_pool": "False",
				},
			}},
		},
	}
	k.create(pv)
	k.Cleanup(func() { k.discard(claim) })
	k.must(k.rig.CreateClaim(k.Context(), claim))
	return claim
}

func (k kadaluInstall) scale(i, replicas int) {
	k.Helper()
	k.kubectl("-n", k.namespace, "scale", "statefulset", k.serverName(i), fmt.Sprint("--replicas=", replicas))
	if replicas == 0 {
		k.kubectl("-n", k.namespace, "wait", "--for=delete", "--timeout=3m", "pod/"+k.serverPod(i).Name)
	}
}

// mounted runs a script at the root of the pool, as Kadalu's servers show it.
func (k kadaluInstall) mounted(script string) string {
	k.Helper()
	args := []string{k.pool, script}
	for i := range k.bricks {
		pod := k.serverPod(i)
		pod.Status.PodIP = "127.0.0.2" // where nothing has this brick, for a server that is stopped
		k.must(client.IgnoreNotFound(k.rig.Client.Get(k.Context(), client.ObjectKeyFromObject(pod), pod)))
		if args = append(args, pod.Status.PodIP); pod.UID == "" {
			args[len(args)-1] += " option remote-port 9"
		}
	}
	return k.shell(k.serverPod(1), kadaluClient, args...)
}

func (k kadaluInstall) adopt(flags ...string) []string {
	return append([]string{"pool", "adopt", k.pool, "--kadalu-namespace", k.namespace}, flags...)
}

// sums are the reference checksums of the files below a directory of the pool.
func (k kadaluInstall) sums(dir string) (lines string) {
	k.Helper()
	text, err := os.ReadFile(reference.Path(k.T, "kadalu-bricks/SHA256SUMS"))
	k.must(err)
	for line := range strings.Lines(string(text)) {
		if sum, name, found := strings.Cut(line, "./"+dir+"/"); found {
			lines += sum + name
		}
	}
	if lines == "" {
		k.Fatalf("SHA256SUMS has nothing below %s", dir)
	}
	return lines
}
