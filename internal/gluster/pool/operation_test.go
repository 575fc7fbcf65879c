package pool_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

func replace(index int32, with v1alpha1.Brick, force bool) v1alpha1.PoolWork {
	return v1alpha1.PoolWork{ReplaceBrick: &v1alpha1.ReplaceBrick{Index: index, With: with, Force: force}}
}

func (s *site) wantClaim(node, id string, kind v1alpha1.ClaimKind) {
	s.Helper()
	if held, _ := s.storageNode(node).Claim(id); held.Kind != kind {
		s.Errorf("disk %s has the claim %+v, want one of the kind %q", id, held, kind)
	}
}

// withSpare gives the node of the pool's disk another.
func (s *site) withSpare() v1alpha1.Brick {
	s.Helper()
	node := s.nodes[0]
	s.setDisks(node, append(s.storageNode(node).Status.Disks, v1alpha1.Disk{Name: "sdc", ID: "naa.spare", SizeBytes: 1 << 40})...)
	return v1alpha1.Brick{Node: node, Device: "/dev/sdc"}
}

func (s *site) holder(node, image string) *corev1.Pod {
	s.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: installed.Namespace, Name: "holder-" + node, Labels: workload.HolderLabels(s.name),
			Annotations: map[string]string{workload.ImageAnnotation: image},
		},
		Spec: corev1.PodSpec{NodeName: node, ServiceAccountName: installed.ServiceAccounts.Task, Containers: []corev1.Container{{Name: "holder", Image: image}}},
	}
	s.must(server.Client.Create(s.Context(), pod))
	pod.Status.Phase = corev1.PodRunning
	s.must(server.Client.Status().Update(s.Context(), pod))
	return pod
}

func TestAReplacementHappensOnce(t *testing.T) {
	s := newSite(t, (*world).replica3)
	old, with := s.pool(), s.withSpare()
	op := s.ask(replace(0, with, false))
	s.finish(op, "has been refilled")
	s.settle(pool.ReasonHealthy)
	now := s.pool()
	if status := now.Status.Bricks[0]; now.Spec.Bricks[0] != with || status.Generation != 1 || status.DiskID != "naa.spare" || status.Joining || s.brick(0).stamps != 2 || !s.quotas[0] {
		t.Errorf("the brick is %+v with %+v, %d stamps and quotas %v", now.Spec.Bricks[0], status, s.brick(0).stamps, s.quotas)
	}
	s.wantClaim(with.Node, "naa.spare", v1alpha1.ClaimStoragePool)
	s.wantClaim(with.Node, old.Status.Bricks[0].DiskID, v1alpha1.ClaimHeld)

	t.Log("neither the pool's old manifest nor the operation's has any effect again")
	now.Spec = old.Spec
	if err := server.Client.Update(t.Context(), now); err == nil || !strings.Contains(err.Error(), "bricks cannot be") {
		t.Errorf("the old manifest gave %v", err)
	}
	s.until(s.ask(op.Spec.Work), "is of generation 1")
	stray := op.DeepCopy()
	stray.ObjectMeta, stray.Spec.VolumeID = metav1.ObjectMeta{Name: s.name + "-stray"}, "11111111-1111-1111-1111-111111111111"
	s.must(server.Client.Create(t.Context(), stray))
	s.until(stray, "is not volume 1111")
}

func TestAReplacementWaitsForWhatOnlyTheOldBrickHasAndCanBeCancelled(t *testing.T) {
	s := newSite(t, (*world).replica3)
	with := s.withSpare()
	s.blames[[2]int{0, 1}] = 1000
	op := s.ask(replace(0, with, false))
	s.until(op, "has the good copy")
	second := s.ask(v1alpha1.PoolWork{Restart: &v1alpha1.RestartPool{}})
	s.until(second, "is at work on pool")
	s.cancel(second)

	s.blames = map[[2]int]int{{2, 1}: 1000}
	s.until(op, "do not agree")
	clear(s.blames)
	s.brick(0).unreachable = true
	s.until(op, "delete the Node")

	s.cancel(op)
	s.settle(pool.ReasonHealthy)
	s.wantStamps(1)
	s.wantClaim(with.Node, "naa.spare", "")
}

func TestTwoDeadBricksAreReplacedOnlyByForce(t *testing.T) {
	s := newSite(t, (*world).replica3)
	bricks := s.pool().Spec.Bricks
	s.brick(1).down = true
	s.pass()
	refused := s.ask(replace(2, bricks[2], true))
	s.until(refused, "bring that back or replace it first")
	s.cancel(refused)

	s.brick(2).down = true
	s.pass()
	for index, phrase := range map[int32]string{0: "no good copy would be left", 1: "accept that with --force"} {
		refused := s.ask(replace(index, bricks[index], false))
		s.until(refused, phrase)
		s.cancel(refused)
	}

	s.finish(s.ask(replace(1, bricks[1], true)), "has been refilled")
	s.brick(2).down = false
	s.settle(pool.ReasonBrickDown, "kept stopped")
	s.finish(s.ask(replace(2, bricks[2], false)), "has been refilled")
	s.settle(pool.ReasonHealthy)
}

func TestCopiesAreAddedOneAtATimeAndOnlyOnceEveryMountKnows(t *testing.T) {
	s := newSite(t, func(w *world) v1alpha1.StoragePoolSpec {
		return v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: w.replica3().Bricks[2:]}
	})
	s.holder(s.nodes[0], installed.Image)
	op := s.ask(v1alpha1.PoolWork{RaiseReplicas: &v1alpha1.RaiseReplicas{Bricks: s.replica3().Bricks[:2]}})
	for index, kind := range []v1alpha1.PoolType{v1alpha1.PoolReplica2, v1alpha1.PoolReplica3} {
		for round := 0; len(s.pool().Spec.Bricks) < index+2 && round < 40; round++ {
			s.round(op, 0)
		}
		s.until(op, "have not taken up the new layout")
		s.round(op, 0)
		if now := s.pool().Spec.Type; now != kind || s.brick(index+1).stamped {
			t.Fatalf("before the mounts know brick %d, the pool is %s and the brick %+v", index+1, now, s.brick(index+1))
		}
		s.settle(pool.ReasonBrickDown, "waits to be filled")
		s.translators += " " + s.name + "-client-" + []string{"1", "2"}[index]
	}
	s.finish(op, "keeps 3 copies")
	s.settle(pool.ReasonHealthy)
	s.wantStamps(1)
}

func TestANewImageRestartsOneBrickAtATimeAndOnlyWhenAsked(t *testing.T) {
	s := newSite(t, (*world).replica3)
	idle, busy := s.holder(s.nodes[0], installed.Image), s.holder(s.nodes[1], installed.Image)
	s.must(server.Client.Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		ClaimRef:               &corev1.ObjectReference{Namespace: installed.Namespace, Name: s.name},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: v1alpha1.PoolDriver, VolumeHandle: s.name + "/v"}},
	}}))
	user := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: installed.Namespace, Name: s.name + "-user"}, Spec: busy.Spec}
	user.Spec.Volumes = append(user.Spec.Volumes, corev1.Volume{Name: "v", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.name}}})
	s.must(server.Client.Create(t.Context(), user))

	s.reconciler.Settings.Image, s.operations.Settings.Image = "next", "next"
	outdated := func() int {
		s.pass()
		return len(slices.DeleteFunc(s.pool().Status.Bricks, func(b v1alpha1.BrickStatus) bool { return !b.Outdated }))
	}
	s.settle(pool.ReasonHealthy)
	if mounts := s.pool().Status.OutdatedMounts; outdated() != 3 || !slices.Equal(mounts, s.nodes[:2]) {
		t.Fatalf("after an upgrade %d bricks are outdated, and the mounts on %v", outdated(), mounts)
	}
	op := s.ask(v1alpha1.PoolWork{Restart: &v1alpha1.RestartPool{}})
	s.until(op, "restarting brick 0")
	s.blames[[2]int{1, 0}] = 1000
	s.until(op, "wait to be healed")
	if s.round(op, 0); outdated() != 2 {
		t.Errorf("with a heal pending, %d bricks are outdated", outdated())
	}
	clear(s.blames)
	s.finish(op, "are up to date")
	for holder, stops := range map[*corev1.Pod]bool{idle: true, busy: false} {
		s.must(server.Client.Get(t.Context(), client.ObjectKeyFromObject(holder), holder))
		if (holder.DeletionTimestamp != nil) != stops {
			t.Errorf("%s was deleted at %v", holder.Name, holder.DeletionTimestamp)
		}
	}
	if outdated() != 0 || len(op.Status.Notes) != 1 || !strings.Contains(op.Status.Notes[0], s.nodes[1]) {
		t.Errorf("%d bricks are outdated, and the notes are %q", outdated(), op.Status.Notes)
	}
}

func TestWhichHostsAPoolCanSpare(t *testing.T) {
	up, down := v1alpha1.BrickStatus{State: v1alpha1.BrickUp}, v1alpha1.BrickStatus{State: v1alpha1.BrickDown}
	source := v1alpha1.BrickStatus{State: v1alpha1.BrickUp, PoolUsage: v1alpha1.PoolUsage{PendingHeals: 2}}
	for _, c := range []struct {
		kind    v1alpha1.PoolType
		bricks  []v1alpha1.BrickStatus
		hosts   []string
		refusal string
	}{
		{v1alpha1.PoolReplica3, []v1alpha1.BrickStatus{up, up, up}, []string{"a"}, ""},
		{v1alpha1.PoolReplica3, []v1alpha1.BrickStatus{up, up, up}, []string{"a", "b"}, "quorum"},
		{v1alpha1.PoolReplica3, []v1alpha1.BrickStatus{up, down, up}, []string{"a"}, "quorum"},
		{v1alpha1.PoolReplica3, []v1alpha1.BrickStatus{source, down, source}, []string{"b"}, ""},
		{v1alpha1.PoolReplica3, []v1alpha1.BrickStatus{source, up, source}, []string{"a"}, "needed to heal 2"},
		{v1alpha1.PoolReplica2, []v1alpha1.BrickStatus{up, up}, []string{"a"}, "quorum"},
		{v1alpha1.PoolReplica2, []v1alpha1.BrickStatus{up, up}, []string{"b"}, ""},
		{v1alpha1.PoolReplica1, []v1alpha1.BrickStatus{up}, []string{"a"}, "quorum"},
		{v1alpha1.PoolReplica1, []v1alpha1.BrickStatus{up}, []string{"elsewhere"}, ""},
	} {
		p := &v1alpha1.StoragePool{
			Spec:   v1alpha1.StoragePoolSpec{Type: c.kind, Bricks: []v1alpha1.Brick{{Node: "a"}, {Node: "b"}, {Node: "c"}}[:len(c.bricks)]},
			Status: v1alpha1.StoragePoolStatus{Bricks: c.bricks, Sets: []v1alpha1.SetStatus{{Quorum: true}}},
		}
		if err := pool.CanSpare(p, c.hosts...); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestFinishedOperationsGoWithTheirPool(t *testing.T) {
	s, other := newSite(t, oneCopy(1)), newSite(t, oneCopy(1))
	restart := v1alpha1.PoolWork{Restart: &v1alpha1.RestartPool{}}
	finished, others := s.ask(restart), other.ask(restart)
	s.finish(finished, "are up to date")
	other.finish(others, "are up to date")
	queued := s.ask(restart)

	s.must(server.Client.Delete(t.Context(), s.pool()))
	s.settle(pool.ReasonStopping)
	s.must(server.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(installed.Namespace), client.MatchingLabels{v1alpha1.PoolLabel: s.name}))
	s.pass()
	for op, stays := range map[*v1alpha1.PoolOperation]bool{finished: false, queued: true, others: true} {
		if s.get(op.Name, op) != stays {
			t.Errorf("operation %s should stay: %t", op.Name, stays)
		}
	}
}
