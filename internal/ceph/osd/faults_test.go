package osd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// A story is a whole removal, with the user's part in it. It calls begin when the operator comes into it.
type story func(w *world, begin func())

var stories = map[string]story{
	"replace": func(w *world, begin func()) {
		w.addDB(0)
		w.setInSpec([]any{map[string]any{"name": w.name, "devices": []any{map[string]any{"name": "sda"}}}}, "storage", "nodes")
		w.ask(spec{Action: replace, Zap: true})
		begin()
		w.swap(0, "sda", "sdb")
		w.until(0, ReasonReplaced)
	},
	"remove": func(w *world, begin func()) {
		w.ask(spec{Action: remove})
		begin()
		w.until(0, ReasonIDReserved)
		w.pull("sda")
		w.until(0, ReasonRemoved)
	},
	"stop": func(w *world, begin func()) {
		w.ceph.osds[0].PGs = 100
		w.ask(spec{Action: remove})
		begin()
		w.until(0, ReasonDraining)
		_, err := Stop(w.Context(), w.kube, w.removal(0))
		w.must(err)
		w.until(0, ReasonStopped)
	},
}

// tell runs a story under a fault, and gives the state that it ends in and the operator's number of writes.
func (s story) tell(t *testing.T, name string, fault func(*world)) (state []string, writes int) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		w := newWorld(t, 3)
		s(w, func() { fault(w) })
		writes, state = w.process.Writes(), w.state()
		for _, count := range []int{len(ranAs[nodetask.Wipe](w)), len(ranAs[nodetask.Prepare](w))} {
			state = append(state, fmt.Sprint("ran ", count))
		}
	})
	return state, writes
}

func TestARestartAfterEachWriteEndsTheSame(t *testing.T) {
	for name, story := range stories {
		want, writes := story.tell(t, name, func(*world) {})
		t.Logf("%s makes %d writes", name, writes)
		for n := 1; n <= writes && !t.Failed(); n++ {
			if got, _ := story.tell(t, fmt.Sprint(name, "/", n), func(w *world) { w.process.KillAfter(n) }); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, killed after write %d:\n got %q\nwant %q", name, n, got, want)
			}
		}
	}
}

// staleReads answers some reads of the objects that the operator writes with any version that it has read before.
func staleReads(c kubeclient.WithWatch, random *rand.Rand) kubeclient.WithWatch {
	history := map[string][]kubeclient.Object{}
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c kubeclient.WithWatch, key kubeclient.ObjectKey, obj kubeclient.Object, opts ...kubeclient.GetOption) error {
			name := fmt.Sprintf("%T %s", obj, key)
			if past := history[name]; len(past) > 0 && random.IntN(5) == 0 {
				reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(past[random.IntN(len(past))].DeepCopyObject()).Elem())
				return nil
			}
			err := c.Get(ctx, key, obj, opts...)
			switch obj.(type) {
			case *v1alpha1.OSDRemoval, *appsv1.Deployment:
				if err == nil {
					history[name] = append(history[name], obj.DeepCopyObject().(kubeclient.Object))
				}
			}
			return err
		},
	})
}

func TestStaleReadsEndTheSame(t *testing.T) {
	for name, story := range stories {
		want, _ := story.tell(t, name, func(*world) {})
		for seed := range uint64(4) {
			got, _ := story.tell(t, fmt.Sprint(name, "/", seed), func(w *world) {
				w.reconciler.Live = staleReads(w.process.Client(w.kube), rand.New(rand.NewPCG(seed, seed)))
			})
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s, seed %d:\n got %q\nwant %q", name, seed, got, want)
			}
		}
	}
}

func TestAReplayedRemovalLeavesTheSuccessorAlone(t *testing.T) {
	w := newWorld(t, 3)
	old := w.ceph.osds[0].UUID
	stories["replace"](w, func() {})
	w.forgetRemovals()
	before, told := w.state(), len(w.ceph.changes)
	w.ask(spec{Action: remove, OSDUUID: old, Force: true, Zap: true})
	w.says(w.until(0, ReasonIdentityMismatch), "is now another OSD")
	w.expect(before...)
	if len(w.ceph.changes) != told {
		t.Errorf("Ceph was told %v", w.ceph.changes[told:])
	}
}

// After each round in turn, someone else removes the OSD and Rook gives its id to a new one.
func TestAReusedIDIsNeverTouched(t *testing.T) {
	for _, want := range []spec{{Action: remove, Zap: true}, {Action: replace, Force: true}} {
		for rounds := range 7 {
			t.Run(fmt.Sprint(want.Action, rounds), func(t *testing.T) {
				w := newWorld(t, 3)
				w.useLVM()
				w.ask(want)
				for range rounds {
					w.round()
				}
				delete(w.ceph.osds, 0)
				if deployment := w.deployment(0); deployment != nil {
					w.must(w.kube.Delete(t.Context(), deployment))
				}
				w.pull("sda")
				w.label(w.plug("sdx"), w.ceph.add(w.name, newUUID(50), "sdx"), v1alpha1.RoleData)
				w.plug("sdy")
				w.playRook()
				told, version := len(w.ceph.changes), w.deployment(0).ResourceVersion
				for range 6 {
					w.round()
				}
				if len(w.ceph.changes) != told || w.deployment(0).ResourceVersion != version || len(w.disk("sdx").OSDs) != 1 {
					t.Errorf("the new osd.0 was touched: %v, %q", w.ceph.changes[told:], w.state())
				}
			})
		}
	}
}
