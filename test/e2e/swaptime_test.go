//go:build e2e && bench

package e2e

import (
	"fmt"
	"testing"
	"time"
)

const swapTarget = 15 * time.Second

// TestBenchDrainedToPull times from Ceph's first word that the OSD is safe to destroy, asked apart from Stowage.
func TestBenchDrainedToPull(t *testing.T) {
	u := fresh(t, withOSDs)
	u.discardLab()
	id := u.addOSD("n1")
	u.write(pool)()
	u.stowage("osd", "replace", fmt.Sprint(id), "--yes")
	var drained time.Time
	u.eventually("the drain", func() error {
		drained = time.Now()
		_, err := u.rig.Ceph(u.Context(), "osd", "safe-to-destroy", fmt.Sprint(id))
		return err
	})
	u.must(u.rig.AwaitRemoval(u.Context(), id, "pull /dev/"))
	took := time.Since(drained)
	t.Logf("from drained to \"pull the disk\": %.1f s (target: under %s)", took.Seconds(), swapTarget)
	if took >= swapTarget {
		t.Fail()
	}
}
