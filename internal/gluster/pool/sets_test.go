package pool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// sets is a site that also plays movers, a node's mount and the files on the bricks.
// It fails the test if the mount is ever given a graph that could hide a file.
type sets struct {
	*site
	// graph is the mount's, which lags a round behind its Secret unless it is stuck.
	graph      string
	stuck      bool
	worked     []spread.Work
	left       spread.Left
	census     map[int]spread.Census
	copies     map[int]*v1alpha1.FileCopy
	overwrites int
}

func newSets(t *testing.T, spec func(*world) v1alpha1.StoragePoolSpec) *sets {
	s := &sets{site: newSite(t, spec), census: map[int]spread.Census{}}
	s.operations.Exec, s.graph = s.exec, ""
	holder := s.holder(s.nodes[0], installed.Image)
	t.Cleanup(func() { _ = server.Client.Delete(context.Background(), holder, client.GracePeriodSeconds(0)) })
	s.follow()
	return s
}

func oneCopy(sets int) func(*world) v1alpha1.StoragePoolSpec {
	return func(w *world) v1alpha1.StoragePoolSpec {
		return v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: w.replica3().Bricks[:sets]}
	}
}

var setNames = regexp.MustCompile(`(?s)cluster/distribute\n.*?subvolumes (.*?)\n`)

func (s *sets) mounted() []string { return strings.Fields(setNames.FindStringSubmatch(s.graph)[1]) }

func (s *sets) exec(_ context.Context, pod *corev1.Pod, command ...string) (string, error) {
	var answer any
	switch command[1] {
	case pooltask.ReportFile:
		var request pooltask.Request
		s.must(json.Unmarshal([]byte(pod.Spec.Containers[0].Command[2]), &request))
		s.worked = append(s.worked, request.Move.Task.Work)
		answer = spread.Report{Left: s.left, Done: s.left.Count == 0 || request.Move.Task.Work != spread.Drain}
	case pooltask.Role:
		var request pooltask.Request
		s.must(json.Unmarshal([]byte(command[2]), &request))
		index := indexAt(pod.Status.PodIP + ":1")
		census := s.census[index]
		census.Next = spread.Shards
		answer = pooltask.Answer{Census: census, Copies: []*v1alpha1.FileCopy{s.copies[index]}}
		if request.Keep != nil {
			if err := s.process.Write(func() error { s.copies[1-index].SizeBytes, s.overwrites = 1, s.overwrites+1; return nil }); err != nil {
				return "", err
			}
		}
	default:
		var shown string
		for i, name := range s.mounted() {
			shown += fmt.Sprintf("subvolumes[%d] = protocol/client.%s\n", i, name)
		}
		if strings.Contains(s.graph, "decommissioned") {
			shown += "min_free_inodes = 6.000000\n"
		}
		return shown, nil
	}
	text, err := json.Marshal(answer)
	return string(text), err
}

func (s *sets) follow() {
	var secret corev1.Secret
	s.get("pool-P-client", &secret)
	var before []string
	if s.graph != "" {
		before = s.mounted()
	}
	if !s.stuck {
		s.graph = string(secret.Data[volfile.ClientKey])
	}
	for _, name := range s.mounted() {
		if before != nil && !slices.Contains(before, name) && !strings.Contains(s.graph, "decommissioned-bricks "+name) {
			s.Errorf("%s takes files as soon as it joins", name)
		}
		if before != nil && !slices.Contains(before, name) && len(s.worked) == 0 {
			s.Errorf("%s joins without quotas", name)
		}
	}
}

// play is the Job controller and the garbage collector.
func (s *sets) play(op *v1alpha1.PoolOperation) (running int) {
	var jobs batchv1.JobList
	s.must(server.Client.List(s.Context(), &jobs, client.MatchingLabels{v1alpha1.OperationLabel: op.Name}))
	for _, job := range jobs.Items {
		pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
		pod.Namespace, pod.Name = job.Namespace, job.Name
		if job.DeletionTimestamp != nil {
			job.Finalizers = nil
			s.must(client.IgnoreNotFound(server.Client.Delete(s.Context(), pod)))
			s.must(server.Client.Update(s.Context(), &job))
		} else if running++; server.Client.Create(s.Context(), pod) == nil {
			pod.Status.Phase = corev1.PodRunning
			s.must(server.Client.Status().Update(s.Context(), pod))
		}
	}
	for index := range s.pool().Spec.Bricks {
		if pod := new(corev1.Pod); !s.get(fmt.Sprintf("brick-P-%d", index), &appsv1.StatefulSet{}) && s.get(fmt.Sprintf("brick-P-%d-0", index), pod) {
			s.must(server.Client.Delete(s.Context(), pod))
		}
	}
	return running
}

// run goes on until the operation says a phrase, or, for none, is gone.
func (s *sets) run(op *v1alpha1.PoolOperation, phrase string) {
	s.Helper()
	var said reconcile.Outcome
	for range 120 {
		s.follow()
		s.play(op)
		var exists bool
		if said, exists = s.round(op, 0); phrase == "" && !exists || phrase != "" && strings.Contains(said.Message, phrase) {
			return
		}
	}
	s.Fatalf("at the step %s the operation says %+v, want %q in it", op.Status.Step, said, phrase)
}

func (s *sets) stop(op *v1alpha1.PoolOperation) {
	s.Helper()
	s.must(server.Client.Delete(s.Context(), op))
	s.run(op, "")
	s.settle(pool.ReasonHealthy)
	if status := s.pool().Status; len(status.SetStates) > 0 || status.Moving || status.Operation != "" {
		s.Errorf("the pool is left with %+v", status)
	}
}

func (s *sets) expand() *v1alpha1.PoolOperation {
	return s.ask(v1alpha1.PoolWork{Expand: &v1alpha1.ExpandPool{After: 1, Bricks: []v1alpha1.Brick{{Node: s.nodes[1], Path: "/new"}}, Rebalance: true}})
}

func (s *sets) removeSet(set int32) *v1alpha1.PoolOperation {
	return s.ask(v1alpha1.PoolWork{RemoveSet: &v1alpha1.RemoveSet{Set: set}})
}

func (s *sets) wantRemoved(sets ...int32) {
	s.Helper()
	if got := s.pool().Spec.RemovedSets; !slices.Equal(got, sets) {
		s.Errorf("the removed sets are %v, want %v", got, sets)
	}
}

func (s *sets) wantRefusedEdit(removed []int32, phrase string) {
	s.Helper()
	edited := s.pool()
	edited.Spec.RemovedSets = removed
	if err := server.Client.Update(s.Context(), edited); err == nil || !strings.Contains(err.Error(), phrase) {
		s.Errorf("editing removedSets to %v gave %v", removed, err)
	}
}

func TestGrowingAndShrinking(t *testing.T) {
	s := newSets(t, oneCopy(1))
	s.left = spread.Left{Count: 1, First: []spread.Stuck{{Path: "volumes/v/image.0", Why: "is open"}}}
	op := s.expand()
	s.run(op, "has 2 sets")
	if worked := slices.Compact(s.worked); !slices.Equal(worked, []spread.Work{spread.Quotas, spread.Rebalance}) || !strings.Contains(fmt.Sprint(op.Status.Notes), "image.0") {
		t.Errorf("the movers did %v, and the notes are %q", worked, op.Status.Notes)
	}
	s.stop(op)
	s.wantStamps(1)
	s.wantRefusedEdit([]int32{0}, "cannot be removed by an edit")

	op = s.removeSet(0)
	s.run(op, `"volumes/v/image.0" is open`)
	s.left = spread.Left{}
	s.run(op, "has left pool")
	s.stop(op)
	s.wantRemoved(0)
	if names, status := s.mounted(), s.pool().Status; !slices.Equal(names, []string{s.name + "-client-1"}) || status.CapacityBytes != 100<<30 || s.get("brick-P-0", &corev1.Service{}) {
		t.Errorf("the mount has %v, and the pool %+v", names, status)
	}
	s.wantClaim(s.nodes[0], "naa."+s.nodes[0], "")
	s.wantRefusedEdit(nil, "cannot return")
	s.run(s.removeSet(0), "has no set 0")
	s.run(s.removeSet(1), "nowhere to go")
}

func TestASetLeavesOnlyWhenItsBricksAreEmpty(t *testing.T) {
	s := newSets(t, oneCopy(2))
	s.census[1] = spread.Census{Files: 1, Bytes: 85 << 30}
	op := s.removeSet(1)
	s.run(op, "the other sets can take")

	t.Log("the mover says that it is done, and the brick does not")
	s.census[1] = spread.Census{Files: 1}
	s.run(op, "draining again")
	s.run(op, "Job")
	s.brick(0).down = true
	if s.run(op, "paused while brick 0"); s.play(op) > 0 {
		t.Error("files move while a brick is down")
	}
	s.brick(0).down, s.census[1] = false, spread.Census{Unlinked: 1}
	s.run(op, "deleted but still open")

	t.Log("a file lands just before the mount lets go")
	s.census[1], s.stuck = spread.Census{}, true
	s.run(op, "have not taken up")
	s.census[1], s.stuck = spread.Census{Files: 1}, false
	s.run(op, "draining again")
	s.stop(op)
	if s.wantRemoved(); len(s.mounted()) != 2 || strings.Contains(s.graph, "decommissioned") {
		t.Errorf("the set has not come back:\n%s", s.graph)
	}
}

func TestACancelledExpansionWithdrawsASetThatAMountNeverGot(t *testing.T) {
	s := newSets(t, oneCopy(1))
	s.stuck = true
	op := s.expand()
	s.run(op, "have not taken up")
	if got := s.pool().SetState(1); got != v1alpha1.SetClosed {
		t.Errorf("the new set is %s before every mount has it", got)
	}
	s.must(server.Client.Delete(t.Context(), op))
	s.run(op, "")
	s.play(op)
	s.settle(pool.ReasonHealthy)
	s.wantRemoved(1)
}

func TestAResolutionOverwritesOnlyWhatWasShown(t *testing.T) {
	s := newSets(t, func(w *world) v1alpha1.StoragePoolSpec {
		return v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2, Bricks: w.replica3().Bricks[:2]}
	})
	written := metav1.NewMicroTime(time.Unix(1e9, 1000))
	shown := []v1alpha1.FileCopy{{Brick: 0, GFID: "g", SizeBytes: 9, Modified: written}, {Brick: 1, GFID: "g", SizeBytes: 5, Modified: written}}
	s.copies = map[int]*v1alpha1.FileCopy{0: new(shown[0]), 1: new(shown[1])}
	work := v1alpha1.PoolWork{ResolveSplitBrain: &v1alpha1.ResolveSplitBrain{Files: []v1alpha1.SplitFile{{Path: "/f", Copies: shown}}}}

	t.Log("an overwrite that was cut short is made again")
	op := s.ask(work)
	for s.overwrites == 0 {
		s.round(op, 1)
	}
	if s.run(op, "out of split brain"); s.overwrites != 2 {
		t.Errorf("the file was overwritten %d times", s.overwrites)
	}
	s.stop(op)

	op = s.ask(work)
	if s.run(op, "left as they were"); s.overwrites != 2 || !strings.Contains(op.Status.Notes[0], "has changed") {
		t.Errorf("a file that has changed was overwritten, with the notes %q", op.Status.Notes)
	}
}
