package doctor_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// curable are the findings whose command is their whole fix.
var curable = []string{
	"ObjectMissing clusterrolebinding/stowage-agent",
	"RightsChanged clusterrole/stowage-agent",
	"ScaledDown stowage-operator",
	"AgentStale stale",
	"CleanupArmed CephCluster rook-ceph/ceph",
	"RookRemovesOSDs CephCluster rook-ceph/ceph",
	"RookPaused CephCluster rook-ceph/ceph",
	"RookPaused CephCluster second/ceph",
	"DaemonFenced osd-9",
	"Suspended osd.24",
	"Suspended pool paused",
	"Suspended operation paused on pool full",
}

// slow commands wait for a node or an operator, so only their flags are tried.
var slow = regexp.MustCompile(`^stowage (device light|device ls \S+ --refresh|pool heal|pool set)`)

func everyFault(w world) {
	for _, plant := range []func(world){plantInInstallation, plantOnHosts, plantInRook, plantOnDisks, plantInPools, plantInWork, plantInCores} {
		plant(w)
	}
	screen := w.watched().Run(w, "doctor", "-o", "wide")
	screen.Fails(w, 1)
	w.golden("faults.txt", screen.Stdout)

	manual, err := os.ReadFile("../../../docs/how-to/diagnose.md")
	w.must(err)
	before, tried := findings(w.doctor(w.admin, 1)), map[string]bool{}
	for _, key := range curable {
		tried[strings.Join(before[key].Command, " ")] = true
	}
	for _, finding := range before {
		if !strings.Contains(string(manual), "`"+finding.Reason+"`") {
			w.Errorf("the manual lacks %s", finding.Reason)
		}
		line := strings.Join(finding.Command, " ")
		if line != "" && !tried[line] {
			tried[line] = true
			w.try(finding.Command)
		}
	}
	w.contains(w.run(before["UseAllNodes CephCluster second/ceph"].Command).Stderr, "useAllNodes: false")

	// The first two have one fix.
	for _, key := range curable[1:] {
		w.run(before[key].Command).Fails(w, 0)
	}
	after := findings(w.doctor(w.admin, 1))
	for _, key := range curable {
		if _, left := after[key]; left {
			w.Errorf("%s outlasts its fix", key)
		}
	}
}

// try checks that a command is understood. Without Ceph or a kubelet it may then fail.
func (w world) try(command []string) {
	w.Helper()
	if slow.MatchString(strings.Join(command, " ")) {
		command = append(slices.Clone(command), "--help")
	}
	result := w.run(command)
	if command[0] == "stowage" && result.Code == 2 || command[0] == "kubectl" && result.Code != 0 && !strings.Contains(result.Stderr, "no preferred addresses") {
		w.Errorf("%q: exit %d: %s", command, result.Code, result.Stderr)
	}
}

func plantInInstallation(w world) {
	w.must(w.server.Client.Delete(w.Context(), &rbacv1.ClusterRoleBinding{ObjectMeta: named("", "stowage-agent")}))
	w.patch(&rbacv1.ClusterRole{ObjectMeta: named("", "stowage-agent")}, "rules: []")
	w.patch(operatorDeployment(), "spec: {replicas: 0}")
}

func plantOnHosts(w world) {
	offline, crashing, ancient := node("offline"), agentPod("crashing"), node("ancient")
	offline.Status.Conditions[0].Status = corev1.ConditionUnknown
	crashing.Status = corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
	}}}
	ancient.Status.NodeInfo.ContainerRuntimeVersion = "containerd://1.6.20"
	w.create(offline, node("crashing"), crashing, node("silent"), agentPod("silent"), ancient, agentPod("ancient"), reportOf("ancient"))

	stale, old, bare := reportOf("stale"), reportOf("old"), reportOf("bare")
	stale.Annotations = map[string]string{v1alpha1.RefreshAnnotation: "please"}
	old.Status.Agent.Version = "older"
	bare.Status.Agent.FUSE, bare.Status.Agent.NRI, bare.Status.Agent.KubeletDir = v1alpha1.Absent, v1alpha1.Absent, v1alpha1.Absent
	for _, n := range []*v1alpha1.StorageNode{stale, old, bare} {
		w.addHost(n)
	}
}

func plantInRook(w world) {
	w.patch(cluster(), `
metadata: {labels: {do_not_reconcile: "true"}}
spec:
  removeOSDsIfOutAndSafeToRemove: true
  cleanupPolicy: {confirmation: yes-really-destroy-data}
  storage:
    nodes:
      - {name: n1, deviceFilter: ^sd.}
      - {name: bare, devices: [{name: sdb, config: {encryptedDevice: "true"}}, {name: /dev/disk/by-id/wwn-1}]}`)
	w.patch(cluster(), `status:
  version: {version: 17.2.8-0}
  ceph:
    capacity: {bytesUsed: 800000}
    versions: {overall: {old: 1, new: 2}}
    details:
      OSD_DOWN: {severity: HEALTH_WARN, message: 1 osds down}
      OSD_NEARFULL: {severity: HEALTH_WARN, message: 1 nearfull osd}
      OSD_OUT_OF_ORDER_FULL: {severity: HEALTH_ERR, message: full ratios out of order}
      PG_DAMAGED: {severity: HEALTH_ERR, message: "Possible data damage: 1 pg inconsistent"}`)
	fenced, removed := daemonDeployment("osd-9", "v1.22.0"), daemonDeployment("osd-20", "v1.18.11")
	fenced.Labels["ceph.rook.io/do-not-reconcile"], fenced.Labels["ceph-osd-id"] = "true", "9"
	removed.Labels["ceph.rook.io/do-not-reconcile"], removed.Labels["ceph-osd-id"] = "true", "20"
	w.create(fenced, removed)

	other := w.addCluster("second")
	w.patch(other, `{metadata: {annotations: {meta.helm.sh/release-name: ceph}}, spec: {removeOSDsIfOutAndSafeToRemove: true, storage: {useAllNodes: true},
    network: {provider: multus, selectors: {public: net}}}}`)
	w.patch(other, `metadata: {labels: {ceph.rook.io/do-not-reconcile: ""}}`)
	w.patch(other, `status: {phase: Progressing, message: Configuring the OSDs, ceph: {fsid: another}}`)
}

func plantOnDisks(w world) {
	n := reportOf("disks")
	add := func(state v1alpha1.DiskHealthState, reason string, osd int32, role v1alpha1.DiskRole) *v1alpha1.Disk {
		disk := rookpods.AddDisk(n)
		disk.Health, disk.Unavailable = &v1alpha1.DiskHealth{State: state, Reasons: []string{reason}}, []string{"is in use"}
		if role != "" {
			disk.OSDs = []v1alpha1.OSDVolume{{ID: &osd, UUID: rookpods.OSDUUID(int(osd)), ClusterFSID: fsid, Role: role}}
		}
		return disk
	}
	add(v1alpha1.DiskWarn, "95% of its rated writing is done", 1, v1alpha1.RoleDB)
	add(v1alpha1.DiskFail, "it predicts its own failure", 2, v1alpha1.RoleData)
	dead := add(v1alpha1.DiskGood, "", 3, v1alpha1.RoleData)
	dead.Unavailable, dead.Slot = []string{"cannot be read: EIO"}, "4"
	add(v1alpha1.DiskFail, "it has become read-only", 2, v1alpha1.RoleData).OSDs[0].ClusterFSID = "a stranger's"
	add(v1alpha1.DiskWarn, "10 or more grown defects", 0, "").ID = "brick-disk"
	add(v1alpha1.DiskUnknown, "it has no SMART", 0, "")
	held := add(v1alpha1.DiskFail, "\x1b[2J", 4, v1alpha1.RoleData)
	held.Links = []string{"/dev/disk/by-id/it's $(odd)"}
	n.Spec.Claims = []v1alpha1.Claim{{DiskID: held.ID, Kind: v1alpha1.ClaimHeld, Name: "a removal"}}
	w.addHost(n)
}

// longAgo reads the same for an hour, however slow the machine.
func longAgo() *metav1.Time { return new(metav1.NewTime(time.Now().Add(-30 * time.Hour))) }

func says(outcome reconcile.Outcome) (conditions []metav1.Condition) {
	outcome.Record(&conditions, 1, longAgo().Time)
	return conditions
}

const volumeID = "22222222-2222-4222-8222-222222222222"

func plantInPools(w world) {
	fine := reconcile.Ready("Healthy", "fine")
	add := func(name string, health v1alpha1.PoolHealth, outcome reconcile.Outcome, change func(*v1alpha1.StoragePool), freePercent ...int64) {
		p := &v1alpha1.StoragePool{ObjectMeta: named("", name), Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1}}
		p.Status = v1alpha1.StoragePoolStatus{Health: health, Conditions: says(outcome), VolumeID: volumeID}
		for i, free := range freePercent {
			p.Spec.Bricks = append(p.Spec.Bricks, v1alpha1.Brick{Node: "disks", Path: fmt.Sprint("/srv/", name, i)})
			p.Status.Bricks = append(p.Status.Bricks, v1alpha1.BrickStatus{State: v1alpha1.BrickUp, Node: "disks"})
			p.Status.Sets = append(p.Status.Sets, v1alpha1.SetStatus{Health: health, PoolUsage: v1alpha1.PoolUsage{CapacityBytes: 100 << 30, FreeBytes: free << 30}})
			p.Status.CapacityBytes, p.Status.FreeBytes = p.Status.CapacityBytes+100<<30, p.Status.FreeBytes+free<<30
		}
		if change != nil {
			change(p)
		}
		w.create(p)
	}
	add("full", v1alpha1.PoolHealthy, fine, func(p *v1alpha1.StoragePool) { p.Status.Bricks[0].DiskID = "brick-disk" }, 3)
	add("lopsided", v1alpha1.PoolHealthy, fine, func(p *v1alpha1.StoragePool) { p.Status.Bricks[0].Outdated = true }, 15, 90)
	add("paused", v1alpha1.PoolHealthy, fine, func(p *v1alpha1.StoragePool) {
		p.Spec.Suspend, p.Status.CertificatesExpireAt = true, new(metav1.Unix(1e9, 0))
	}, 21)
	add("split", v1alpha1.PoolDegraded, reconcile.Stalled("SplitBrain", "2 files have copies that disagree"), nil, 50)
	add("refused", v1alpha1.PoolDegraded, reconcile.Stalled("BrickRefused", "brick 0 is empty"), nil, 50)
	add("down", v1alpha1.PoolUnavailable, reconcile.Waiting("NoQuorum", "set 0 has no quorum"), nil, 50)
	add("limping", v1alpha1.PoolDegraded, reconcile.Waiting("BrickDown", "brick 0 is down"), nil, 50)
	add("healing", v1alpha1.PoolDegraded, reconcile.Waiting("Healing", "files that wait to be healed: 7"), nil, 50)
	add("new", v1alpha1.PoolCreating, reconcile.Waiting("Creating", "stamping the bricks"), nil, 50)
}

func plantInWork(w world) {
	removal := func(id int32, step v1alpha1.RemovalStep, outcome reconcile.Outcome) *v1alpha1.OSDRemoval {
		uuid := rookpods.OSDUUID(int(id))
		return &v1alpha1.OSDRemoval{
			ObjectMeta: named("", v1alpha1.OSDRemovalName(id, uuid)),
			Spec:       v1alpha1.OSDRemovalSpec{ClusterNamespace: rookHome, OSDID: id, OSDUUID: uuid, Action: v1alpha1.ActionRemove, Suspend: id == 24},
			Status:     v1alpha1.OSDRemovalStatus{Step: step, StepSince: longAgo(), Conditions: says(outcome)},
		}
	}
	operation := func(name, step string, outcome reconcile.Outcome) *v1alpha1.PoolOperation {
		return &v1alpha1.PoolOperation{
			ObjectMeta: named("", name),
			Spec:       v1alpha1.PoolOperationSpec{Pool: "full", VolumeID: volumeID, Work: v1alpha1.PoolWork{Rebalance: &v1alpha1.RebalancePool{}}, Suspend: name == "paused"},
			Status:     v1alpha1.PoolOperationStatus{Step: step, StepSince: longAgo(), Conditions: says(outcome)},
		}
	}
	group := func(name string, outcome reconcile.Outcome) *v1alpha1.DriveGroup {
		g := rookpods.DriveGroup(rookHome, name)
		g.Spec.Unmanaged, g.Status.Conditions = true, says(outcome)
		return g
	}
	w.create(
		removal(20, v1alpha1.StepWiping, reconcile.Stalled("TaskFailed", "the wipe failed")),
		removal(21, v1alpha1.StepDraining, reconcile.Waiting("Draining", "14 PGs are still moving")),
		removal(22, v1alpha1.StepAwaitingDisk, reconcile.Waiting("SwapDisk", "pull /dev/sdc from n1")),
		removal(23, v1alpha1.StepDone, reconcile.Ready("IDReserved", "its id stays reserved")),
		removal(24, v1alpha1.StepQueued, reconcile.Stalled("Suspended", "suspended")),
		removal(25, v1alpha1.StepDone, reconcile.Ready("Removed", "removed")),
		operation("refused", "Queued", reconcile.Stalled("Refused", "the pool has one set")),
		operation("slow", "Spreading", reconcile.Waiting("Spreading", "moving files")),
		operation("adopt", "AwaitingConfirmation", reconcile.Stalled("AwaitingConfirmation", "finish it, or go back")),
		operation("paused", "Queued", reconcile.Stalled("Suspended", "suspended")),
		operation("done", "Done", reconcile.Ready("Done", "done")),
		group("stalled", reconcile.Stalled(v1alpha1.DriveGroupPrepareFailed, "the prepare Job failed")),
		group("git", reconcile.Waiting(v1alpha1.DriveGroupAwaitingPatch, "Helm owns spec.storage")),
		group("slow", reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "1 of 2 OSDs run")),
	)
}

func plantInCores(w world) {
	pinned, floating := reportOf("pinned"), reportOf("floating")
	for _, n := range []*v1alpha1.StorageNode{pinned, floating} {
		n.Status.Topology = &v1alpha1.Topology{NUMANodes: []v1alpha1.NUMANode{{ID: 0}, {ID: 1}}}
		rookpods.AddOSDDisk(n, 30, "slow")
	}
	pinned.Status.Cores = &v1alpha1.NodeCores{State: v1alpha1.CoresInForce, Daemons: []v1alpha1.PinnedDaemon{
		{Name: "osd.30", CPUs: "0-1", NUMANode: new(int32(1)), Message: "the storage pool has no core there"},
		{Name: "osd.31", CPUs: "0-1", NUMANode: new(int32(0)), Local: true},
		{Name: "osd.32", CPUs: "0-1", Message: "its disk has no NUMA node"},
	}}
	w.addHost(pinned)
	w.addHost(floating)
	layout := func(name string, outcome reconcile.Outcome, nodes ...v1alpha1.CoreLayoutNode) *v1alpha1.CoreLayout {
		return &v1alpha1.CoreLayout{ObjectMeta: named("", name), Spec: v1alpha1.CoreLayoutSpec{Nodes: []string{name}}, Status: v1alpha1.CoreLayoutStatus{Conditions: says(outcome), Nodes: nodes}}
	}
	w.create(
		layout("typo", reconcile.Stalled("NoSuchNode", "the cluster has no node typo")),
		layout("bare", reconcile.Stalled("Blocked", "no NRI"), v1alpha1.CoreLayoutNode{Name: "bare", State: v1alpha1.CoresBlocked, Message: "the runtime offers no NRI"}),
		layout("pinned", reconcile.Waiting("Held", "held"), v1alpha1.CoreLayoutNode{
			Name: "pinned", State: v1alpha1.CoresHeld, Message: "a pod holds core 3", Warnings: []v1alpha1.CoreProblem{{Reason: "IsolatedUnused", Message: "CPU 5 is isolated, and in no pool"}},
		}),
	)
}
