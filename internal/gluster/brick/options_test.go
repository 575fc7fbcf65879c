//go:build e2e && linux

package brick_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// extremes gives each option the least or the greatest value that Stowage accepts.
func extremes(greatest bool) map[string]string {
	candidates := []string{"off", "ERROR"}
	for n := range 1 << 16 {
		candidates = append(candidates, strconv.Itoa(n))
	}
	candidates = append(candidates, "INFO", "on")
	options := map[string]string{}
	for _, name := range volfile.OptionNames() {
		for _, value := range candidates {
			if volfile.CheckOptions(map[string]string{name: value}) == nil {
				if options[name] = value; !greatest {
					break
				}
			}
		}
	}
	// These two would make the test depend on the machine's speed and free room.
	delete(options, "network.ping-timeout")
	delete(options, "storage.reserve")
	return options
}

// A process that is given a value outside Gluster's own range does not start.
func TestGlusterAcceptsEveryOptionThatWeDo(t *testing.T) {
	for _, greatest := range []bool{false, true} {
		options := extremes(greatest)
		for _, kind := range []v1alpha1.PoolType{v1alpha1.PoolReplica3, v1alpha1.PoolDisperse} {
			s := spec(kind, 3)
			s.Options = options
			t.Run(string(kind), func(t *testing.T) {
				pool, files := glustertest.NewPool(t, s), ledger{}
				pool.Bricks[2].Stop()
				files.write(t, pool.Mount(t), 3)
				pool.Bricks[2].Start()
				pool.Bricks[2].Await(v1alpha1.BrickUp)
				// The next sweep may be an hour away.
				glustertest.Eventually(t, "ordered sweeps to heal", func() bool {
					must(t, pool.Bricks[0].Order(brick.OrderHeal))
					time.Sleep(2 * time.Second)
					return pool.Bricks[0].Report().PendingHeals == 0
				})
				must(t, pool.Bricks[1].Order(brick.OrderHeal))
				pool.AwaitHealed(t)
				files.check(t, pool.Mount(t))
			})
		}
	}
}

func TestAnOptionReachesARunningBrick(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewPool(t, spec(v1alpha1.PoolReplica1, 1))
	file := filepath.Join(pool.Mount(t), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	server := pool.Bricks[0].Child("glusterfsd")
	must(t, os.Link(file, file+"1"))
	must(t, os.Link(file, file+"2"))
	pool.Volume.Spec.Options = map[string]string{"storage.max-hardlinks": "3"}
	pool.Publish(t)
	glustertest.Eventually(t, "the new limit", func() bool { return os.Link(file, file+"3") != nil || os.Remove(file+"3") != nil })
	must(t, os.WriteFile(file, []byte("still served"), 0o600))
	if now := pool.Bricks[0].Child("glusterfsd"); now != server {
		t.Errorf("the server was process %d, and is now %d", server, now)
	}
}
