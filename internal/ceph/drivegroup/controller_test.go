package drivegroup_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/shared"
)

const spinning = "service_id: bulk, data_devices: {rotational: 1}"

func TestAGroupStaysInForce(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), ssd("sdc", "fast"))
	b.addHost("n2", hdd("sdb", "b"))
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "a", "b")
	if generation := b.cluster().GetGeneration(); generation != 2 {
		t.Errorf("the CephCluster was written %d times, want once", generation-1)
	}
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "0 of 2 OSDs running")
	b.prepare()
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "2 of 2")

	b.plug("n2", hdd("sdc", "c"))
	b.addHost("n3", hdd("sdb", "d"))
	b.settle()
	b.expect("listed", b.listed(), "a", "b", "c", "d")

	b.apply(spinning + ", unmanaged: true")
	b.plug("n1", hdd("sdd", "e"))
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupPaused, "2 of 4")
	b.must(b.c.Delete(t.Context(), b.group("bulk")))
	b.settle()
	b.expect("listed after the deletion", b.listed(), "a", "b", "c", "d")
}

func TestNothingIsHandedOverWithoutAFreshLook(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"), hdd("sdd", "c"))
	b.apply(spinning)
	b.pass()
	b.pass()
	b.expect("claims", b.claims(), "a:bulk", "b:bulk", "c:bulk")
	b.expect("listed before the look", b.listed())
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingAgent, "n1")

	// The look finds that one disk has got a file system, and another has been swapped.
	b.report("n1", func(n *v1alpha1.StorageNode) {
		n.Status.Disks[0].Unavailable = []string{"has an ext4 file system"}
		n.Status.Disks[1] = hdd("sdc", "swapped")
	})
	b.answer()
	b.pass()
	b.expect("listed after a look that differed", b.listed())
	b.expect("claims", b.claims(), "c:bulk", "swapped:bulk")

	b.answer()
	b.now = b.now.Add(time.Hour)
	b.pass()
	b.expect("listed after a look that grew old", b.listed())
	b.answer()
	b.restart()
	b.pass()
	b.expect("listed after a restart", b.listed())
	b.answer()
	b.pass()
	b.expect("listed", b.listed(), "c", "swapped")
}

func TestASilentAgentHoldsUpOnlyItsHost(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.addHost("n2", hdd("sdb", "b"))
	b.apply(spinning)
	b.pass()
	b.answer("n2")
	b.now = b.now.Add(15 * time.Second)
	b.pass()
	b.expect("listed", b.listed(), "b")
}

func TestKilledAfterEachWrite(t *testing.T) {
	for n, killed := 1, true; killed; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			b := newBed(t, "{}")
			b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"), ssd("sdd", "fast"))
			b.addHost("n2", hdd("sdb", "c"))
			b.apply("service_id: bulk, data_devices: {rotational: 1, limit: 1}, db_devices: {rotational: 0}")
			b.process.KillAfter(n)
			for round := 0; round < 4 && !b.process.Dead(); round++ {
				b.pass()
				b.answer()
				b.prepare()
			}
			killed = b.process.Dead()
			b.settle()
			b.prepare()
			b.settle()
			b.expect("listed", b.listed(), "a", "c")
			b.expect("claims", b.claims(), "a:bulk", "c:bulk", "fast:bulk")
			b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "2 of 2")
		})
	}
}

func TestAThenBEndsLikeB(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), ssd("sdc", "fast"))
	b.apply(spinning)
	b.pass()
	b.apply("service_id: bulk, data_devices: {rotational: 0}")
	b.settle()
	b.expect("listed", b.listed(), "fast")
	b.expect("claims", b.claims(), "fast:bulk")
}

func TestADeletedGroupKeepsOnlyWhatRookHas(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"), hdd("sdd", "c"))
	b.apply("service_id: bulk, data_devices: {all: true, limit: 1}")
	b.settle()
	b.apply("service_id: bulk, data_devices: {all: true}")
	b.pass()
	b.must(b.c.Delete(t.Context(), b.group("bulk")))
	b.settle()
	b.expect("claims", b.claims(), "a:bulk")
	b.apply("service_id: bulk, data_devices: {all: true, limit: 1}")
	b.settle()
	b.expect("listed", b.listed(), "a")
}

func TestRacingGroupsShareNoDisk(t *testing.T) {
	b := newBed(t, "{}")
	var disks []v1alpha1.Disk
	var ids []string
	for i := range 20 {
		ids = append(ids, fmt.Sprintf("d%02d", i))
		disks = append(disks, hdd(fmt.Sprintf("sd%c", 'a'+i), ids[i]))
	}
	b.addHost("n1", disks...)
	var applies sync.WaitGroup
	for i := range 20 {
		applies.Go(func() { b.apply(fmt.Sprintf("service_id: g%d, data_devices: {all: true, limit: 1}", i)) })
	}
	for range 3 {
		b.pass()
		b.answer()
	}
	applies.Wait()
	b.settle()
	b.expect("listed", b.listed(), ids...)
	holders := map[string]bool{}
	for _, c := range b.node("n1").Spec.Claims {
		holders[c.Name] = true
	}
	if len(holders) != 20 {
		t.Errorf("%d groups hold a disk, want 20: %v", len(holders), b.claims())
	}
}

// beforePatch runs a rival's write between the controller's read and its first patch of a kind.
func (b *bed) beforePatch(matches func(client.Object) bool, rival func()) {
	var once sync.Once
	b.operator.Live = interceptor.NewClient(b.process.Client(b.c), interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if matches(obj) {
				once.Do(rival)
			}
			return c.Patch(ctx, obj, patch, opts...)
		},
	})
}

func is[T client.Object](object client.Object) bool {
	_, ok := object.(T)
	return ok
}

func TestARivalsClaimWins(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"))
	b.apply(spinning)
	b.beforePatch(is[*v1alpha1.StorageNode], func() {
		b.must(claim.Change(t.Context(), b.c, "n1", func(n *v1alpha1.StorageNode) error {
			return claim.Take(n, v1alpha1.Claim{DiskID: "a", Kind: v1alpha1.ClaimHeld, Name: "zap"})
		}))
	})
	b.pass()
	b.settle()
	b.expect("claims", b.claims(), "a:zap", "b:bulk")
	b.expect("listed", b.listed(), "b")
}

func TestARivalsEditOfTheClusterSurvives(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.beforePatch(is[*unstructured.Unstructured], func() { b.setStorage("nodes: [{name: other, devices: [{name: theirs}]}]") })
	b.pass()
	b.answer()
	b.pass()
	b.settle()
	b.expect("listed", b.listed(), "a", "theirs")
}

func TestNothingIsPrunedOrLost(t *testing.T) {
	const before = `
useAllDevices: true
flappingRestartIntervalHours: 3
nodes:
- {name: n1, resources: {limits: {memory: 8Gi}}, config: {initialWeight: "0"}, devices: [{fullpath: /dev/theirs, config: {x: "y"}}]}`
	const after = `
useAllDevices: true
flappingRestartIntervalHours: 3
nodes:
- name: n1
  resources: {limits: {memory: 8Gi}}
  config: {initialWeight: "0"}
  devices: [{fullpath: /dev/theirs, config: {x: "y"}}, {name: /dev/disk/by-id/a}]
- name: n2
  useAllDevices: false
  config: {encryptedDevice: "true"}
  devices:
  - name: /dev/disk/by-id/b
    config: {deviceClass: cold, osdsPerDevice: "2", metadataDevice: /dev/disk/by-id/fast, databaseSizeMB: "65536"}`
	for _, version := range []rookcrds.Version{rookcrds.V118, rookcrds.V120} {
		t.Run(string(version), func(t *testing.T) {
			shared.Path(t, version.File())
			s := server
			if version != rookcrds.V118 {
				s = apiserver.New(t, apiserver.Options{Stowage: true, Rook: version})
			}
			b := newBedOn(t, s, before)
			b.addHost("n1", hdd("sdb", "a"))
			b.addHost("n2", hdd("sdb", "b"), ssd("sdc", "fast"))
			b.apply("service_id: plain, placement: {hosts: [n1]}, data_devices: {all: true}")
			b.apply(spinning + ", placement: {hosts: [n2]}, db_devices: {rotational: 0}, block_db_size: 64G, encrypted: true, osds_per_device: 2, crush_device_class: cold")
			b.settle()
			got, _, err := unstructured.NestedFieldNoCopy(b.cluster().Object, "spec", "storage")
			b.must(err)
			want := b.yaml(after)
			want["flappingRestartIntervalHours"] = int64(3)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("spec.storage (-want +got):\n%s", diff)
			}
		})
	}
}

func TestGitOpsGetsAPatch(t *testing.T) {
	b := newBed(t, "nodes: [{name: other, devices: [{name: theirs}]}]")
	b.editCluster(func(c *unstructured.Unstructured) {
		c.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": "rook:x"})
	})
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "theirs")
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "Argo CD application rook owns spec.storage")
	b.now = b.now.Add(time.Hour)
	b.process.KillAfter(0)
	if b.pass(); b.process.Writes() > 0 {
		t.Error("the controller writes while it waits for the patch")
	}
	b.applyPatch("bulk")
	b.prepare()
	b.settle()
	b.expect("listed", b.listed(), "a", "theirs")
	b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "1 of 1")
	if patch := b.group("bulk").Status.Patch; patch != "" {
		t.Errorf("the patch stays:\n%s", patch)
	}
}

func TestAWriterThatRevertsUsIsNotFought(t *testing.T) {
	for _, rookWasQuicker := range []bool{false, true} {
		t.Run(fmt.Sprint(rookWasQuicker), func(t *testing.T) {
			b := newBed(t, "{}")
			b.addHost("n1", hdd("sdb", "a"))
			b.apply(spinning)
			b.settle()
			if rookWasQuicker {
				b.prepare()
			}
			b.setStorage("{}")
			b.settle()
			b.expect("listed", b.listed())
			b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "status.patch")
			b.applyPatch("bulk")
			b.prepare()
			b.settle()
			b.expect("listed", b.listed(), "a")
			b.expectOutcome("bulk", v1alpha1.DriveGroupOSDsRunning, "1 of 1")
		})
	}
}

func TestUseAllNodesIsRefusedWithTheExplicitList(t *testing.T) {
	b := newBed(t, "{useAllNodes: true, useAllDevices: true, nodes: [{name: ignored}]}")
	b.addHost("n1", withOSD(hdd("sdb", "old"), "u"), hdd("sdc", "a"), ssd("sdd", "fast"))
	b.addHost("n2", ssd("sdb", "spare"))
	b.apply(spinning)
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupRookSelects, "useAllNodes")
	b.expect("claims", b.claims())
	b.applyPatch("bulk")
	b.settle()
	b.prepare()
	b.expect("listed", b.listed(), "a", "old", "stowage-no-device")
	if b.nextOSD != 1 {
		t.Errorf("Rook made %d OSDs, want 1", b.nextOSD)
	}
}

func (b *bed) startPrepareJob(name, devices string) *batchv1.Job {
	pod := podSpec("ROOK_DATA_DEVICES", devices)
	pod.NodeSelector, pod.RestartPolicy = map[string]string{corev1.LabelHostname: "n1"}, corev1.RestartPolicyOnFailure
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: map[string]string{"app": "rook-ceph-osd-prepare"}},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}},
	}
	b.must(b.c.Create(b.Context(), job))
	return job
}

func TestARunningPrepareJobHoldsBackItsHost(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.addHost("n2", hdd("sdb", "b"))
	job := b.startPrepareJob("earlier", `[{"id":"/dev/sdz"}]`)
	b.apply(spinning)
	b.settle()
	b.expect("listed", b.listed(), "b")
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "earlier prepare Job")
	b.must(b.c.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	b.settle()
	b.expect("listed", b.listed(), "a", "b")
}

func TestThePrepareJobsErrorIsShown(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.settle()
	fail := func(name, devices string) {
		template := b.startPrepareJob(name, devices).Spec.Template
		running := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: template.Labels}, Spec: template.Spec}
		b.must(b.c.Create(t.Context(), running))
		running.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", LastTerminationState: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "failed ceph-volume in " + name},
		}}}
		b.must(b.c.Status().Update(t.Context(), running))
		b.settle()
	}
	fail("earlier", `[{"id":"/dev/sdz"}]`)
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingOSDs, "")
	fail("ours", `[{"id":"/dev/disk/by-id/a"}]`)
	b.expectOutcome("bulk", v1alpha1.DriveGroupPrepareFailed, "failed ceph-volume in ours")
}

func TestOncePausesWhenDone(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	g := group(t, b.namespace, spinning)
	g.Spec.Once = true
	b.must(b.c.Create(t.Context(), g))
	b.settle()
	b.prepare()
	b.settle()
	b.plug("n1", hdd("sdc", "b"))
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupPaused, "1 of 1")
}

func TestTheWatchesDriveTheController(t *testing.T) {
	b := newBed(t, "{}")
	mgr, err := manager.New(server.Config, manager.Options{
		Scheme: kube.Scheme(), Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	b.must(err)
	b.must(drivegroup.Register(mgr, b.c))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	})
	defer running.Wait()
	defer stop()
	await := func(osds int32) {
		t.Helper()
		b.must(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
			b.answer()
			b.prepare()
			return b.group("bulk").Status.RunningOSDs == osds, nil
		}))
	}
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	await(1)
	b.plug("n1", hdd("sdc", "b"))
	await(2)
	if ids := b.group("bulk").Status.Hosts[0].OSDs; !slices.Equal(ids, []int32{0, 1}) {
		t.Errorf("OSDs %v, want 0 and 1", ids)
	}
}

func TestTheSchemaRefusesNonsense(t *testing.T) {
	for name, edit := range map[string]func(*v1alpha1.DriveGroupSpec){
		"no placement":      func(s *v1alpha1.DriveGroupSpec) { s.Placement = v1alpha1.HostSelector{} },
		"hosts and pattern": func(s *v1alpha1.DriveGroupSpec) { s.Placement.Hosts = []string{"n1"} },
		"two patterns":      func(s *v1alpha1.DriveGroupSpec) { s.Placement.HostRegex = "n" },
		"no selection":      func(s *v1alpha1.DriveGroupSpec) { s.DataDevices = v1alpha1.DeviceSelector{Limit: 1} },
		"all and a filter":  func(s *v1alpha1.DriveGroupSpec) { s.DataDevices.All = true },
		"all for DBs":       func(s *v1alpha1.DriveGroupSpec) { s.DBDevices = &v1alpha1.DeviceSelector{All: true} },
		"a size with no DB": func(s *v1alpha1.DriveGroupSpec) { s.BlockDBSize = "4G" },
	} {
		g := group(t, "x", spinning)
		edit(&g.Spec)
		if err := server.Client.Create(t.Context(), g, client.DryRunAll); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
