package pool_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
)

// reach runs an operation until a set is in a state.
func (s *sets) reach(op *v1alpha1.PoolOperation, set int, state v1alpha1.SetState) {
	s.Helper()
	for range 60 {
		s.follow()
		s.play(op)
		if s.round(op, 0); s.pool().SetState(set) == state {
			return
		}
	}
	s.Fatalf("at the step %s set %d is %s, want %s", op.Status.Step, set, s.pool().SetState(set), state)
}

// vanish deletes an operation as one does who removes its finalizer.
func (s *sets) vanish(op *v1alpha1.PoolOperation) {
	s.Helper()
	op.Finalizers = nil
	s.must(server.Client.Update(s.Context(), op))
	s.must(server.Client.Delete(s.Context(), op))
}

func TestACancellationWaitsForEveryMountOnAReadyNode(t *testing.T) {
	s := newSets(t, oneCopy(2))
	op := s.removeSet(1)
	s.reach(op, 1, v1alpha1.SetStandby)
	s.follow()
	s.stuck = true
	s.must(server.Client.Delete(t.Context(), op))
	s.now = s.now.Add(time.Hour)
	for _, node := range []struct {
		ready corev1.ConditionStatus
		since time.Duration
		want  v1alpha1.SetState
	}{
		{corev1.ConditionTrue, time.Hour, v1alpha1.SetClosed},
		{corev1.ConditionUnknown, time.Second, v1alpha1.SetClosed},
		{corev1.ConditionUnknown, time.Hour, v1alpha1.SetOpen},
	} {
		var live corev1.Node
		s.must(server.Client.Get(t.Context(), client.ObjectKey{Name: s.nodes[0]}, &live))
		live.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: node.ready, LastTransitionTime: metav1.NewTime(s.now.Add(-node.since))}}
		s.must(server.Client.Status().Update(t.Context(), &live))
		if s.round(op, 0); s.pool().SetState(1) != node.want {
			t.Fatalf("with a mount behind on a node that is %+v, the set is %s", node, s.pool().SetState(1))
		}
	}
}

func TestASetThatAVanishedExpansionLeftIsRemovedWithoutJoining(t *testing.T) {
	for _, state := range []v1alpha1.SetState{v1alpha1.SetNew, v1alpha1.SetStandby} {
		t.Run(string(state), func(t *testing.T) {
			s := newSets(t, oneCopy(1))
			op := s.expand()
			s.reach(op, 1, state)
			s.vanish(op)
			s.brick(1).down = state == v1alpha1.SetNew
			s.run(s.ask(v1alpha1.PoolWork{Rebalance: &v1alpha1.RebalancePool{}}), "first run `stowage pool remove-set "+s.name+" 1`")

			op = s.removeSet(1)
			s.run(op, "has left pool")
			s.stop(op)
			if s.wantRemoved(1); len(s.worked) > 0 {
				t.Errorf("movers did %v", s.worked)
			}
		})
	}
}

func TestASetThatAVanishedRemovalLeftIsDrainedOfALateFile(t *testing.T) {
	s := newSets(t, oneCopy(2))
	op := s.removeSet(1)
	s.reach(op, 1, v1alpha1.SetStandby)
	s.vanish(op)
	s.census[1] = spread.Census{Files: 1}
	op = s.removeSet(1)
	s.reach(op, 1, v1alpha1.SetClosed)
	s.census[1] = spread.Census{}
	s.run(op, "has left pool")
}
