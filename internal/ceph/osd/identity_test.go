package osd

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func TestAnEarlierOSDsDeploymentLendsItsSuccessorNothing(t *testing.T) {
	w := newWorld(t, 3)
	claim, left := w.putOnClaim(), w.deployment(0)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: "left", Labels: left.Spec.Template.Labels}, Spec: left.Spec.Template.Spec}
	pod.Spec.NodeName, pod.Spec.PriorityClassName = w.name, ""
	w.must(w.kube.Create(t.Context(), pod))
	// Someone has purged it by hand, and an OSD on another host has got the id.
	delete(w.ceph.osds, 0)
	w.ceph.add("elsewhere", newUUID(50), "sda")

	w.ask(spec{Action: remove, Zap: true})
	w.until(0, ReasonRemoved)
	if record := w.removal(0).Status.OSD; record.Node != "elsewhere" || len(record.Claims) > 0 {
		t.Errorf("the OSD was taken to be on %s, with the claims %v", record.Node, record.Claims)
	}
	claim, err := get[corev1.PersistentVolumeClaim](t.Context(), w.kube, w.name, claim.Name)
	w.must(err)
	if claim == nil || claim.DeletionTimestamp != nil || w.deployment(0).ResourceVersion != left.ResourceVersion {
		t.Errorf("the earlier OSD was touched: %+v, %q", claim, w.state())
	}
}
