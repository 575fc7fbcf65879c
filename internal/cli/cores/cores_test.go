package cores_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/cores"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	// Under these names the tests run this program as the real one.
	if os.Args[0] == "stowage" || os.Args[0] == "/opt/bin/cmk" {
		os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
	}
	apiserver.Main(m, &server, apiserver.Options{Stowage: true})
}

var must = expect.NoError

var contains = expect.Contains

var installed = sync.OnceValue(func() error {
	return install.Installer{Client: server.Client, Report: func(string, install.Outcome) {}}.Apply(context.Background(), settings.Default())
})

// start returns a user of a cluster without layouts. node1 has eight cores in two sockets, and node2 two cores.
func start(t *testing.T) clitest.CLI {
	t.Helper()
	ctx, c := t.Context(), server.Client
	text, err := os.ReadFile(lscpu)
	must(t, errors.Join(err, installed(), c.DeleteAllOf(ctx, &v1alpha1.CoreLayout{}), c.DeleteAllOf(ctx, &v1alpha1.StorageNode{})))
	for name, listed := range map[string]string{"node1": string(text), "node2": "0,0,0,0\n1,1,0,0"} {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"role": "storage"}}
		node := &v1alpha1.StorageNode{ObjectMeta: meta}
		topology, err := hardware.ReadLscpu(strings.NewReader(listed))
		must(t, errors.Join(err, client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Node{ObjectMeta: meta})), c.Create(ctx, node)))
		node.Status.Topology = &topology
		node.Status.Disks = []v1alpha1.Disk{{Name: "nvme0n1", ID: "eui.1", NUMANode: new(int32(1))}, {Name: "sda", ID: "naa.2"}}
		must(t, c.Status().Update(ctx, node))
	}
	return clitest.CLI{Kubeconfig: server.Kubeconfig}
}

func layouts(t *testing.T) []v1alpha1.CoreLayout {
	t.Helper()
	var all v1alpha1.CoreLayoutList
	must(t, server.Client.List(t.Context(), &all))
	return all.Items
}

func storageNode(t *testing.T) *v1alpha1.StorageNode {
	t.Helper()
	node := &v1alpha1.StorageNode{}
	must(t, server.Client.Get(t.Context(), client.ObjectKey{Name: "node1"}, node))
	return node
}

// say writes what the operator would of the only layout.
func say(t *testing.T, outcome reconcile.Outcome) {
	t.Helper()
	l := &layouts(t)[0]
	outcome.Record(&l.Status.Conditions, l.Generation, time.Now())
	l.Status.Nodes = []v1alpha1.CoreLayoutNode{{Name: "node1", State: v1alpha1.CoresInForce}}
	must(t, server.Client.Status().Update(t.Context(), l))
}

// inForce gives node1 a layout, and writes what its keeper would, with a holder and two OSDs.
func inForce(t *testing.T) clitest.CLI {
	t.Helper()
	user := start(t)
	user.OK(t, strings.Fields("cores init --host-list node1 --num-exclusive-cores 2 --num-storage-cores 2")...)
	say(t, reconcile.Ready("InForce", "in force"))
	node := storageNode(t)
	pools, _, err := layout.Assign(layouts(t)[0].Spec, nil, *node.Status.Topology)
	node.Spec.Cores = &v1alpha1.CoreAssignment{Layout: "default", Pools: pools}
	must(t, errors.Join(err, server.Client.Update(t.Context(), node)))
	in := func(pod string) v1alpha1.ContainerName {
		return v1alpha1.ContainerName{Namespace: "shop", Pod: pod, Container: "main"}
	}
	node.Status.Cores = &v1alpha1.NodeCores{
		State: v1alpha1.CoresInForce, Runtime: "containerd 1.7.24", InForce: node.Spec.Cores,
		Holders: []v1alpha1.CoreHolder{{ContainerName: in("db"), Pool: "exclusive", CPUs: "1,9"}},
		Daemons: []v1alpha1.PinnedDaemon{
			{ContainerName: in("osd-3"), Name: "osd.3", Disks: []string{"nvme0n1"}, NUMANode: new(int32(1)), CPUs: "7,15", Local: true},
			{ContainerName: in("osd-4"), Name: "osd.4", Disks: []string{"sda"}, CPUs: "3,7,11,15", Message: "its disk's NUMA node is unknown"},
		},
		Drift: v1alpha1.CoreDrift{Found: 1, Repaired: 1, Last: "shop/web/main was on CPUs 0-15"},
	}
	must(t, server.Client.Status().Update(t.Context(), node))
	return user
}

func TestCMKsCommandLineMakesTheEqualLayout(t *testing.T) {
	user := start(t)
	line := strings.Fields("cores init --host-list=node2,node1 --num-exclusive-cores=2 --exclusive-mode=spread --excl-non-isolcpus=7,6 --no-taint" +
		" --install-dir=/usr/local/bin/ --namespace=cmk --cmk-img=cmk:v1.5.2 --cmk-img-pol=Never --saname=cmk --pull-secret=s --insecure=True --cafile=ca --cmk-cmd-list=init")
	result := user.OK(t, append(line, "--dry-run")...)
	clitest.Golden(t, "init.txt", result.Stdout+result.Stderr)
	if len(layouts(t)) > 0 {
		t.Fatal("a dry run made a layout")
	}
	contains(t, user.OK(t, line...).Stdout, "layout default: created")
	contains(t, user.OK(t, line...).Stdout, "no change")
	var want v1alpha1.CoreLayoutSpec
	must(t, yaml.UnmarshalStrict([]byte(`{nodes: [node1, node2], exclusive: {cores: 2, mode: spread}, shared: {cores: 1}, exclusiveNonIsolcpus: 6-7, cmk: {installDir: /usr/local/bin}}`), &want))
	if diff := cmp.Diff(want, layouts(t)[0].Spec); diff != "" {
		t.Error(diff)
	}
}

func TestInitRefusesAndChangesNothing(t *testing.T) {
	user := inForce(t)
	before := layouts(t)
	for _, test := range []struct {
		args string
		code int
		says string
	}{
		{"", 2, "host-list"},
		{"--host-list ,", 2, "no host"},
		{"--all-hosts --shared-mode sprad", 2, "packed or spread"},
		{"--selector a=(", 2, "--selector"},
		{"--host-list nod1", 1, `did you mean "node1"`},
		{"--host-list node2", 1, "give another NAME"},
		{"Big --all-hosts", 1, "cannot name a layout"},
		{"--all-hosts --install-dir bin", 1, "absolute path"},
	} {
		user.Run(t, strings.Fields("cores init "+test.args)...).Fails(t, test.code, test.says)
	}
	if diff := cmp.Diff(before, layouts(t)); diff != "" {
		t.Error(diff)
	}
}

func TestADryRunNamesWhatStandsInTheWay(t *testing.T) {
	user := inForce(t)
	for line, says := range map[string]string{
		"--host-list node1 --num-exclusive-cores 1":       "wait until shop/db/main gives up CPUs 1,9",
		"--host-list node1 --num-exclusive-cores 2 --cmk": "wait until shop/db/main gives up CPUs 1,9",
		"other --all-hosts":                               "layout default selects it too",
		"default --host-list node2":                       "node1 is no longer selected",
		"other --selector role=none":                      "selects no host",
	} {
		contains(t, user.OK(t, strings.Fields("cores init --dry-run "+line)...).Stderr, says)
	}
}

func TestApplyDiffAndWait(t *testing.T) {
	const file = "../../../examples/cores.yaml"
	user := start(t)
	if result := user.Run(t, "diff", "-f", file); result.Code != 1 || !strings.Contains(result.Stdout, "+kind: CoreLayout") {
		t.Errorf("%+v", result)
	}
	user.Run(t, "apply", "-f", file, "--wait", "--timeout=1s").Fails(t, 1, "waiting for the operator")
	user.OK(t, "diff", "-f", file)
	say(t, reconcile.Stalled("DoesNotFit", "node2 is too small"))
	user.Run(t, "apply", "-f", file, "--wait").Fails(t, 1, "layout storage: node2 is too small")
	contains(t, user.OK(t, "status").Stdout, "layout storage: in force on 1 of 1 host", "layout storage: node2 is too small")
	say(t, reconcile.Ready("InForce", "in force"))
	user.OK(t, "apply", "-f", file, "--wait")
	for spec, says := range map[string]string{
		"{nodes: [a], exclusiv: {}}":                                  "exclusiv",
		"{nodes: [a], exclusiveNonIsolcpus: 7-0}":                     "backwards",
		"{nodeSelector: {matchExpressions: [{key: a, operator: X}]}}": "nodeSelector",
		"{shared: {cores: 1}}":                                        "either nodes or nodeSelector",
	} {
		user.Stdin = "{apiVersion: stowage.dev/v1alpha1, kind: CoreLayout, metadata: {name: bad}, spec: " + spec + "}"
		user.Run(t, "apply", "-f", "-").Fails(t, 1, says)
	}
}

func TestDescribe(t *testing.T) {
	contains(t, start(t).OK(t, "cores", "describe").Stdout, "node1", "node2", "Layout   none")
	user := inForce(t)
	clitest.Golden(t, "describe.txt", user.OK(t, "cores", "describe").Stdout)
	text := user.OK(t, "cores", "describe", "node1", "-o", "json").Stdout
	contains(t, text, `"1,9":{"cpus":"1,9","socket":0,"tasks":["shop/db/main"]}`, `"0,8":{"cpus":"0,8","socket":0,"tasks":[]}`, `"checks":{"ok":true,"errors":[]}`)
	user.Run(t, "cores", "describe", "n3").Fails(t, 1, `no host "n3"`)

	node := storageNode(t)
	kept := node.Status.Cores
	kept.InForce.Pools[1].Cores[0].CPUs, kept.Holders = "0,99", append(kept.Holders, kept.Holders[0])
	kept.Holders[1].Pod = "cache"
	must(t, server.Client.Status().Update(t.Context(), node))
	contains(t, user.OK(t, "cores", "describe").Stdout, "CPUs 99 of the shared pool are not online", "CPUs 0 are in both", "held by both shop/db/main and shop/cache/main")
}

func TestListingsShowLocality(t *testing.T) {
	user := inForce(t)
	clitest.Golden(t, "devices.txt", user.OK(t, "device", "ls").Stdout)
	daemons := []daemon.Daemon{{Hostname: "node1", Pod: "osd-3"}, {Hostname: "node1", Pod: "osd-4"}, {Hostname: "node2", Pod: "osd-3"}}
	must(t, cores.MarkDaemons(t.Context(), server.Client, daemons))
	text, err := json.Marshal(daemons)
	must(t, err)
	contains(t, string(text), `"cpus":"7,15","numa_node":1,"numa_local":true}`, `"cpus":"3,7,11,15","numa_local":false}`, `"pod":"osd-3"}]`)
}

func TestOverridingADisksLocality(t *testing.T) {
	user := start(t)
	for _, step := range [][2]string{{"1 --dry-run", "[]"}, {"1", "[{naa.2 1}]"}, {"0", "[{naa.2 0}]"}, {"auto", "[]"}} {
		user.OK(t, strings.Fields("device locality node1 /dev/sda "+step[0])...)
		if got := fmt.Sprint(storageNode(t).Spec.Overrides.Disks); got != step[1] {
			t.Errorf("after %s: %s", step[0], got)
		}
	}
	contains(t, user.OK(t, "device", "locality", "node1:/dev/sda", "5").Stderr, "no NUMA node 5")
	user.Run(t, "device", "locality", "node1", "/dev/sda", "near").Fails(t, 2, "or auto")
}

func TestRemovalAsksWhileCoresAreHeld(t *testing.T) {
	user := inForce(t)
	user.Run(t, "cores", "rm").Fails(t, 1, "shop/db/main holds CPUs 1,9 on node1", "not confirmed")
	user.OK(t, "cores", "rm", "--dry-run")
	user.OK(t, "cores", "init", "small", "--host-list", "node2")
	user.Run(t, "cores", "rm").Fails(t, 2, "default, small")
	user.Run(t, "cores", "rm", "smal").Fails(t, 1, `did you mean "small"`)
	contains(t, user.OK(t, "cores", "rm", "small", "--wait").Stderr, "removed")
	user.OK(t, "cores", "rm", "--yes")
	user.Run(t, "cores", "rm").Fails(t, 1, "no layout")
}

func TestTheExamplesOfInitRun(t *testing.T) {
	user := start(t)
	command, _, err := cores.New(cmdenv.New(nil, nil, nil)).Find([]string{"init"})
	must(t, err)
	for line := range strings.Lines(command.Example) {
		if args, ok := strings.CutPrefix(strings.TrimSpace(line), "stowage "); ok {
			user.OK(t, append(strings.Fields(args), "--dry-run")...)
		}
	}
}
