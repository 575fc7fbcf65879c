//go:build e2e && linux

package spread_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestSymbolicLinksStayReadableUntilADrainsLastWalk(t *testing.T) {
	t.Parallel()
	const links = 12
	w := newWorld(t, v1alpha1.PoolReplica1, 1)
	_, dir := w.create("v", volume.Directory, 50*mib)
	for _, sub := range []string{"/listed", "/unlisted"} {
		must(t, os.Mkdir(dir+sub, 0o755))
		for i := range links {
			must(t, os.Symlink("/nowhere", fmt.Sprint(dir, sub, "/", i)))
		}
	}
	read := func(when string, subs ...string) {
		t.Helper()
		var err error
		for _, sub := range subs {
			for i := range links {
				_, failed := os.Readlink(fmt.Sprint(dir, sub, "/", i))
				err = errors.Join(err, failed)
			}
		}
		if err != nil {
			t.Errorf("%s: %v", when, err)
		}
	}
	w.expand()
	read("after an expansion", "/listed", "/unlisted")
	w.finish(w.mover(spread.Rebalance, 0))
	read("after a rebalance", "/listed", "/unlisted")

	image := w.on(0, dir, "image")
	w.put(0, v1alpha1.SetClosed)
	read("before a drain", "/listed", "/unlisted")
	mover := w.mover(spread.Drain, 0)
	mover.Pass(t.Context())
	mover.Pass(t.Context())
	read("while a drain waits", "/listed", "/unlisted")

	must(t, image.Close())
	w.finish(mover)
	_, err := os.ReadDir(dir + "/listed")
	must(t, err)
	read("after a listing", "/listed")
	w.remove(0)
	read("after the set has left", "/listed", "/unlisted")
}
