package pool_test

import (
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

// onPaths makes a pool with a directory on each of the first nodes.
func onPaths(spec v1alpha1.StoragePoolSpec, bricks int) func(*world) v1alpha1.StoragePoolSpec {
	return func(w *world) v1alpha1.StoragePoolSpec {
		for _, node := range w.nodes[:bricks] {
			spec.Bricks = append(spec.Bricks, v1alpha1.Brick{Node: node, Path: "/srv"})
		}
		return spec
	}
}

func (s *site) moveFirstBrick() *v1alpha1.PoolOperation {
	return s.ask(replace(0, v1alpha1.Brick{Node: s.nodes[0], Path: "/new"}, false))
}

func (s *site) wantUntouched(bricks int) {
	s.Helper()
	if p := s.pool(); len(p.Spec.Bricks) != bricks || p.Spec.Bricks[0].Path != "/srv" || p.Status.Bricks[0].Stopped {
		s.Fatalf("the pool has %+v with %+v", p.Spec.Bricks, p.Status.Bricks)
	}
}

func TestTheOldBrickIsNotStoppedOnAnOldCheck(t *testing.T) {
	s := newSite(t, onPaths(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2))
	op := s.moveFirstBrick()
	for round := 0; op.Status.Step != "Stopping" && round < 20; round++ {
		s.round(op, 1)
	}
	s.blames[[2]int{0, 1}] = 1000
	s.until(op, "has the good copy")
	s.wantUntouched(2)
}

func TestTheOldBrickIsNotStoppedBeforeClientsHaveTheOtherBack(t *testing.T) {
	s := newSite(t, onPaths(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2))
	op := s.moveFirstBrick()
	for round := 0; op.Status.Step != "Stopping" && round < 20; round++ {
		s.round(op, 1)
	}
	s.brick(1).started = s.now
	s.until(op, "yet to reconnect")
	s.wantUntouched(2)
	s.now = s.now.Add(brick.ReconnectTime)
	s.until(op, "stopping brick 0")
}

func TestTheOldBrickStartsAgainForWritesThatItTookWhileItStopped(t *testing.T) {
	for name, c := range map[string]struct {
		spec   v1alpha1.StoragePoolSpec
		bricks int
		miss   func(*site)
	}{
		"Replica2":                               {v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2, func(s *site) { s.blames[[2]int{0, 1}] = 1000 }},
		"Replica2, before the client has blamed": {v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2, func(s *site) { s.changedAt(2, 1) }},
		"Replica2, with too many files": {v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2, func(s *site) {
			s.lastWrites = map[int]brick.LastWrites{0: {More: true}}
		}},
		"Arbiter": {v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolArbiter}, 3, func(s *site) { s.blames[[2]int{2, 1}] = 1000 }},
		"Disperse": {v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolDisperse, Disperse: &v1alpha1.Disperse{Data: 2, Redundancy: 1}}, 3, func(s *site) {
			s.now, s.upSeconds = s.now.Add(10*time.Second), 5
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, onPaths(c.spec, c.bricks))
			op := s.moveFirstBrick()
			s.until(op, "stopping brick 0")
			c.miss(s)
			s.brick(0).down = true
			s.until(op, "starting brick 0 again")
			s.until(op, "may have writes that the others lack")
			s.wantUntouched(c.bricks)
			s.brick(0).down = false
			clear(s.blames)
			clear(s.lastWrites)
			s.finish(op, "has been refilled")
		})
	}
}

// changedAt has a file being written, of which the two bricks have these last changes.
func (s *site) changedAt(first, second int64) {
	s.lastWrites = map[int]brick.LastWrites{0: {Changed: map[string]int64{"file": first}}, 1: {Changed: map[string]int64{"file": second}}}
}

func TestAWriteUnderWayHoldsUpTheStopOnlyIfTheOtherBrickLacksIt(t *testing.T) {
	s := newSite(t, onPaths(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2))
	s.changedAt(2, 1)
	op := s.moveFirstBrick()
	s.until(op, "has the good copy")
	s.wantUntouched(2)
	clear(s.blames)
	s.changedAt(2, 2)
	s.finish(op, "has been refilled")
}

func TestStorageThatIsNotBlankIsRefusedBeforeThePoolChanges(t *testing.T) {
	s := newSite(t, onPaths(v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2}, 2))
	s.used = "/new"
	raise := s.ask(v1alpha1.PoolWork{RaiseReplicas: &v1alpha1.RaiseReplicas{Bricks: []v1alpha1.Brick{{Node: s.nodes[2], Path: "/new"}}}})
	for _, op := range []*v1alpha1.PoolOperation{s.moveFirstBrick(), raise} {
		s.until(op, "/new is not blank")
		s.wantUntouched(2)
		s.cancel(op)
		s.settle(pool.ReasonHealthy)
	}
}
