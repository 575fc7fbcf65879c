package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/faults"
)

// stage has both controllers under the fault harness, with everything around them moving by itself.
type stage struct {
	*sets
	faults *faults.Run
	// op is the last that was asked for.
	op *v1alpha1.PoolOperation
}

// installRights comes before the first run, which would delete them at its end.
func installRights(t *testing.T) {
	if _, err := operator(); err != nil {
		t.Fatal(err)
	}
}

func newStage(r *faults.Run) *stage {
	s := &stage{sets: &sets{site: siteOn(newWorld(r.T)), census: map[int]spread.Census{}}, faults: r, op: &v1alpha1.PoolOperation{}}
	rights, err := operator()
	s.must(err)
	r.Start(faults.Cast{
		Client: rights, Process: &s.process, Register: s.register,
		Move: s.move, Release: func() { clear(s.blames) }, Always: s.keepsPromises, Outcome: s.outcome,
		MayChange: map[string][]string{
			"Pod":         {"metadata.annotations.stowage.dev/", faults.Deletion},
			"StorageNode": {"spec.claims"},
			"StoragePool": {"spec.bricks", "spec.type", "spec.removedSets"},
		},
		Restored: []string{"PoolOperation", "Secret", "StorageNode"},
	})
	return s
}

// servingStage has a healthy pool.
func servingStage(r *faults.Run, spec func(*world) v1alpha1.StoragePoolSpec) *stage {
	s := newStage(r)
	r.Calmly(func() {
		s.create(spec(s.world))
		s.untilPoolIs(pool.ReasonHealthy)
	})
	s.reconciler.Bricks = s.site
	return s
}

func (s *stage) register(mgr manager.Manager, live client.Client) error {
	pools, operations := *s.reconciler, *s.operations
	pools.Live, pools.Others, pools.Now, pools.Bricks = live, rook.DiskUsers{Live: live}, s.faults.Now, s
	operations.Live, operations.Others, operations.Now, operations.Exec = live, pools.Others, pools.Now, s.exec
	return errors.Join(pools.Register(mgr), operations.Register(mgr))
}

// Report and Order reach the bricks of a new pool at first, and later those that follow their Secrets.
func (s *stage) Report(ctx context.Context, address string) (brick.Report, error) {
	return s.reconciler.Bricks.Report(ctx, address)
}

func (s *stage) Order(ctx context.Context, address string, order brick.Order, key, nonce string) error {
	return s.reconciler.Bricks.Order(ctx, address, order, key, nonce)
}

// state is like get, and asks no server.
func (s *stage) state(namespace, name string, into client.Object) bool {
	return s.faults.State().Get(s.Context(), client.ObjectKey{Namespace: namespace, Name: strings.ReplaceAll(name, "P", s.name)}, into) == nil
}

func (s *stage) move() {
	if !s.state("", "P", &v1alpha1.StoragePool{}) {
		return
	}
	s.runPods()
	s.heal()
	s.play(s.op)
	if s.graph != "" {
		s.follow()
	}
}

func (s *stage) untilPoolIs(reason string) {
	s.Helper()
	s.faults.Until("a pool that is "+reason, func() bool {
		var p v1alpha1.StoragePool
		s.state("", "P", &p)
		said, current := reconcile.Read(p.Status.Conditions, p.Generation)
		return current && said.Reason == reason
	})
}

func (s *stage) await(op *v1alpha1.PoolOperation, phrase string) {
	s.Helper()
	s.op = op
	s.faults.Until(phrase, func() bool {
		s.state("", op.Name, op)
		said, _ := reconcile.Read(op.Status.Conditions, op.Generation)
		return strings.Contains(said.Message, phrase)
	})
}

func (s *stage) withdraw(object client.Object) {
	s.Helper()
	s.must(server.Client.Delete(s.Context(), object))
	s.faults.Until("the end of "+object.GetName(), func() bool { return !s.state("", object.GetName(), object) })
}

func (s *stage) keepsPromises(write faults.Write) error {
	var p v1alpha1.StoragePool
	if !s.state("", "P", &p) || len(p.Status.Bricks) != len(p.Spec.Bricks) {
		return nil
	}
	var budget policyv1.PodDisruptionBudget
	if write.Kind == "PodDisruptionBudget" && write.After(&budget) && len(s.blames) > 0 && budget.Spec.MinAvailable.IntValue() < p.Spec.SetSize() {
		return fmt.Errorf("a brick may be evicted, with the heals %v pending", s.blames)
	}
	var volumes corev1.PersistentVolumeList
	s.must(s.faults.State().List(s.Context(), &volumes))
	if slices.Contains(write.Changed, faults.Deletion) && len(volumes.Items) > 0 {
		return errors.New("a pool with a volume is being dismantled")
	}
	var broken error
	for _, m := range pool.Members(&p) {
		broken = errors.Join(broken, s.checkMember(write, &p, m))
	}
	return broken
}

func (s *stage) checkMember(write faults.Write, p *v1alpha1.StoragePool, m pool.Member) error {
	var set appsv1.StatefulSet
	stopped := write.Name == m.PodName() && slices.Contains(write.Changed, faults.Deletion) ||
		write.Name == m.Name && slices.Contains(write.Changed, "spec.replicas") && write.After(&set) && *set.Spec.Replicas == 0
	for pair := range s.blames {
		if stopped && pair[0] == m.Index {
			return fmt.Errorf("%s is stopped while it heals brick %d", m, pair[1])
		}
	}
	var node v1alpha1.StorageNode
	s.state("", m.Spec.Node, &node)
	held, _ := node.Claim(m.Status.DiskID)
	switch {
	case s.brick(m.Index).stamps > 1+int(m.Status.Generation):
		return fmt.Errorf("%s was stamped again", m)
	case write.Created("Secret") && write.Name == p.ClientSecretName() && !m.Status.Stamped:
		return fmt.Errorf("clients can mount before the stamp of %s is on record", m)
	case m.Status.DiskID != "" && held.Name != p.Name && s.state(installed.Namespace, m.PodName(), &corev1.Pod{}):
		return fmt.Errorf("%s runs on a disk whose claim is %+v", m, held)
	}
	return nil
}

func (s *stage) outcome() []string {
	var lines []string
	say := func(words ...any) {
		lines = append(lines, strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(words...)), s.name, "P"))
	}
	if p := new(v1alpha1.StoragePool); s.state("", "P", p) {
		said, _ := reconcile.Read(p.Status.Conditions, p.Generation)
		say(said.Reason, p.Spec.Type, p.Spec.RemovedSets, p.Status.SetStates, p.Status.Moving, p.Status.Operation, p.Status.NextLayout)
		for _, m := range pool.Members(p) {
			say(m, m.Status.State, m.Status.Generation, m.Status.DiskID, "stamps", s.brick(m.Index).stamps, "quotas", s.quotas[m.Index])
		}
	}
	if s.state("", s.op.Name, s.op) {
		say(s.op.Status.Step, s.op.Finalizers)
	}
	for _, name := range s.nodes {
		for _, c := range s.storageNode(name).Spec.Claims {
			say("claim", c.DiskID, c.Kind)
		}
	}
	s.describeObjects(say)
	return lines
}

func (s *stage) describeObjects(say func(...any)) {
	var sets appsv1.StatefulSetList
	for _, list := range []client.ObjectList{&sets, &corev1.ServiceList{}, &corev1.SecretList{}, &policyv1.PodDisruptionBudgetList{}, &storagev1.StorageClassList{}} {
		s.must(s.faults.State().List(s.Context(), list))
		say(fmt.Sprintf("%T", list), meta.LenList(list))
	}
	for _, set := range sets.Items {
		pod := set.Spec.Template.Spec
		say(set.Name, *set.Spec.Replicas, pod.Containers[0].Image, len(pod.Tolerations), pod.Containers[0].Resources.Limits.Memory())
	}
	files := s.secret("pool-P-client")
	say(string(files[volfile.ExternalKey]))
	for line := range strings.Lines(string(files[volfile.ClientKey])) {
		if strings.Contains(line, "ping-timeout") || strings.Contains(line, "subvolumes") {
			say(line)
		}
	}
}
