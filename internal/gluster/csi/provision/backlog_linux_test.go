package provision

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheBacklogHasOnlyWhatWaitsForTheProvisioner(t *testing.T) {
	w := newWorld(t)
	// Other tests leave objects behind.
	start, err := CountBacklog(t.Context(), server.Client)
	w.must(err)
	expect := func(when string, want Backlog) {
		t.Helper()
		now, err := CountBacklog(t.Context(), server.Client)
		w.must(err)
		if got := (Backlog{now.Create - start.Create, now.Resize - start.Resize, now.Reclaim - start.Reclaim}); got != want {
			t.Errorf("%s: %+v, want %+v", when, got, want)
		}
	}

	claim, pv := w.bound("settled")
	expect("with a bound claim", Backlog{})
	claim.Spec.Resources.Requests = storage(2 << 20)
	w.must(server.Client.Update(t.Context(), claim))
	expect("with a larger request", Backlog{Resize: 1})
	pv.Spec.Capacity = storage(2 << 20)
	w.must(server.Client.Update(t.Context(), pv))
	expect("with only the node left to follow", Backlog{})

	w.remove(claim)
	w.setPhase(pv, corev1.VolumeReleased)
	expect("with a released volume", Backlog{Reclaim: 1})
	w.pass(w.provisioner.reclaim, pv)
	w.remove(pv)
	waiting := w.claim("waiting")
	expect("with a new claim", Backlog{Create: 1})
	w.remove(waiting)
}
