package osd

import (
	"slices"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// A group that is below its limit, and free to act, would take a spare disk of the host.
func TestADriveGroupGetsNoRoomUnderItsLimitDuringAReplacement(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: replace})
	w.until(0, ReasonSwapDisk)
	w.swap(0, "sda", "sdb")
	w.untilTrue(0, "the end, one write at a time", func() bool {
		node := w.storageNode()
		counted := slices.ContainsFunc(node.Spec.Claims, func(c v1alpha1.Claim) bool { return c.Kind == v1alpha1.ClaimDriveGroup })
		if !counted && len(node.Spec.AwaitingDisk) == 0 {
			t.Fatalf("at %s the group has no disk, and nothing holds it back", w.removal(0).Status.Step)
		}
		w.process.KillAfter(1)
		return counted
	})
	w.process.KillAfter(0)
	w.until(0, ReasonReplaced)
	w.expect(replaced...)
}
