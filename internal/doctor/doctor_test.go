package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// These tests have what a real server cannot be made to show: other releases, and other times.

func oneHost() *State {
	host := metav1.ObjectMeta{Name: "n1"}
	return &State{
		Now: time.Unix(1e9, 0), CLI: "v1.2.0", Kubernetes: "v1.30.0+k3s1", Settings: new(settings.Default()),
		Nodes: Seen[corev1.Node]{Items: []corev1.Node{{ObjectMeta: host}}},
		StorageNodes: Seen[v1alpha1.StorageNode]{Items: []v1alpha1.StorageNode{{ObjectMeta: host, Status: v1alpha1.StorageNodeStatus{
			ObservedAt: &metav1.Time{}, Agent: &v1alpha1.AgentStatus{Version: "v1.2.0", FUSE: v1alpha1.Present},
		}}}},
	}
}

func (s *State) host() *v1alpha1.StorageNode { return &s.StorageNodes.Items[0] }

func (s *State) addRemoval(age time.Duration, step v1alpha1.RemovalStep) {
	since := metav1.NewTime(s.Now.Add(-age))
	removal := v1alpha1.OSDRemoval{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: since}, Status: v1alpha1.OSDRemovalStatus{Step: step, StepSince: &since}}
	if step != "" {
		reconcile.Waiting("Working", "working").Record(&removal.Status.Conditions, 0, s.Now)
	}
	s.Removals.Items = append(s.Removals.Items, removal)
}

func (s *State) addCluster(checked time.Duration) {
	cluster := Cluster{Cluster: rook.Cluster{Unstructured: rook.KindCluster.New("rook", "ceph")}}
	cluster.view.Status.Phase, cluster.view.Status.Ceph.LastChecked = "Ready", s.Now.Add(-checked).Format(time.RFC3339)
	s.Clusters.Items = append(s.Clusters.Items, cluster)
}

// addUnheededChange adds a ready cluster whose spec changed that long ago, and Rook's operator.
func (s *State) addUnheededChange(age time.Duration) *Cluster {
	s.addCluster(0)
	cluster := &s.Clusters.Items[0]
	cluster.SetGeneration(9)
	cluster.view.Status.ObservedGeneration = 8
	cluster.SetManagedFields([]metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: s.Now.Add(-age)}}, {Time: &metav1.Time{Time: s.Now}, Subresource: "status"}})
	ready := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	s.RookOperators.Items = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "rook"}, Status: ready}}
	return cluster
}

// addUnreadyWorkload returns the status of the workload's one pod.
func (s *State) addUnreadyWorkload(age time.Duration) *corev1.PodStatus {
	labels := settings.Labels("ceph-client")
	s.Deployments.Items = []appsv1.Deployment{{Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels}}}}
	s.Pods.Items = []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: labels, CreationTimestamp: metav1.NewTime(s.Now.Add(-age))}}}
	return &s.Pods.Items[0].Status
}

func TestChecks(t *testing.T) {
	for i, c := range []struct {
		check  func(*State, *Result)
		change func(*State)
		// want is the status and each finding's reason, and hint is in the first fix.
		want, hint string
	}{
		{checkVersions, func(*State) {}, "ok", ""},
		{checkVersions, func(s *State) { s.Kubernetes = "v1.29.9-eks-1" }, "failure KubernetesTooOld", ""},
		{checkVersions, func(s *State) { s.CLI = "v1.10.0" }, "warning VersionSkew", "Bring the cluster"},
		{checkVersions, func(s *State) { s.CLI = "v1.1.0" }, "warning VersionSkew", "downgrade"},
		{checkVersions, func(s *State) { s.CLI, s.Settings.ImageChosen = "v1.3.0", true }, "warning VersionSkew", "--image"},
		{checkInstallation, func(s *State) { s.CLI, s.Drift.Items = "v1.3.0", []Drift{{"role/new", true}} }, "ok", ""},
		{checkInstallation, func(s *State) { s.Settings, s.Pools.Items = nil, make([]v1alpha1.StoragePool, 1) }, "failure NotInstalled", ""},
		{checkInstallation, func(s *State) { s.addUnreadyWorkload(time.Second) }, "ok WorkloadStarting", ""},
		{checkInstallation, func(s *State) { s.addUnreadyWorkload(3 * time.Minute) }, "failure WorkloadDown", ""},
		{checkInstallation, func(s *State) { s.addUnreadyWorkload(time.Second); s.Pods.Items[0].Labels = nil }, "failure WorkloadDown", ""},
		{checkInstallation, func(s *State) {
			s.addUnreadyWorkload(time.Second).ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
		}, "failure WorkloadDown", ""},
		{checkInstallation, func(s *State) {
			s.addUnreadyWorkload(time.Second).ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
		}, "failure WorkloadDown", ""},
		{checkFUSE, func(s *State) { s.host().Status.Agent = nil }, "unknown", ""},
		{checkFUSE, func(s *State) { s.host().Status.Agent.FUSE = v1alpha1.Absent }, "ok NoFUSE", ""},
		{checkFUSE, func(s *State) { s.host().Status.Agent.FUSE, s.Pools.Err = v1alpha1.Absent, errors.New("forbidden") }, "unknown NoFUSE", ""},
		{checkNRI, func(s *State) {
			s.host().Status.Agent.NRI, s.host().Spec.Cores = v1alpha1.Absent, &v1alpha1.CoreAssignment{}
		}, "failure NoNRI", ""},
		{checkRook, func(s *State) { s.addUnheededChange(time.Hour) }, "warning ChangeIgnored", "look again"},
		{checkRook, func(s *State) { s.addUnheededChange(time.Minute) }, "ok", ""},
		{checkRook, func(s *State) { s.addUnheededChange(time.Hour).SetGeneration(8) }, "ok", ""},
		{checkRook, func(s *State) { s.addUnheededChange(time.Hour).view.Status.Phase = "Progressing" }, "ok", ""},
		{checkRook, func(s *State) { s.addUnheededChange(time.Hour).SetLabels(map[string]string{rook.PauseLabel: "true"}) }, "warning RookPaused", ""},
		{checkRook, func(s *State) { s.addUnheededChange(time.Hour); s.RookOperators.Items = nil }, "failure RookDown", ""},
		{checkCeph, func(s *State) { s.addCluster(time.Minute) }, "ok", ""},
		{checkCeph, func(s *State) { s.addCluster(time.Hour) }, "unknown", ""},
		{checkRemovals, func(s *State) { s.addRemoval(time.Minute, "") }, "ok", ""},
		{checkRemovals, func(s *State) { s.addRemoval(3*time.Minute, "") }, "failure Unattended", ""},
		{checkRemovals, func(s *State) { s.addRemoval(20*time.Hour, v1alpha1.StepDraining) }, "ok", ""},
		{checkRemovals, func(s *State) { s.addRemoval(time.Hour, v1alpha1.StepStopping) }, "warning RemovalSlow", "osd rm stop"},
		{checkRemovals, func(s *State) { s.addRemoval(time.Hour, v1alpha1.StepStopping); s.only.Namespace = "other" }, "ok", ""},
		{checkDisks, func(s *State) {
			s.host().Status.Disks = []v1alpha1.Disk{{Unavailable: []string{"cannot be read: no medium"}}}
		}, "skipped", ""},
		{checkDisks, func(s *State) {
			s.host().Spec.Claims = []v1alpha1.Claim{{DiskID: "pulled", Kind: v1alpha1.ClaimDriveGroup}, {DiskID: "retired", Kind: v1alpha1.ClaimHeld}}
		}, "failure DiskMissing", "osd replace"},
	} {
		s, result := oneHost(), Result{Status: StatusOK}
		c.change(s)
		c.check(s, &result)
		result.conclude()
		got := string(result.Status)
		for _, finding := range result.Findings {
			got += " " + finding.Reason
		}
		if got != c.want || c.hint != "" && !strings.Contains(result.Findings[0].Fix, c.hint) {
			t.Errorf("case %d: got %+v, want %s with %q", i, result, c.want, c.hint)
		}
	}
}

func TestTheWorstDiskInUseIsReplacedNext(t *testing.T) {
	s := oneHost()
	s.addCluster(0)
	for i, health := range []v1alpha1.DiskHealth{
		{State: v1alpha1.DiskWarn, WearPercent: new(int32(91))},
		{State: v1alpha1.DiskWarn, WearPercent: new(int32(99))},
		{State: v1alpha1.DiskWarn, MediaErrors: 1},
		{State: v1alpha1.DiskWarn, MediaErrors: 100},
		{State: v1alpha1.DiskFail},
	} {
		name := fmt.Sprint("nvme", i)
		s.host().Status.Disks = append(s.host().Status.Disks, v1alpha1.Disk{Name: name, ID: name, Health: &health, OSDs: []v1alpha1.OSDVolume{{ID: new(int32(i))}}})
	}
	var order []string
	for next := replaceNext(s); next != nil; next = replaceNext(s) {
		order = append(order, next.ID)
		s.host().Spec.Claims = append(s.host().Spec.Claims, v1alpha1.Claim{DiskID: next.ID, Kind: v1alpha1.ClaimOSDRemoval})
	}
	if got := strings.Join(order, " "); got != "nvme4 nvme3 nvme2 nvme1 nvme0" {
		t.Error(got)
	}
}

func TestADiskGetsOnlyACommandThatWouldReplaceIt(t *testing.T) {
	label := func(uuid string, role v1alpha1.DiskRole) []v1alpha1.OSDVolume {
		return []v1alpha1.OSDVolume{{ID: new(int32(7)), UUID: uuid, Role: role}}
	}
	brick := func(of v1alpha1.PoolType) func(*State, *v1alpha1.Disk, *v1alpha1.Disk) {
		return func(s *State, _, _ *v1alpha1.Disk) {
			pool := v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: "home"}, Spec: v1alpha1.StoragePoolSpec{Type: of}}
			pool.Status.Bricks = []v1alpha1.BrickStatus{{Node: "n1", DiskID: "a"}}
			s.Pools.Items = append(s.Pools.Items, pool)
		}
	}
	for want, change := range map[string]func(s *State, failing, other *v1alpha1.Disk){
		"[stowage pool replace-brick home 0 --device n1:/dev/sdb --dry-run]": brick(v1alpha1.PoolReplica3),
		"no other copy to refill a brick from. []":                           brick(v1alpha1.PoolReplica1),
		"[stowage osd replace 7 --with-db /dev/sdb --zap --dry-run -n rook]": func(_ *State, failing, _ *v1alpha1.Disk) {
			failing.OSDs = label("u", v1alpha1.RoleDB)
		},
		"--with-db DEVICE --zap`. []": func(_ *State, failing, other *v1alpha1.Disk) {
			failing.OSDs, other.Rotational = label("u", v1alpha1.RoleDB), true
		},
		"[stowage device ls -o yaml]": func(s *State, failing, _ *v1alpha1.Disk) {
			failing.OSDs = label("earlier", v1alpha1.RoleData)
			second := s.host().DeepCopy()
			second.Name, second.Status.Disks = "n2", []v1alpha1.Disk{{Name: "sda", ID: "c", OSDs: label("u", v1alpha1.RoleData)}}
			s.Nodes.Items, s.StorageNodes.Items = append(s.Nodes.Items, corev1.Node{ObjectMeta: second.ObjectMeta}), append(s.StorageNodes.Items, *second)
		},
	} {
		s, result := oneHost(), Result{}
		s.addCluster(0)
		disks := []v1alpha1.Disk{{Name: "sda", ID: "a", Health: &v1alpha1.DiskHealth{State: v1alpha1.DiskFail}}, {Name: "sdb", ID: "b"}}
		s.host().Status.Disks = disks
		change(s, &disks[0], &disks[1])
		checkDisks(s, &result)
		if got := fmt.Sprint(result.Findings[0].Fix, " ", result.Findings[0].Command); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
