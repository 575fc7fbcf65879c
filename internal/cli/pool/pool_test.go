package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/pool"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Stowage: true}) }

// populate installs Stowage on three nodes without Rook. Each has a used disk and a blank one.
var populate = sync.OnceValue(func() error {
	ctx, c := context.Background(), server.Client
	err := install.Installer{Client: c, Report: func(string, install.Outcome) {}}.Apply(ctx, settings.Default())
	for _, name := range []string{"n1", "n2", "n3"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		reported := &v1alpha1.StorageNode{ObjectMeta: node.ObjectMeta}
		err = errors.Join(err, c.Create(ctx, node), c.Create(ctx, reported))
		node.Spec.Taints = nil
		reported.Status.Disks = []v1alpha1.Disk{
			{Name: "sda", ID: "naa.a" + name, SizeBytes: 4 << 40, Unavailable: []string{"has partitions"}},
			{Name: "sdb", ID: "naa.b" + name, SizeBytes: 1 << 40},
		}
		err = errors.Join(err, c.Update(ctx, node), c.Status().Update(ctx, reported))
	}
	return err
})

var must = expect.NoError

// start returns a user of a cluster that has no pool.
func start(t *testing.T) clitest.CLI {
	t.Helper()
	must(t, populate())
	must(t, server.Client.DeleteAllOf(t.Context(), &v1alpha1.StoragePool{}))
	return clitest.CLI{Kubeconfig: server.Kubeconfig}
}

func pools(t *testing.T) []v1alpha1.StoragePool {
	t.Helper()
	var all v1alpha1.StoragePoolList
	must(t, server.Client.List(t.Context(), &all))
	return all.Items
}

var contains = expect.Contains

func TestKadalusCommandLinesMakeTheEqualPool(t *testing.T) {
	const three = "bricks: [{node: n1, path: /p}, {node: n2, path: /p}, {node: n3, path: /p}]"
	const disperse = "type: Disperse, disperse: {data: 2, redundancy: 1}, " + three
	for line, spec := range map[string]string{
		"--device n1:/dev/sdb --script-mode":                        "type: Replica1, bricks: [{node: n1, device: /dev/sdb}]",
		"--type replica2 --path n1:/p --device n2:sdb":              "type: Replica2, bricks: [{node: n1, path: /p}, {node: n2, device: sdb}]",
		"--path n1:/p --path n2:/p --tiebreaker n3:/t":              "type: Replica2, bricks: [{node: n1, path: /p}, {node: n2, path: /p}], tiebreaker: {node: n3, path: /t}",
		"--path n1:/p --kadalu-format non-native":                   "type: Replica1, singleVolume: true, bricks: [{node: n1, path: /p}]",
		"--external a,b:/v --gluster-options acl,log-level=ERROR":   "type: External, external: {hosts: [a, b], port: 24007, volume: v, mountOptions: [acl, log-level=ERROR]}",
		"external a:/v --pv-reclaim-policy archive":                 "type: External, reclaimPolicy: Archive, external: {hosts: [a], port: 24007, volume: v}",
		"replica 3 n1:/p n2:/p n3:/p":                               "type: Replica3, " + three,
		"mirror n1:/p n2:/p n3:/p":                                  "type: Replica3, " + three,
		"replica n1:/p n2:/p arbiter n3:/p":                         "type: Arbiter, " + three,
		"replica 3 arbiter 1 n1:/p n2:/p n3:/p":                     "type: Arbiter, " + three,
		"disperse 3 redundancy 1 n1:/p n2:/p n3:/p":                 disperse,
		"disperse-data 2 redundancy 1 n1:/p n2:/p n3:/p":            disperse,
		"disperse n1:/p n2:/p redundancy n3:/p":                     disperse,
		"--type Disperse --data 2 --redundancy 1 n1:/p n2:/p n3:/p": disperse,
	} {
		cli, args := start(t), strings.Fields("pool create p --storage-unit-type path "+line)
		cli.OK(t, args...)
		want := v1alpha1.StoragePoolSpec{ReclaimPolicy: v1alpha1.ReclaimDelete}
		must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &want))
		if diff := cmp.Diff(want, pools(t)[0].Spec); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
		contains(t, cli.OK(t, args...).Stdout, "no change")
	}
}

func TestABadCreateSaysWhyAndMakesNothing(t *testing.T) {
	cli := start(t)
	for _, c := range []struct {
		line   string
		code   int
		phrase string
	}{
		{"p --path n1", 2, "HOST:PATH"},
		{"p --type Raid5", 2, "Replica1, Replica2"},
		{"p --path n1:/p --path n2:/p", 2, "--type"},
		{"p n1:/p", 2, "--storage-unit-type"},
		{"p --type Disperse", 2, "--data and --redundancy"},
		{"p --volume-id 83878c91-1713-3890-2e0f-e0fb97a8c47a", 2, "old bricks"},
		{"p --storage-unit-type path replica n1:/p n2:/p replica n3:/p", 2, "alike"},
		{"p --storage-unit-type path replica 4 n1:/p", 2, "no type of pool"},
		{"P/q --path n1:/p", 1, "cannot name a pool"},
		{"p --type Replica3 --path n1:/p --path n2:/p", 1, "\n  spec: Replica3 and Arbiter need bricks in multiples of 3\n"},
		{"p --type Replica2 --path n1:/p --path n1:/q", 1, "allowSharedNodes"},
		{"p --type Replica1 --path n1:/p --path n1:/p", 1, "also the storage of brick 0"},
		{"p --path n9:/p", 1, `no node "n9"`},
		{"p --device n1:/dev/sda", 1, "has partitions"},
		{"p --pvc none", 1, "stowage-system has no PersistentVolumeClaim"},
		{"p --path n1:/p --option performance.quick-red=on", 1, "performance.quick-read"},
		{"p --sets 2 --yes", 1, "needs 6 free disks"},
		{"p --sets 2 --dry-run", 1, "waiting for an OSD's new disk"},
		{"p", 1, "not confirmed"},
	} {
		cli.Run(t, strings.Fields("pool create "+c.line)...).Fails(t, c.code, c.phrase)
	}
	contains(t, cli.OK(t, "pool", "create", "p", "--dry-run").Stdout, "naa.bn3")
	if made := pools(t); len(made) > 0 {
		t.Errorf("made %+v", made)
	}
}

func TestPickedDisksAreShownAndKeptByIdentity(t *testing.T) {
	cli := start(t)
	cli.Stdin = "yes\n"
	contains(t, cli.OK(t, "pool", "create", "p").Stderr, "n2", "/dev/sdb", "1.0 TiB")
	want := []v1alpha1.Brick{{Node: "n1", Device: "naa.bn1"}, {Node: "n2", Device: "naa.bn2"}, {Node: "n3", Device: "naa.bn3"}}
	if diff := cmp.Diff(want, pools(t)[0].Spec.Bricks); diff != "" {
		t.Error(diff)
	}
	cli.Run(t, "pool", "create", "p").Fails(t, 1, "pool p exists")
}

func TestApplyDiffAndSet(t *testing.T) {
	cli := start(t)
	const example = "../../../examples/pool.yaml"
	contains(t, cli.OK(t, "apply", "-f", example).Stdout, "pool shared: created")
	contains(t, cli.OK(t, "apply", "-f", example).Stdout, "no change")
	cli.OK(t, "diff", "-f", example)

	cli.OK(t, "pool", "set", "shared", "storage.reserve=5", "--reset", "network.ping-timeout", "--pv-reclaim-policy", "retain")
	if spec := pools(t)[0].Spec; !cmp.Equal(spec.Options, map[string]string{"storage.reserve": "5"}) || spec.ReclaimPolicy != v1alpha1.ReclaimRetain {
		t.Errorf("spec = %+v", spec)
	}
	contains(t, cli.Run(t, "diff", "-f", example).Stdout, "-    storage.reserve")
	cli.Run(t, "pool", "set", "shared", "storage.reserve=lots").Fails(t, 1, "whole number")
	cli.Run(t, "pool", "set", "shard", "storage.reserve=1").Fails(t, 1, `did you mean "shared"`)

	text, err := os.ReadFile(example)
	must(t, err)
	cli.Stdin = strings.Replace(string(text), "type: Replica3", "type: Arbiter", 1)
	cli.Run(t, "apply", "-f", "-").Fails(t, 1, "type cannot change")
	cli.Stdin = strings.Replace(string(text), "tls:", "ssl:", 1)
	cli.Run(t, "apply", "-f", "-").Fails(t, 1, `unknown field "ssl"`)
}

// degraded makes the pool "shared" as the operator would report it with one brick refused.
func degraded(t *testing.T, cli clitest.CLI) {
	t.Helper()
	cli.OK(t, strings.Fields("pool create shared --type Replica3 --device n1:sdb --path n2:/srv --path n3:/srv")...)
	p := &pools(t)[0]
	usage := v1alpha1.PoolUsage{CapacityBytes: 1 << 40, FreeBytes: 50 << 30, PendingHeals: 36}
	p.Status = v1alpha1.StoragePoolStatus{
		VolumeID: "83878c91-1713-3890-2e0f-e0fb97a8c47a", Health: v1alpha1.PoolDegraded, PoolUsage: usage,
		Sets: []v1alpha1.SetStatus{{Quorum: true, Health: v1alpha1.PoolDegraded, PoolUsage: usage}},
		Bricks: []v1alpha1.BrickStatus{
			{State: v1alpha1.BrickUp, DiskID: "naa.bn1", PoolUsage: usage}, {State: v1alpha1.BrickUp, PoolUsage: usage},
			{State: v1alpha1.BrickRefused, Message: "it is empty"},
		},
	}
	reconcile.Stalled("BrickRefused", "brick 2 (n3:/srv) is refused: it is empty").Record(&p.Status.Conditions, p.Generation, time.Now())
	must(t, server.Client.Status().Update(t.Context(), p))
}

func TestListings(t *testing.T) {
	cli := start(t)
	if got := cli.OK(t, "pool", "ls", "-o", "json").Stdout; got != "[]\n" {
		t.Errorf("no pools are %q", got)
	}
	degraded(t, cli)
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	setClaims := func(claims string) error {
		return server.Client.Patch(context.Background(), node, client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"claims": `+claims+`}}`)))
	}
	must(t, setClaims(`[{"diskID": "naa.bn1", "kind": "StoragePool", "name": "shared"}]`))
	t.Cleanup(func() { must(t, setClaims("null")) })

	var pages strings.Builder
	for _, line := range []string{"pool ls -o wide", "pool describe shared", "pool heal shared", "pool heal shared -o json", "ps", "ps n3 --daemon-type brick", "device ls n1"} {
		pages.WriteString("$ stowage " + line + "\n" + cli.OK(t, strings.Fields(line)...).Stdout + "\n")
	}
	clitest.Golden(t, "listings.txt", regexp.MustCompile(`  \d+[sm]\w* +`).ReplaceAllString(pages.String(), "  0s   "))
	contains(t, cli.OK(t, "status").Stdout, "shared: Replica3, Degraded, 974.0 GiB of 1.0 TiB used", "pool shared: brick 2", "over 90% full")

	var described v1alpha1.StoragePool
	must(t, json.Unmarshal([]byte(cli.OK(t, "pool", "describe", "shared", "-o", "json").Stdout), &described))
	if described.Kind != pool.Kind || described.Status.PendingHeals != 36 {
		t.Errorf("described as %+v", described)
	}
	cli.Run(t, "pool", "heal", "shared", "--wait", "--timeout=1s").Fails(t, 1, "stopped waiting") // and did not trust the old refusal
	if pools(t)[0].Annotations[v1alpha1.HealAnnotation] == "" {
		t.Error("no sweep was asked for")
	}
}

func TestRemovingAPoolWithVolumesAsksFirst(t *testing.T) {
	cli := start(t)
	degraded(t, cli)
	cli.Run(t, "uninstall", "--yes").Fails(t, 1, "stowage pool rm shared")
	must(t, server.Client.Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-1"}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, ClaimRef: &corev1.ObjectReference{Namespace: "web", Name: "uploads"},
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: v1alpha1.PoolDriver, VolumeHandle: "shared/pv-1"}},
	}}))
	cli.OK(t, "pool", "rm", "shared", "--dry-run")
	cli.Run(t, "pool", "rm", "shared").Fails(t, 1, "pv-1 (claim web/uploads)", "not confirmed")
	if len(pools(t)) != 1 {
		t.Fatal("the pool is gone")
	}
	removed := cli.OK(t, "pool", "rm", "shared", "--yes", "--wait").Stderr
	if contains(t, removed, "removed"); strings.Contains(removed, "83878c91") {
		t.Errorf("an id that is on no brick is offered:\n%s", removed)
	}
}

func TestRemovingAPoolPrintsWhatBringsItBack(t *testing.T) {
	cli := start(t)
	cli.OK(t, strings.Fields("pool create kept --path n2:/srv --tls --pv-reclaim-policy archive")...)
	p := pools(t)[0]
	p.Status = v1alpha1.StoragePoolStatus{
		VolumeID: "83878c91-1713-3890-2e0f-e0fb97a8c47a", Bricks: []v1alpha1.BrickStatus{{State: v1alpha1.BrickUp, Stamped: true}},
	}
	must(t, server.Client.Status().Update(t.Context(), &p))
	_, manifest, _ := strings.Cut(cli.OK(t, "pool", "rm", "kept").Stderr, "---")
	file := filepath.Join(t.TempDir(), "pool.yaml")
	must(t, os.WriteFile(file, []byte(manifest), 0o600))
	cli.OK(t, "apply", "-f", file)
	if p.Spec.VolumeID = p.Status.VolumeID; !reflect.DeepEqual(pools(t)[0].Spec, p.Spec) {
		t.Errorf("the pool came back as %+v, want %+v", pools(t)[0].Spec, p.Spec)
	}
}

func TestTheExamplesOfCreateRun(t *testing.T) {
	create, _, err := pool.New(cmdenv.New(nil, nil, nil)).Find([]string{"create"})
	must(t, err)
	for line := range strings.Lines(create.Example) {
		if args := strings.Fields(line); len(args) > 0 && args[0] == "stowage" {
			contains(t, start(t).OK(t, append(args[1:], "--dry-run")...).Stdout, "created (dry run)")
		}
	}
}
