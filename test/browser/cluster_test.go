//go:build browser

package browser

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/deploy/crds"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rookpods"
)

const (
	namespace   = "rook-ceph"
	osdsPerHost = 12
	crashedOSD  = 15 // on sdd of stor-2
	drainingOSD = 32 // on sdi of stor-3
)

// furnish installs Rook's kinds and ours, and makes four storage hosts and one other. An OSD crashes
// on a failing disk, another is being replaced, a drive is wearing out, and a pool is being rebalanced.
func (w *world) furnish(t *testing.T) {
	t.Helper()
	ours, err := crds.All()
	must(t, err)
	rooks, err := rookcrds.Load(rookcrds.V118)
	must(t, err)
	_, err = envtest.InstallCRDs(w.Config, envtest.CRDInstallOptions{CRDs: append(ours, rooks...), MaxTime: 3 * time.Minute})
	must(t, err)
	system := metav1.ObjectMeta{Name: settings.Default().Namespace, Labels: map[string]string{settings.NamespaceLabel: ""}}
	w.create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, &corev1.Namespace{ObjectMeta: system})

	machines := storageHosts()
	layout := &v1alpha1.CoreLayout{ObjectMeta: metav1.ObjectMeta{Name: "storage"}}
	layout.Spec.Storage.Cores, layout.Status.Conditions = 12, conditions(reconcile.Ready("InForce", "in force"))
	var groups []v1alpha1.DriveGroupHost
	objects := []client.Object{
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: system.Name, Name: settings.ConfigMapName}, Data: map[string]string{settings.ConfigMapKey: "{}"}},
		rookpods.Node("control-1"), layout, replacement(machines[2]), sharedPool(machines[:3]), rebalancing(),
		rookpods.Pod(namespace, "mgr", "a", "stor-4", map[string]string{"mgr_role": "active"}),
	}
	for i, m := range machines {
		objects = append(append(objects, m.node, m.StorageNode), daemons(m, i)...)
		groups = append(groups, v1alpha1.DriveGroupHost{Name: m.Name, OSDs: m.osds})
		layout.Spec.Nodes = append(layout.Spec.Nodes, m.Name)
		layout.Status.Nodes = append(layout.Status.Nodes, v1alpha1.CoreLayoutNode{Name: m.Name, State: v1alpha1.CoresInForce})
	}
	w.create(t, append(objects, cephCluster(t), rookpods.DriveGroup(namespace, "bulk", groups...))...)
}

func (w *world) create(t *testing.T, objects ...client.Object) {
	t.Helper()
	config := *w.Config
	config.QPS = -1
	c, err := client.New(&config, client.Options{Scheme: w.Client.Scheme()})
	must(t, err)
	var creations errgroup.Group
	creations.SetLimit(4)
	for _, object := range objects {
		creations.Go(func() error { return rookpods.Create(t.Context(), c, object) })
	}
	must(t, creations.Wait())
}

func storageHosts() (machines []*machine) {
	for i := range 4 {
		m := newMachine(fmt.Sprint("stor-", i+1), i+1, osdsPerHost+2)
		for disk := range osdsPerHost {
			m.makeOSD(disk, int32(i*osdsPerHost+disk))
		}
		m.addDBs()
		m.layOutCores()
		m.node.Labels["ceph-label/osd"] = ""
		machines = append(machines, m)
	}
	machines[0].Status.Disks[15].Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskWarn, WearPercent: new(int32(93)), Reasons: []string{"93% of its rated writing is done"}}
	machines[0].addFlash(2, 1).Health.WearPercent = new(int32(0))
	machines[1].Status.Disks[3].Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskFail, MediaErrors: 1000, Reasons: []string{"it fails its own check"}}
	machines[2].Spec.Lights = []v1alpha1.Light{{DiskID: machines[2].Status.Disks[8].ID, Kind: v1alpha1.LightIdent}}
	machines[3].Spec.Claims = []v1alpha1.Claim{{DiskID: machines[3].Status.Disks[12].ID, Kind: v1alpha1.ClaimHeld, Name: "zap"}}
	return machines
}

func daemons(m *machine, number int) (pods []client.Object) {
	pods = append(pods, rookpods.Pod(namespace, "crashcollector", m.Name, m.Name, map[string]string{"ceph_daemon_id": "crash", "node_name": m.Name}))
	if number < 3 {
		pods = append(pods, rookpods.Pod(namespace, "mon", string(rune('a'+number)), m.Name, nil))
	}
	for _, id := range m.osds {
		pod := rookpods.OSD(namespace, int(id), m.Name)
		if id == crashedOSD {
			crash(pod)
		}
		pods = append(pods, pod)
	}
	return pods
}

func crash(pod *corev1.Pod) {
	status := &pod.Status.ContainerStatuses[0]
	status.Ready, status.RestartCount = false, 14
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 134}
}

func cephCluster(t *testing.T) client.Object {
	t.Helper()
	cluster := rookpods.Cluster(namespace, "ceph")
	must(t, unstructured.SetNestedField(cluster.Object, int64(3), "spec", "mon", "count"))
	must(t, unstructured.SetNestedMap(cluster.Object, map[string]any{
		"health":   "HEALTH_WARN",
		"details":  map[string]any{"OSD_DOWN": map[string]any{"severity": "HEALTH_WARN", "message": "1 osds down"}},
		"capacity": map[string]any{"bytesTotal": int64(698 << 40), "bytesUsed": int64(405 << 40), "bytesAvailable": int64(293 << 40)},
	}, "status", "ceph"))
	return cluster
}

func replacement(on *machine) client.Object {
	uuid, began := rookpods.OSDUUID(drainingOSD), metav1.NewTime(time.Now().Add(-40*time.Minute))
	return &v1alpha1.OSDRemoval{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.OSDRemovalName(drainingOSD, uuid)},
		Spec:       v1alpha1.OSDRemovalSpec{ClusterNamespace: namespace, OSDID: drainingOSD, OSDUUID: uuid, Action: v1alpha1.ActionReplace},
		Status: v1alpha1.OSDRemovalStatus{
			Step: v1alpha1.StepDraining, StepSince: &began, Drain: &v1alpha1.DrainProgress{StartedAt: began, PGs: 112, PGsLeft: 41},
			OSD:        &v1alpha1.OSDRecord{ClusterFSID: "made-up", Node: on.Name, Volumes: []v1alpha1.VolumeRecord{{Role: v1alpha1.RoleData, DiskID: on.Status.Disks[8].ID}}},
			Conditions: conditions(reconcile.Waiting(osd.ReasonDraining, "osd.%d is draining: 41 PGs are still on it", drainingOSD)),
		},
	}
}

// sharedPool takes a disk of each machine.
func sharedPool(machines []*machine) client.Object {
	usage := v1alpha1.PoolUsage{CapacityBytes: 14 << 40, FreeBytes: 9 << 40}
	pool := &v1alpha1.StoragePool{
		ObjectMeta: metav1.ObjectMeta{Name: "shared"}, Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3},
		Status: v1alpha1.StoragePoolStatus{Health: v1alpha1.PoolHealthy, PoolUsage: usage, Conditions: conditions(reconcile.Ready("Healthy", "healthy"))},
	}
	for _, m := range machines {
		disk := &m.Status.Disks[12]
		disk.Unavailable = []string{"holds xfs"}
		m.Spec.Claims = append(m.Spec.Claims, v1alpha1.Claim{DiskID: disk.ID, Kind: v1alpha1.ClaimStoragePool, Name: pool.Name})
		pool.Spec.Bricks = append(pool.Spec.Bricks, v1alpha1.Brick{Node: m.Name, Device: disk.StablePath()})
		pool.Status.Bricks = append(pool.Status.Bricks, v1alpha1.BrickStatus{State: v1alpha1.BrickUp, Node: m.Name, DiskID: disk.ID, Stamped: true, PoolUsage: usage})
	}
	return pool
}

func rebalancing() client.Object {
	return &v1alpha1.PoolOperation{
		ObjectMeta: metav1.ObjectMeta{Name: "shared-rebalance"},
		Spec:       v1alpha1.PoolOperationSpec{Pool: "shared", VolumeID: rookpods.OSDUUID(1), Work: v1alpha1.PoolWork{Rebalance: &v1alpha1.RebalancePool{}}},
		Status: v1alpha1.PoolOperationStatus{
			Step: "Spreading", Progress: &v1alpha1.OperationProgress{Done: 8200, Total: 31000, Unit: "files"},
			Conditions: conditions(reconcile.Waiting("Spreading", "moving files to their sets")),
		},
	}
}

func conditions(outcome reconcile.Outcome) (all []metav1.Condition) {
	outcome.Record(&all, 1, time.Now())
	return all
}
