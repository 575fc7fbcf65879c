package pool_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

func (w *world) wantCreated() {
	w.Helper()
	w.wantStamps(1)
	p := w.pool()
	if p.Status.VolumeID != string(p.UID) || p.Status.Health != v1alpha1.PoolHealthy || p.Status.CapacityBytes != 100<<30 {
		w.Errorf("status = %+v", p.Status)
	}
	if held, _ := w.storageNode(w.nodes[0]).Claim("naa." + w.nodes[0]); held.Kind != v1alpha1.ClaimStoragePool || held.Name != w.name {
		w.Errorf("the disk's claim is %+v", held)
	}
	var class storagev1.StorageClass
	if !w.get("stowage.P", &class) || class.Provisioner != v1alpha1.PoolDriver || class.Parameters["pool"] != w.name || !*class.AllowVolumeExpansion {
		w.Errorf("class = %+v", class)
	}
	var secret corev1.Secret
	w.get("pool-P-client", &secret)
	for _, m := range pool.Members(p) {
		var service corev1.Service
		if !w.get(m.Name, &service) || !strings.Contains(string(secret.Data[volfile.ClientKey]), "remote-host "+service.Spec.ClusterIP+"\n") {
			w.Errorf("the client's volfile lacks the address of %s", m)
		}
	}
}

func TestOneUnfitBrickLeavesAllUntouched(t *testing.T) {
	for phrase, spoil := range map[string]func(*world, *v1alpha1.StoragePoolSpec){
		`no node "gone"`:           func(_ *world, s *v1alpha1.StoragePoolSpec) { s.Bricks[1].Node = "gone" },
		"no PersistentVolumeClaim": func(_ *world, s *v1alpha1.StoragePoolSpec) { s.Bricks[1] = v1alpha1.Brick{PVC: "none"} },
		"no whole disk":            func(_ *world, s *v1alpha1.StoragePoolSpec) { s.Bricks[0].Device = "/dev/sdb1" },
		"already holds":            func(w *world, _ *v1alpha1.StoragePoolSpec) { w.brick(2).refusal = "it already holds files" },
		"has a signature: ext4": func(w *world, _ *v1alpha1.StoragePoolSpec) {
			w.setDisks(w.nodes[0], v1alpha1.Disk{Name: "sdb", ID: "naa.1", Unavailable: []string{"has a signature: ext4"}})
		},
		"claimed by DriveGroup fast": func(w *world, _ *v1alpha1.StoragePoolSpec) {
			node := w.storageNode(w.nodes[0])
			node.Spec.Claims = []v1alpha1.Claim{{DiskID: "naa." + node.Name, Kind: v1alpha1.ClaimDriveGroup, Name: "fast"}}
			w.must(server.Client.Update(w.Context(), node))
		},
		"also the storage of brick 0": func(w *world, s *v1alpha1.StoragePoolSpec) {
			s.AllowSharedNodes, s.Bricks[1] = true, v1alpha1.Brick{Node: w.nodes[0], Device: "naa." + w.nodes[0]}
		},
		"below or above that of brick 1": func(w *world, s *v1alpha1.StoragePoolSpec) {
			s.AllowSharedNodes, s.Bricks[1], s.Bricks[2] = true, v1alpha1.Brick{Node: w.nodes[1], Path: "/srv/a/b"}, v1alpha1.Brick{Node: w.nodes[1], Path: "/srv/a/"}
		},
		"overlaps brick 0": func(w *world, _ *v1alpha1.StoragePoolSpec) {
			w.must(server.Client.Create(w.Context(), &v1alpha1.StoragePool{
				ObjectMeta: metav1.ObjectMeta{Name: "a-" + w.name},
				Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: w.nodes[1], Path: "/srv/"}}},
			}))
		},
		`deviceFilter "^sd"`: func(w *world, _ *v1alpha1.StoragePoolSpec) { w.rookSelects(w.nodes[0]) },
	} {
		t.Run(phrase, func(t *testing.T) {
			w := newWorld(t)
			spec := w.replica3()
			spoil(w, &spec)
			w.create(spec)
			w.settle(pool.ReasonBrickRefused, phrase)
			w.wantStamps(0)
			if w.get("stowage.P", &storagev1.StorageClass{}) || w.pool().Serving() {
				t.Error("the pool is offered")
			}
		})
	}
}

func (w *world) rookSelects(node string) {
	w.Helper()
	cluster := rook.KindCluster.New(server.Namespace(w), "ceph")
	w.must(cluster.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "ceph.rook.io/v1", "kind": "CephCluster", "metadata": {"namespace": %q, "name": "ceph"},
		"spec": {"storage": {"nodes": [{"name": %q, "deviceFilter": "^sd"}]}}}`, cluster.GetNamespace(), node)))
	w.must(server.Client.Create(w.Context(), cluster))
}

func TestADiskThatRookSelectsAfterTheClaimIsNotFormatted(t *testing.T) {
	w := newWorld(t)
	w.create(w.replica3())
	w.pass()
	w.rookSelects(w.nodes[0])
	w.settle(pool.ReasonBrickRefused, "selected by CephCluster")
	w.wantStamps(0)
}

func TestADeviceIsKeptByItsIdentity(t *testing.T) {
	w := newWorld(t)
	w.create(w.replica3())
	w.pass()
	id := "naa." + w.nodes[0]
	w.setDisks(w.nodes[0], v1alpha1.Disk{Name: "sdb", ID: "naa.newcomer"}, v1alpha1.Disk{Name: "sdc", ID: id})
	w.settle(pool.ReasonHealthy)
	var secret corev1.Secret
	if w.get("brick-P-0", &secret); !strings.Contains(string(secret.Data["brick.json"]), id) || len(w.storageNode(w.nodes[0]).Spec.Claims) != 1 {
		t.Errorf("after the names changed, the brick is told %s", secret.Data["brick.json"])
	}
}

func TestAGivenVolumeIDStampsNothing(t *testing.T) {
	const id = "83878c91-1713-3890-2e0f-e0fb97a8c47a"
	w := newWorld(t)
	spec := w.replica3()
	spec.VolumeID = id
	w.create(spec)
	w.settle(pool.ReasonBrickRefused, "does not hold this brick")
	if w.get("brick-P-0", &appsv1.StatefulSet{}) {
		t.Error("a blank disk has a pod")
	}
	w.setDisks(w.nodes[0], v1alpha1.Disk{
		Name: "sdb", ID: "naa." + w.nodes[0], Unavailable: []string{"has a signature: xfs"},
		Contents: v1alpha1.Contents{Signatures: []v1alpha1.Signature{{Type: "xfs", UUID: volfile.BrickUUID(id, 0)}}},
	})
	w.brick(0).stamped, w.brick(1).stamped = true, true
	w.settle(pool.ReasonBrickRefused, "brick 2", "volumeID asks for an old brick")
	w.wantStamps(0)
	if p := w.pool(); !p.Serving() || p.Status.VolumeID != id {
		t.Errorf("two old bricks of three give %+v", p.Status)
	}
}

func TestSomeoneElsesClassIsNeitherTakenNorDeleted(t *testing.T) {
	w := newWorld(t)
	w.must(server.Client.Create(t.Context(), &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "stowage." + w.name}, Provisioner: "theirs"}))
	w.create(w.replica3())
	w.settle(pool.ReasonNameTaken, "StorageClass stowage."+w.name)
	w.must(server.Client.Delete(t.Context(), w.pool()))
	w.pass()
	if !w.get("stowage.P", &storagev1.StorageClass{}) {
		t.Error("their class is gone")
	}
}

func TestAnExternalPoolFollowsItsHosts(t *testing.T) {
	w := newWorld(t)
	glusterd, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	external := &v1alpha1.ExternalVolume{Hosts: []string{"127.0.0.1"}, Port: int32(glusterd.Addr().(*net.TCPAddr).Port), Volume: "theirs"}
	w.create(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolExternal, External: external})
	w.settle(pool.ReasonHealthy)
	var secret corev1.Secret
	if w.get("pool-P-client", &secret); !strings.Contains(string(secret.Data[volfile.ExternalKey]), "theirs") || !w.get("stowage.P", &storagev1.StorageClass{}) {
		t.Errorf("the pool is not offered: %q", secret.Data)
	}
	w.must(glusterd.Close())
	if w.settle(pool.ReasonHostDown, "127.0.0.1"); w.pool().Serving() {
		t.Error("a pool with no host is serving")
	}
}
