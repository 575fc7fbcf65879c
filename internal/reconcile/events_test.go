package reconcile

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestOnlyAChangeBesideTheSpecIsSwallowed(t *testing.T) {
	old := metav1.ObjectMeta{UID: "a", ResourceVersion: "1", Generation: 1}
	for name, c := range map[string]struct {
		now    metav1.ObjectMeta
		passes bool
	}{
		"a resync":     {old, true},
		"a successor":  {metav1.ObjectMeta{UID: "b", ResourceVersion: "2", Generation: 1}, true},
		"a new spec":   {metav1.ObjectMeta{UID: "a", ResourceVersion: "2", Generation: 2}, true},
		"a new status": {metav1.ObjectMeta{UID: "a", ResourceVersion: "2", Generation: 1}, false},
	} {
		update := event.UpdateEvent{ObjectOld: &corev1.Pod{ObjectMeta: old}, ObjectNew: &corev1.Pod{ObjectMeta: c.now}}
		if got := SpecChanged.Update(update); got != c.passes {
			t.Errorf("%s passes: %t", name, got)
		}
	}
}
