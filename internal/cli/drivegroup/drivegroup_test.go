package drivegroup_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(m, &server, apiserver.Options{Stowage: true, Rook: rookcrds.V120})
}

const byPath = "/dev/disk/by-path/pci-0000:3b:00.0-sas-phy4-lun-0"

var must = expect.NoError

func newCluster(t *testing.T, storage map[string]any) clitest.CLI {
	cluster := rook.KindCluster.New(server.Namespace(t), "ceph")
	cluster.Object["spec"] = map[string]any{"storage": storage}
	must(t, server.Client.Create(t.Context(), cluster))
	t.Cleanup(func() { must(t, server.Client.Delete(context.Background(), cluster)) })
	return clitest.CLI{Kubeconfig: server.Kubeconfig, Namespace: cluster.GetNamespace()}
}

// setUp makes the host n1, with a boot disk, two spinning disks and a fast one.
func setUp(t *testing.T, storage map[string]any) clitest.CLI {
	ctx, c := t.Context(), server.Client
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	must(t, c.Create(ctx, node))
	node.Spec.Taints = nil
	must(t, c.Update(ctx, node))
	report := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	must(t, c.Create(ctx, report))
	report.Status.Disks = []v1alpha1.Disk{
		{Name: "sda", ID: "boot", SizeBytes: 100 << 30, Unavailable: []string{"mounted"}},
		{Name: "sdb", ID: "b", SizeBytes: 4 << 40, Rotational: true, Links: []string{"/dev/disk/by-id/b", byPath}},
		{Name: "sdc", ID: "c", SizeBytes: 4 << 40, Rotational: true},
		{Name: "sdd", ID: "d", SizeBytes: 1 << 40, Links: []string{"/dev/disk/by-id/d"}},
	}
	must(t, c.Status().Update(ctx, report))
	t.Cleanup(func() {
		for _, kind := range []client.Object{&v1alpha1.DriveGroup{}, report, node} {
			must(t, c.DeleteAllOf(context.Background(), kind))
		}
	})
	return newCluster(t, storage)
}

func groups(t *testing.T) []v1alpha1.DriveGroup {
	var list v1alpha1.DriveGroupList
	must(t, server.Client.List(t.Context(), &list))
	return list.Items
}

func with(cli clitest.CLI, documents ...string) clitest.CLI {
	cli.Stdin = strings.Join(documents, "\n---\n")
	return cli
}

func osdSpec(id, fields string) string {
	return fmt.Sprintf("{service_type: osd, service_id: %s, host_pattern: '*', %s}", id, fields)
}

func says(t *testing.T, result clitest.Result, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := strings.Join(strings.Fields(result.Stdout+result.Stderr), " "); !strings.Contains(text, phrase) {
			t.Errorf("the output lacks %q:\n%s%s", phrase, result.Stdout, result.Stderr)
		}
	}
}

func TestAGroupsLife(t *testing.T) {
	cli := setUp(t, nil)
	first := with(cli, osdSpec("My_Bulk", "data_devices: {rotational: true, limit: 1}, db_devices: {rotational: 0}"), osdSpec("all", "data_devices: {all: true}"))
	clitest.Golden(t, "preview.txt", first.OK(t, "apply", "-f", "-", "--dry-run").Stdout)
	says(t, first.OK(t, "plan", "disks", "-f", "-", "-o", "json"), `"data":["/dev/sdb"],"db":["/dev/sdd"],"wal":[]`, `"data":["/dev/sdc"]`)
	if diff := first.Run(t, "diff", "-f", "-"); diff.Code != 1 || len(groups(t)) > 0 {
		t.Fatalf("previews left %d groups, and diff gave %+v", len(groups(t)), diff)
	}
	says(t, first.OK(t, "apply", "-f", "-"), "osd.My_Bulk: created", "osd.all: created", "the kernel name of n1:/dev/sdc, and", "takes none until you run `stowage install`")
	says(t, first.OK(t, "apply", "osd", "-i", "-", "--dry-run"), "osd.My_Bulk: no change", "/dev/sdb 4.00 TB data")
	says(t, with(cli, cli.OK(t, "ls", "osd", "--export").Stdout).OK(t, "apply", "-f", "-"), "osd.My_Bulk: no change", "osd.all: no change")
	for _, format := range []string{"yaml", "json"} {
		says(t, with(cli, first.OK(t, "apply", "-f", "-", "--dry-run", "-o", format).Stdout).OK(t, "apply", "-f", "-"), "osd.My_Bulk: no change")
	}
	says(t, with(cli, osdSpec("all", "data_devices: {all: true}, unmanaged: true")).OK(t, "apply", "-f", "-"), "osd.all: updated")
	says(t, cli.OK(t, "rm", "osd.My_Bulk", "--dry-run"), "removed")
	says(t, cli.OK(t, "rm", "osd.My_Bulk"), "its OSDs stay")
	says(t, cli.OK(t, "rm", "osd.My_Bulk"), "no change")
	says(t, cli.OK(t, "rm", "osd.3"), "no change", "`stowage osd rm 3`")
}

func TestNoOverwritePreviewsTheDisksThatAreReallyTaken(t *testing.T) {
	cli := setUp(t, nil)
	with(cli, osdSpec("old", "data_devices: {rotational: 1}")).OK(t, "apply", "-f", "-")
	both := with(cli, osdSpec("old", "data_devices: {all: true}"), osdSpec("new", "data_devices: {rotational: 0}"))
	says(t, both.OK(t, "apply", "-f", "-", "--no-overwrite", "--dry-run"), "osd.old: no change", "/dev/sdd 1.00 TB data")
}

func TestRefusalsWriteNothing(t *testing.T) {
	cli := setUp(t, nil)
	const resource = "{apiVersion: stowage.dev/v1alpha1, kind: DriveGroup, metadata: {name: r}, spec: {placement: {label: x}, %s}}"
	for document, phrase := range map[string]string{
		osdSpec("x", "data_devices: {all: true}, wal_devices: {rotational: 0}"):      "Rook cannot honour wal_devices",
		osdSpec("x", "data_devices: {paths: [/dev/sda]}"):                            "/dev/sda cannot be taken: unavailable: mounted",
		osdSpec("x", "data_devices: {all: true}, crush_device_class: 'a b'"):         "crushDeviceClass",
		osdSpec("Good", "data_devices: {all: true}"):                                 "would both be the DriveGroup good",
		osdSpec("good", "data_devices: {all: true}"):                                 "twice",
		"{service_type: osd, placement: {hosts: [n9]}, data_devices: {all: true}}":   `unknown host "n9"`,
		"{apiVersion: stowage.dev/v1alpha1, kind: OSDRemoval, spec: {osdID: 7}}":     "use `stowage osd rm`",
		"{apiVersion: stowage.dev/v1alpha1, kind: StorageNode}":                      "written by its node's agent",
		fmt.Sprintf(resource, "dataDevice: {all: true}"):                             `did you mean "dataDevices"`,
		fmt.Sprintf(resource, "dataDevices: {size: big}"):                            "not a size filter",
		fmt.Sprintf(resource, "dataDevices: {all: true}, clusterNamespace: another"): "make them agree",
	} {
		with(cli, osdSpec("good", "data_devices: {rotational: 1}"), document).Run(t, "apply", "-f", "-").Fails(t, 1, "standard input:3", phrase)
	}
	cli.Run(t, "apply", "groups.yaml").Fails(t, 2, "put -f before it")
	cli.Run(t, "apply", "osd").Fails(t, 2, "--all-available-devices")
	for argument, phrase := range map[string]string{"n1": "HOST:DEVICES", "n1:/dev/sdb,": "empty", "n1:/dev/sdb,encrypt=true": "did you mean", "n1:/dev/sdb,encrypted=true,x": "one value"} {
		cli.Run(t, "daemon", "add", "osd", argument).Fails(t, 2, phrase)
	}
	for argument, phrase := range map[string]string{"n9:/dev/sdb": "unknown host", "n1:/dev/sdb,/dev/sda": "mounted", "n1:/dev/sdz": "no whole disk"} {
		cli.Run(t, "daemon", "add", "osd", argument).Fails(t, 1, phrase)
	}
	if left := groups(t); len(left) > 0 {
		t.Errorf("%s was written", left[0].Name)
	}
}

func TestUseAllNodesIsRefusedWithAnOffer(t *testing.T) {
	cli := setUp(t, map[string]any{"useAllNodes": true, "useAllDevices": true})
	cli.Run(t, "apply", "osd", "--all-available-devices").Fails(t, 1, "useAllNodes is true", "--patch-file", "name: n1", "useAllNodes: false")
}

func TestTwoClustersMayUseOneID(t *testing.T) {
	for _, cli := range []clitest.CLI{setUp(t, nil), newCluster(t, nil)} {
		says(t, cli.OK(t, "apply", "osd", "--all-available-devices"), "osd.all-available-devices: created")
		says(t, cli.OK(t, "apply", "osd", "--all-available-devices"), "no change")
	}
}

func TestTwoClustersInOneNamespaceAreRefused(t *testing.T) {
	cli := setUp(t, nil)
	second := rook.KindCluster.New(cli.Namespace, "second")
	second.Object["spec"] = map[string]any{}
	must(t, server.Client.Create(t.Context(), second))
	cli.Run(t, "apply", "osd", "--all-available-devices", "--ceph-cluster", "ceph").Fails(t, 1, "more than one CephCluster")
	must(t, server.Client.Delete(t.Context(), second))
}

func TestDaemonAddPinsItsDisks(t *testing.T) {
	cli := setUp(t, nil)
	says(t, cli.OK(t, "daemon", "add", "osd", "n1:data_devices="+byPath+",sdc,db_devices=/dev/sdd,osds_per_device=2,encrypted=true"), "created")
	says(t, cli.OK(t, "daemon", "add", "osd", "n1:/dev/sdb,/dev/sdc,db_devices=/dev/sdd,osds_per_device=2,encrypted=true"), "no change")
	says(t, with(cli, cli.OK(t, "ls", "osd", "--export").Stdout).OK(t, "apply", "-f", "-"), "no change")
	got := groups(t)[0].Spec
	if fmt.Sprint(got.DataDevices.Paths, got.DBDevices.Paths) != "[{/dev/disk/by-id/b } {c }] [{/dev/disk/by-id/d }]" || !got.Once || !got.Encrypted || got.OSDsPerDevice != 2 {
		t.Errorf("%+v", got)
	}
}

func TestRacingAppliesAllLand(t *testing.T) {
	cli := setUp(t, nil)
	results := make([]clitest.Result, 20)
	var applies sync.WaitGroup
	for i := range results {
		applies.Go(func() {
			results[i] = with(cli, osdSpec(fmt.Sprint("g", i%10), fmt.Sprintf("data_devices: {all: true, limit: %d}", i+1))).Run(t, "apply", "-f", "-")
		})
	}
	applies.Wait()
	for _, result := range results {
		result.Fails(t, 0)
	}
	if n := len(groups(t)); n != 10 {
		t.Errorf("%d groups, want 10", n)
	}
}

func TestWaitFollowsTheStatus(t *testing.T) {
	cli := setUp(t, nil)
	waitFor := func(outcome reconcile.Outcome, patch string) clitest.Result {
		done := make(chan clitest.Result)
		go func() { done <- cli.Run(t, "apply", "osd", "--all-available-devices", "--wait", "--timeout=2m") }()
		must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return len(groups(t)) > 0, nil }))
		group := &groups(t)[0]
		group.Status.Patch = patch
		outcome.Record(&group.Status.Conditions, group.Generation, time.Now())
		must(t, server.Client.Status().Update(t.Context(), group))
		result := <-done
		must(t, server.Client.Delete(t.Context(), group))
		return result
	}
	waitFor(reconcile.Ready(v1alpha1.DriveGroupOSDsRunning, "3 of 3 OSDs running"), "").Fails(t, 0, "3 of 3")
	waitFor(reconcile.Stalled(v1alpha1.DriveGroupPrepareFailed, "failed ceph-volume"), "the patch").Fails(t, 1, "failed ceph-volume", "the patch")
}
