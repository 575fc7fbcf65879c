package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// site is a world with operations. Its bricks follow their Secrets, and fail the test if an order would harm data.
type site struct {
	*world
	operations *operation.Reconciler
	made       int

	// generations is that of each brick's storage.
	generations map[int]int32
	// blames has, for a pair of bricks, the number of rounds until the first has healed the second.
	blames map[[2]int]int
	quotas map[int]bool
	// lastWrites is what each brick's storage shows of the files that are being written.
	lastWrites map[int]brick.LastWrites
	// translators is what each mount has in its graph.
	translators string
	// upSeconds is what every brick that is up reports, and used a path that is not blank.
	upSeconds int64
	used      string
}

func newSite(t *testing.T, spec func(*world) v1alpha1.StoragePoolSpec) *site {
	t.Helper()
	w := newWorld(t)
	w.create(spec(w))
	w.settle("Healthy")
	s := siteOn(w)
	w.reconciler.Bricks = s
	return s
}

func siteOn(w *world) *site {
	s := &site{world: w, generations: map[int]int32{}, blames: map[[2]int]int{}, quotas: map[int]bool{}, upSeconds: 60}
	s.operations = &operation.Reconciler{Events: w.reconciler.Events, Cluster: operation.Cluster{
		Live: w.reconciler.Live, Settings: installed, Others: w.reconciler.Others, Bricks: s, Visitor: s, Now: w.reconciler.Now,
		Exec: func(context.Context, *corev1.Pod, ...string) (string, error) { return s.translators, nil },
	}}
	return s
}

func (s *site) config(index int) (config brick.Config) {
	var secret corev1.Secret
	s.get(fmt.Sprintf("brick-P-%d", index), &secret)
	s.must(json.Unmarshal(secret.Data["brick.json"], &config))
	return config
}

func (s *site) Report(_ context.Context, address string) (brick.Report, error) {
	index := indexAt(address)
	b, stamp := s.brick(index), s.config(index).Stamp
	report := brick.Report{
		VolumeID: stamp.VolumeID, Index: index, State: v1alpha1.BrickBlank,
		Protocol: brick.Protocol, Generation: stamp.Generation, Revision: stamp.Revision,
	}
	switch {
	case b.down && s.generations[index] == stamp.Generation:
		return report, errors.New("no route")
	case b.stamped && s.generations[index] == stamp.Generation:
		report.State, report.Stamped, report.PoolUsage, report.QuietSeconds = v1alpha1.BrickUp, true, b.usage, 60
		report.UpSeconds = s.upSeconds
		if !b.started.IsZero() {
			report.UpSeconds, report.QuietSeconds = s.secondsUp(b), s.secondsUp(b)
		}
		for pair := range s.blames {
			if pair[0] == index {
				report.PendingHeals, report.QuietSeconds = 1, 0
			}
		}
	}
	return report, nil
}

func (s *site) Order(_ context.Context, address string, order brick.Order, _, _ string) error {
	index := indexAt(address)
	verb, about := order.Split()
	if verb == brick.OrderVouch {
		if slices.ContainsFunc(about, func(other int) bool { return s.blames[[2]int{index, other}] > 0 }) {
			return errors.New("another lacks writes")
		}
		return nil
	}
	return s.process.Write(func() error {
		switch verb {
		case brick.OrderMark:
			if s.serves(about[0]) {
				s.Errorf("brick %d was marked while it served", about[0])
			}
			s.blames[[2]int{index, about[0]}] = 2
		case brick.OrderStamp:
			s.stamp(index)
		case brick.OrderQuotas:
			s.quotas[index] = true
		}
		return nil
	})
}

// Run stands in for the Jobs that look at storage.
func (s *site) Run(_ context.Context, _ string, tasks []visit.Task) (outputs []string, waiting string, err error) {
	for _, task := range tasks {
		text, err := json.Marshal(s.visit(task))
		s.must(err)
		outputs = append(outputs, string(text))
	}
	return outputs, "", nil
}

func (s *site) visit(task visit.Task) (answer any) {
	index := slices.Index(s.pool().Spec.Bricks, task.Brick)
	switch request := task.Request.(type) {
	case brick.ReadLastWrites:
		writes := s.lastWrites[index]
		for pair := range s.blames {
			writes.Blames = writes.Blames || pair[0] == index
		}
		writes.Stamped = index >= 0
		return writes
	case brick.BlameLastWrites:
		s.blames[[2]int{index, request.Behind}] = 1000
		return "done"
	}
	if index >= 0 {
		return brick.Finding{Stamp: new(s.config(index).Stamp)}
	}
	return brick.Finding{Blank: s.used == "" || task.Brick.Path != s.used}
}

func (s *site) End(context.Context, string, int) (bool, error) { return true, nil }

func (s *site) stamp(index int) {
	config := s.config(index)
	for peer := range config.Peers {
		if status := s.pool().Status.Bricks[peer]; !status.Stopped && s.blames[[2]int{peer, index}] == 0 {
			s.Errorf("brick %d was stamped before brick %d had its mark", index, peer)
		}
	}
	b := s.brick(index)
	b.stamped, b.down, s.generations[index] = true, false, config.Stamp.Generation
	b.stamps++
}

func (s *site) serves(index int) bool {
	report, err := s.Report(s.Context(), fmt.Sprintf("127.0.0.%d:1", 10+index))
	return err == nil && report.Stamped && s.get(fmt.Sprintf("brick-P-%d-0", index), &corev1.Pod{})
}

func (s *site) ask(work v1alpha1.PoolWork) *v1alpha1.PoolOperation {
	s.Helper()
	s.made++
	op := &v1alpha1.PoolOperation{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", s.name, s.made)},
		Spec:       v1alpha1.PoolOperationSpec{Pool: s.name, VolumeID: s.pool().Status.VolumeID, Work: work},
	}
	s.must(server.Client.Create(s.Context(), op))
	return op
}

// round runs both controllers, each killed after so many writes, and lets the bricks heal a little.
func (s *site) round(op *v1alpha1.PoolOperation, writes int) (said reconcile.Outcome, exists bool) {
	s.Helper()
	s.process.KillAfter(writes)
	if _, err := s.operations.Reconcile(s.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(op)}); !s.process.Dead() {
		s.must(err)
	}
	s.process.KillAfter(writes)
	s.pass()
	s.heal()
	var now v1alpha1.PoolOperation
	if exists = s.get(op.Name, &now); exists {
		*op = now
	}
	said, _ = reconcile.Read(op.Status.Conditions, op.Generation)
	return said, exists
}

func (s *site) heal() {
	for pair := range s.blames {
		if s.serves(pair[0]) && s.serves(pair[1]) {
			if s.blames[pair]--; s.blames[pair] == 0 {
				delete(s.blames, pair)
			}
		}
	}
}

// until runs rounds until the operation's message has a phrase.
func (s *site) until(op *v1alpha1.PoolOperation, phrase string) {
	s.Helper()
	for round := 0; ; round++ {
		said, _ := s.round(op, 0)
		if strings.Contains(said.Message, phrase) {
			return
		} else if round == 80 {
			s.Fatalf("at the step %s the operation says %+v, want %q in it", op.Status.Step, said, phrase)
		}
	}
}

// finish runs an operation to its end, and checks that it lets go of the pool.
func (s *site) finish(op *v1alpha1.PoolOperation, phrase string) {
	s.Helper()
	s.until(op, phrase)
	s.round(op, 0)
	if status := s.pool().Status; !op.Finished() || len(op.Finalizers) > 0 || status.Operation != "" || status.NextLayout != nil {
		s.Errorf("the operation is at %s with the finalizers %v, and the pool has %+v", op.Status.Step, op.Finalizers, status)
	}
}

func (s *site) cancel(op *v1alpha1.PoolOperation) {
	s.Helper()
	s.must(server.Client.Delete(s.Context(), op))
	if _, exists := s.round(op, 0); exists {
		s.Fatalf("the deleted operation stays: %+v", op.Status)
	}
}
