package osd

import (
	"fmt"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// reuseID has someone else remove osd.0, and Rook give its id to a new one.
func (w *world) reuseID() {
	delete(w.ceph.osds, 0)
	if deployment := w.deployment(0); deployment != nil {
		w.must(w.kube.Delete(w.Context(), deployment))
	}
	w.pull("sda")
	w.label(w.plug("sdx"), w.ceph.add(w.name, newUUID(50), "sdx"), v1alpha1.RoleData)
	w.plug("sdy")
	w.playRook()
}

func TestAReplayedRemovalLeavesTheSuccessorAlone(t *testing.T) {
	w := newWorld(t, 3)
	old := w.ceph.osds[0].UUID
	stories["replace"](w)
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
				w.reuseID()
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
