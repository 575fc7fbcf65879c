package controller

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/containerd/nri/pkg/api"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/corenode"
)

const cores = v1alpha1.ExclusiveCoresResource

func TestALayoutFromBeginningToEnd(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.run(corenode.Pod{Name: "early"})
	layout := b.create("fast", 3, 1)
	b.says("fast", "Reconciling Pending n: its core keeper has yet to answer")
	get(b, keepers(b.Settings))
	b.node.Keep(server.Config)
	b.says("fast", "Ready InForce in force on n", "add 6 to the cpu of the kubelet's systemReserved")

	b.run(b.admit("holder", cores, 2))
	b.run(corenode.Pod{Name: "sharer", Annotations: map[string]string{v1alpha1.CorePoolAnnotation: "shared"}})
	b.wantCPUs(map[string]string{"holder": "0-1,8-9", "sharer": "3,11", "early": "4-7,12-15"})

	b.patch(layout, `{"spec":{"exclusive":{"cores":4}}}`)
	b.says("fast", "Ready")
	b.wantCPUs(map[string]string{"holder": "0-1,8-9", "sharer": "4,12", "early": "5-7,13-15"})

	b.patch(layout, `{"spec":{"exclusive":{"cores":1}}}`)
	b.says("fast", "Reconciling Held", "default/holder/holder holds CPUs 0-1,8-9")
	b.until(func() string { return fmt.Sprint(b.node.Free(cores)) }, "[]") // those would leave the pool too
	b.wantCPUs(map[string]string{"holder": "0-1,8-9", "sharer": "4,12"})
	b.node.Delete("holder")
	b.says("fast", "Ready")
	b.wantCPUs(map[string]string{"sharer": "1,9", "early": "2-7,10-15"})
	if drift := b.stored().Status.Cores.Drift; drift.Found > 0 {
		t.Errorf("changes of layout count as drift: %+v", drift)
	}

	dead := &corev1.Pod{ObjectMeta: keepers(b.Settings).ObjectMeta, Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
	b.must(server.Client.Create(t.Context(), dead))
	b.says("fast", "Reconciling Pending n: its core keeper does not run (pod stowage-core-keeper is not ready)")
	b.must(server.Client.Delete(t.Context(), dead, client.GracePeriodSeconds(0)))

	b.run(corenode.Pod{Name: "wisher", Annotations: map[string]string{v1alpha1.CorePoolAnnotation: "exclusive"}})
	b.says("fast", "Ready", "PoolNotGiven", "default/wisher/wisher")

	b.node.Confine("early", "0-15")
	b.until(func() string { return fmt.Sprintf("%+v", b.stored().Status.Cores.Drift) }, "Found:1 Repaired:1", "early was on CPUs 0-15 instead of 2-7,10-15")
	b.wantCPUs(map[string]string{"early": "2-7,10-15"})

	b.must(server.Client.Delete(t.Context(), layout))
	b.says("fast", "gone")
	b.wantCPUs(map[string]string{"sharer": "0-15", "early": "0-15"})
	b.wantNothingLeft()
}

func TestPauseContainersStayOffExclusiveCores(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	paused := func(pod string) func() string {
		return func() string {
			cpus, _ := os.ReadFile(b.node.SandboxFile(pod))
			return "<" + string(cpus) + ">"
		}
	}
	b.run(corenode.Pod{Name: "early"})
	layout := b.create("fast", 1, 0)
	b.node.Keep(server.Config)
	b.says("fast", "Ready")
	b.run(corenode.Pod{Name: "late"})
	if got := paused("early")() + paused("late")(); got != "<1-7,9-15><1-7,9-15>" {
		t.Errorf("the pause containers are on %s once their pods run", got)
	}

	b.node.Write(b.node.SandboxFile("late"), "") // as systemd does when it reloads
	b.until(paused("late"), "<1-7,9-15>")
	b.patch(layout, `{"spec":{"exclusive":{"cores":2}}}`)
	b.until(paused("early"), "<2-7,10-15>")

	unwritable := b.node.SandboxFile("late")
	b.must(errors.Join(os.Remove(unwritable), os.Mkdir(unwritable, 0o755)))
	b.says("fast", "Ready", "SandboxNotConfined", "default/late")

	b.must(server.Client.Delete(t.Context(), layout))
	b.says("fast", "gone")
	b.until(paused("early"), "<0-15>")
}

func (b bed) wantNothingLeft() {
	b.Helper()
	stored, node := b.stored(), get(b, &corev1.Node{ObjectMeta: named("n")})
	files, _ := filepath.Glob(filepath.Join(b.node.PluginDir, "stowage*"))
	daemons := keepers(b.Settings)
	err := server.Client.Get(b.Context(), client.ObjectKeyFromObject(daemons), daemons)
	if stored.Spec.Cores != nil || stored.Status.Cores != nil || len(node.Labels) > 0 || strings.Contains(fmt.Sprint(node.Spec.Taints), "cmk") || len(files) > 0 || !apierrors.IsNotFound(err) {
		b.Errorf("left: %+v, %+v, labels %v, taints %v, files %v, DaemonSet (%v)", stored.Spec.Cores, stored.Status.Cores, node.Labels, node.Spec.Taints, files, err)
	}
}

func TestAKeeperStartsWithoutTheAPIServer(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.create("fast", 2, 0)
	stop := b.node.Keep(server.Config)
	b.says("fast", "Ready")
	b.run(b.admit("holder", cores, 1))
	late := b.admit("late", cores, 1)
	stop()
	b.run(late)
	b.run(corenode.Pod{Name: "stray"})

	stop = b.node.Keep(rest.AnonymousClientConfig(server.Config))
	b.until(func() string { return b.node.CPUs("stray") + " " + b.node.CPUs("late") }, "2-7,10-15 1,9")
	b.wantCPUs(map[string]string{"holder": "0,8"})
	b.node.Delete("late")
	b.until(func() string { return fmt.Sprint(b.node.Free(cores)) }, "[1,9]")

	stop()
	b.must(os.RemoveAll(filepath.Join(b.node.Root, "proc/1/root/run/nri")))
	b.node.Keep(server.Config)
	b.says("fast", "Stalled Blocked", "offers no NRI")
	if free := b.node.Free(cores); len(free) > 0 {
		t.Errorf("%v are on offer with no one to enforce them", free)
	}
	b.node.StartNRI()
	b.says("fast", "Ready")
	b.admit("again", cores, 1)
}

func TestContainersStartAfterCPUsHaveGone(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.create("fast", 1, 0)
	stop := b.node.Keep(server.Config)
	b.says("fast", "Ready")
	stop()

	b.node.Confine("", "0-7") // as after a reboot with SMT off
	b.node.Keep(server.Config)
	b.says("fast", "Stalled Blocked", "the layout has CPUs 8-15")
	b.run(corenode.Pod{Name: "agent"})
	b.wantCPUs(map[string]string{"agent": "1-7"})

	b.node.Confine("", "0-15")
	b.says("fast", "Ready")
	b.until(func() string { return b.node.CPUs("agent") }, "1-7,9-15")
}

func TestALostStorageNodeReleasesNothing(t *testing.T) {
	node := &corev1.Node{ObjectMeta: named("n")}
	node.Labels = map[string]string{v1alpha1.CoreLayoutLabel: "fast"}
	w := world{layouts: []v1alpha1.CoreLayout{{ObjectMeta: named("fast"), Spec: v1alpha1.CoreLayoutSpec{Nodes: []string{"n"}}}}}
	for _, stored := range []*v1alpha1.StorageNode{{}, {ObjectMeta: named("n")}} {
		if p := w.plan(node, stored); !p.untouched {
			t.Errorf("with the layout: %+v", p)
		}
		if p := (world{}).plan(node, stored); p.states["fast"].State != v1alpha1.CoresReleasing {
			t.Errorf("without it: %+v", p)
		}
	}
}

func TestANodeThatIsNotSetUpSaysHow(t *testing.T) {
	b := newBed(t)
	b.run(corenode.Pod{Name: "early"})
	layout := b.create("fast", 1, 0)
	b.node.Keep(server.Config)
	b.says("fast", "Stalled Blocked n: the container runtime offers no NRI", "disable = false")
	b.must(server.Client.Delete(t.Context(), layout))
	b.says("fast", "gone")
	b.wantNothingLeft()

	policy := filepath.Join(b.node.KubeletDir, "cpu_manager_state")
	b.node.Write(policy, `{"policyName":"static"}`)
	b.node.StartNRI()
	b.create("fast", 1, 0)
	b.says("fast", "Stalled Blocked", `"static"`, "cpuManagerPolicy: none")
	b.wantCPUs(map[string]string{"early": "0-15"})

	b.node.Confine("", "0-7")
	b.node.Write(policy, `{"policyName":"none"}`)
	b.says("fast", "Stalled Blocked", "the layout has CPUs 8-15")
	b.node.Confine("", "0-15")
	b.says("fast", "Ready")

	b.must(os.Remove(filepath.Join(b.node.KubeletDir, "pod-resources/kubelet.sock")))
	b.says("fast", "Stalled Blocked", "--kubelet-dir")
	b.run(corenode.Pod{Name: "meanwhile"})
	b.wantCPUs(map[string]string{"meanwhile": "1-7,9-15"})
}

func TestANodeIsLeftAsItIs(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.node.Keep(server.Config)
	layout := b.create("fast", 8, 0)
	b.says("fast", "Stalled DoesNotFit n: none of the 8 cores is left")
	if node := get(b, &corev1.Node{ObjectMeta: named("n")}); len(node.Labels) > 0 || b.stored().Spec.Cores != nil {
		t.Errorf("the node was touched: %v", node.Labels)
	}
	b.patch(layout, `{"spec":{"exclusive":{"cores":1}}}`)
	b.says("fast", "Ready")
	generation := b.stored().Generation

	b.patch(layout, `{"spec":{"exclusive":{"cores":9}}}`)
	b.says("fast", "DoesNotFit")
	b.patch(layout, `{"spec":{"nodes":null,"nodeSelector":{"matchLabels":{"not a key":"x"}},"exclusive":{"cores":1}}}`)
	b.says("fast", "BadSelector")
	b.patch(layout, `{"spec":{"nodeSelector":null,"nodes":["n","typo"]}}`)
	b.says("fast", "NoSuchNode", "typo")
	b.create("other", 2, 0)
	b.says("fast", "Stalled Conflict n: the layouts fast and other select it")
	b.says("other", "Stalled Conflict")
	if b.stored().Generation != generation {
		t.Errorf("the node was touched: %+v", b.stored().Spec.Cores)
	}
	b.must(server.Client.Delete(t.Context(), layout))
	b.says("other", "Ready")
	b.says("fast", "gone")
}

func TestALayoutThatDoesNotFitTakesBackAChangeThatWaits(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.node.Keep(server.Config)
	layout := b.create("fast", 3, 0)
	b.says("fast", "Ready")
	b.run(b.admit("holder", cores, 3))
	b.patch(layout, `{"spec":{"exclusive":{"cores":1}}}`)
	b.says("fast", "Held")
	b.patch(layout, `{"spec":{"exclusive":{"cores":99}}}`)
	b.says("fast", "DoesNotFit")
	b.until(func() string { return string(b.stored().Status.Cores.State) }, "InForce")
	b.node.Delete("holder")
	b.admit("next", cores, 3)

	dead := &corev1.Pod{ObjectMeta: keepers(b.Settings).ObjectMeta, Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
	b.must(server.Client.Create(t.Context(), dead))
	b.says("fast", "DoesNotFit", "its core keeper does not run")
}

func TestCMKCompatibility(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.node.Keep(server.Config)
	layout := b.create("old", 2, 1)
	b.says("old", "Ready")
	b.run(b.admit("ours", cores, 1))
	b.patch(layout, `{"spec":{"cmk":{}}}`)
	b.says("old", "Held", "default/ours/ours")
	b.node.Delete("ours")

	pod := b.admit("theirs", v1alpha1.CMKExclusiveCoresResource, 2)
	pod.Args = []string{"sh", "-c", "/host/bin/cmk  isolate --pool=exclusive x"}
	pod.Mounts = []*api.Mount{{Source: "/opt/bin/", Destination: "/host/bin"}}
	adjusted := b.run(pod)
	for _, want := range []string{`destination:"/opt/bin"`, `destination:"/host/bin"`, `key:"CMK_NUM_CORES" value:"2"`, `key:"STOWAGE_CPUS" value:"0-1,8-9"`} {
		if !strings.Contains(adjusted, want) {
			t.Errorf("no %s in %s", want, adjusted)
		}
	}
	b.run(corenode.Pod{Name: "sharer", Args: []string{"/opt/bin/cmk", "isolate", "--pool=shared", "x"}})
	b.wantCPUs(map[string]string{"theirs": "0-15", "sharer": "2-7,10-15"})
	if program, err := os.ReadFile(filepath.Join(b.node.PluginDir, "stowage-cores/bin/cmk")); string(program) != "the program" || len(b.node.Free(cores)) > 0 {
		t.Errorf("cmk is %q (%v), and %v are free under our own name", program, err, b.node.Free(cores))
	}
}

func TestAHolderOfAnEarlierLayoutBlocksNoCoreUnderItsNewName(t *testing.T) {
	b := newBed(t)
	b.node.StartNRI()
	b.node.Keep(server.Config)
	first := b.create("first", 1, 0)
	b.says("first", "Ready")
	b.run(b.admit("earlier", cores, 1))
	b.must(server.Client.Delete(t.Context(), first))
	b.says("first", "gone")

	b.patch(b.create("second", 1, 0), `{"spec":{"cmk":{}}}`)
	b.says("second", "Ready", "CoreDenied", "default/earlier")
	b.run(b.admit("later", v1alpha1.CMKExclusiveCoresResource, 1))
	b.wantCPUs(map[string]string{"earlier": "1-7,9-15", "later": "0,8"})
}

func TestCMKsOwnMarksStay(t *testing.T) {
	node := &corev1.Node{}
	node.Labels = map[string]string{v1alpha1.CMKNodeLabel: "true"}
	node.Spec.Taints = []corev1.Taint{{Key: "cmk", Value: "true", Effect: corev1.TaintEffectNoSchedule}}
	nodePlan{assignment: &v1alpha1.CoreAssignment{Layout: "a", CMK: &v1alpha1.CMKCompatibility{}}, taint: true}.mark(node)
	nodePlan{}.mark(node)
	if len(node.Labels) != 1 || len(node.Spec.Taints) != 1 {
		t.Errorf("labels %v, taints %v", node.Labels, node.Spec.Taints)
	}
}

func TestTheSchemaRefuses(t *testing.T) {
	b := newBed(t)
	layout := b.create("fast", 1, 0)
	for spec, want := range map[string]string{
		`{"nodes":null}`:                           "either nodes or nodeSelector",
		`{"nodeSelector":{}}`:                      "either nodes or nodeSelector",
		`{"exclusive":{"cores":-1}}`:               "greater than or equal to 0",
		`{"shared":{"socket":0,"numaNode":0}}`:     "not both",
		`{"storage":{"mode":"tight"}}`:             "packed",
		`{"exclusiveNonIsolcpus":"1;2"}`:           "such as 4,6-7",
		`{"cmk":{"installDir":"/opt/../etc/bin"}}`: "clean absolute path",
	} {
		err := server.Client.Patch(t.Context(), layout.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", spec, err)
		}
	}
	layout = &v1alpha1.CoreLayout{ObjectMeta: named(strings.Repeat("a", 64)), Spec: layout.Spec}
	if err := server.Client.Create(t.Context(), layout); err == nil || !strings.Contains(err.Error(), "63 characters") {
		t.Errorf("a long name: %v", err)
	}
}

func TestInstallSettingsReachTheKeeper(t *testing.T) {
	s := newBed(t).Settings
	s.Image, s.PullPolicy, s.PullSecrets, s.KubeletDir, s.LogLevel, s.ServiceAccounts.Keeper = "mine:1", corev1.PullNever, []string{"pull"}, "/k", "debug", "my-keeper"
	pod := keepers(s).Spec.Template.Spec
	for _, want := range []string{"Image:mine:1", "ImagePullPolicy:Never", "Name:pull", "--kubelet-dir=/k", "Path:/k,", "Value:debug", "ServiceAccountName:my-keeper"} {
		if !strings.Contains(pod.String(), want) {
			t.Errorf("no %s in %s", want, pod.String())
		}
	}
}
