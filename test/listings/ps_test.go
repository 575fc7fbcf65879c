package listings

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// troubledCluster has a daemon of every type, and most of what can go wrong.
func troubledCluster(t *testing.T) string {
	t.Helper()
	threeHosts(t)
	publishDisks(t)
	ns := newCluster(t)
	store := rook.KindObjectStore.New(ns, "store")
	store.Object["spec"] = map[string]any{"gateway": map[string]any{"instances": int64(3), "port": int64(80), "placement": onHost("stor-b")}}
	create(t, store, rookpods.DriveGroup(ns, "bulk", v1alpha1.DriveGroupHost{Name: "stor-a", OSDs: []int32{2}}),
		rookpods.Pod(ns, "mon", "a", "stor-a", nil),
		rookpods.Pod(ns, "mon", "b", "stor-a", map[string]string{"mon_canary": "true"}),
		rookpods.Pod(ns, "osd-prepare", "stor-a", "stor-a", nil),
		rookpods.Pod(ns, "mgr", "a", "stor-a", map[string]string{"mgr_role": "active"}),
		rookpods.Pod(ns, "crashcollector", "a", "stor-a", map[string]string{"ceph_daemon_id": "crash", "node_name": "stor-a"}),
		rookpods.Pod(ns, "crashcollector", "e", "edge", map[string]string{"ceph_daemon_id": "crash", "node_name": "edge"}),
		rookpods.Pod(ns, "nfs", "share-a", "stor-a", map[string]string{"ceph_nfs": "share"}),
		rookpods.Pod(ns, "rbd-mirror", "a", "stor-a", nil),
		rookpods.Pod(ns, "fs-mirror", "fs-mirror", "stor-a", nil),
	)
	troubledOSDs(t, ns)
	for _, replica := range []string{"aaaaa", "bbbbb", "evict"} {
		gateway := rookpods.Pod(ns, "rgw", "store", "stor-a", map[string]string{"rook_object_store": "store"})
		gateway.Name, gateway.Spec.Containers[0].Args = gateway.GenerateName+replica, []string{"--rgw-frontends=beast port=8080"}
		if replica == "evict" {
			gateway.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}
		}
		create(t, gateway)
	}
	return ns
}

func onHost(hostname string) map[string]any {
	term := map[string]any{"matchExpressions": []any{map[string]any{"key": corev1.LabelHostname, "operator": "In", "values": []any{hostname}}}}
	return map[string]any{"nodeAffinity": map[string]any{"requiredDuringSchedulingIgnoredDuringExecution": map[string]any{"nodeSelectorTerms": []any{term}}}}
}

func troubledOSDs(t *testing.T, ns string) {
	t.Helper()
	healthy, old, unschedulable := rookpods.OSD(ns, 2, "stor-a"), rookpods.OSD(ns, 10, "stor-a"), rookpods.OSD(ns, 3, "stor-b")
	healthy.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("4Gi")}
	old.Spec.Containers[0].Image = "example.test/ceph:v18"
	oldDeployment := rookpods.Deployment(old)
	oldDeployment.Labels["ceph-version"] = "18.2.7-0"
	unschedulable.Spec.NodeName = ""
	unschedulable.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "1 node(s) were unschedulable"},
	}}
	stopped, podless := rookpods.Deployment(rookpods.OSD(ns, 4, "stor-a")), rookpods.Deployment(rookpods.OSD(ns, 5, "stor-a"))
	stopped.Spec.Replicas = new(int32(0))
	replaced := rookpods.OSD(ns, 2, "stor-a")
	replaced.Name = replaced.GenerateName + "older"
	create(t, healthy, replaced, rookpods.Deployment(healthy), old, oldDeployment, unschedulable, stopped, podless)
	// With no kubelet to confirm it, the pod stays terminating.
	if err := server.Client.Delete(t.Context(), replaced); err != nil {
		t.Fatal(err)
	}
}

func TestTroubledCluster(t *testing.T) {
	ns := troubledCluster(t)
	t.Run("ps", func(t *testing.T) {
		golden(t, "ps.txt", ns, admin().OK(t, "ps", "--refresh").Stdout)
		golden(t, "ps-wide.txt", ns, admin().OK(t, "ps", "--daemon-id", "2", "-o", "wide").Stdout)
		wantRows(t, admin(), map[string]string{
			"ps edge":                               "crash.edge",
			"ps --hostname stor-b.example.test":     "osd.3",
			"ps --service_name osd.bulk":            "osd.2",
			"ps --service-name osd":                 "osd.3 osd.4 osd.5 osd.10",
			"ps --service-name rgw.store":           "rgw.store.aaaaa rgw.store.bbbbb",
			"ps --service-name a,b(":                "",
			"ps --daemon-type mon --daemon-id a":    "mon.a",
			"ps --daemon-type osd --sort-by status": "osd.3 osd.2 osd.10 osd.5 osd.4",
		})
		if manager := asJSON[[]daemon.Daemon](t, admin(), "ps", "--daemon-type", "mgr")[0]; !manager.IsActive || manager.PodUID == "" || len(manager.ImageDigests) != 1 {
			t.Errorf("mgr.a is %+v", manager)
		}
		admin().Run(t, "ps", "--daemon-type", "ods").Fails(t, 2, `"ods"`, "osd")
		admin().Run(t, "ps", "--sort-by", "colour").Fails(t, 2, `"colour"`, "host")
		admin().Run(t, "ps", "edge", "--hostname", "edge").Fails(t, 2, "not both")
	})
	t.Run("ls", func(t *testing.T) {
		golden(t, "ls.txt", ns, admin().OK(t, "ls", "--refresh").Stdout)
		golden(t, "ls-export.yaml", ns, admin().OK(t, "ls", "--export").Stdout)
		wantRows(t, admin(), map[string]string{
			"ls osd":                     "osd osd.bulk",
			"ls osd osd":                 "osd",
			"ls --service-name osd.bulk": "osd.bulk",
			"ls --service_type mds":      "",
		})
		admin().Run(t, "ls", "rgw.store").Fails(t, 2, "--service-name")
	})
	t.Run("status", func(t *testing.T) {
		golden(t, "status.txt", ns, admin().OK(t, "status").Stdout)
		golden(t, "status.json", ns, admin().OK(t, "status", "-o", "json-pretty").Stdout)
	})
	t.Run("a reader of one namespace", func(t *testing.T) {
		user := reader(t, ns, "*")
		wantRows(t, user, map[string]string{"ps --service-name osd": "osd.2 osd.3 osd.4 osd.5 osd.10", "ps stor-b": "osd.3", "ls osd": "osd"})
		contains(t, user.OK(t, "status").Stdout, "HEALTH_OK", "osd 2/5", "not permitted")
	})
}

func TestPodsAreEnoughForPS(t *testing.T) {
	ns := newCluster(t)
	create(t, rookpods.Pod(ns, "mon", "a", "n1", nil))
	wantRows(t, reader(t, ns, "cephclusters", "pods"), map[string]string{"ps": "mon.a"})
}
