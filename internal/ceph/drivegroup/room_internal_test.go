package drivegroup

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

func TestAPatchThatWouldNotBeStoredIsWithdrawn(t *testing.T) {
	// A line break takes two bytes once stored.
	for patch, reason := range map[string]string{strings.Repeat("x", 1<<20): v1alpha1.DriveGroupAwaitingPatch, strings.Repeat("\n", 1<<20): v1alpha1.DriveGroupTooLarge} {
		group := &v1alpha1.DriveGroup{Status: v1alpha1.DriveGroupStatus{Patch: patch}}
		outcome := fitPatch(group, reconcile.Waiting(v1alpha1.DriveGroupAwaitingPatch, "apply it"))
		if outcome.Reason != reason || (group.Status.Patch == "") != (reason == v1alpha1.DriveGroupTooLarge) {
			t.Errorf("%+v with a patch of %d bytes, want %s", outcome, len(group.Status.Patch), reason)
		}
	}
}
