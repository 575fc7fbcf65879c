//go:build bench && linux

package pool

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// refillCost is in seconds, and in MiB at the peak on a brick that was a source.
type refillCost struct{ refill, copied, role, gluster float64 }

func measureRefill(t *testing.T, files, size int) (cost refillCost) {
	pool, data := replica3(t, nil), make([]byte, size)
	rand.Read(data)
	dir := pool.Mount(t) + "/data"
	must(t, os.Mkdir(dir, 0o700))
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range files {
		writers.Go(func() error { return os.WriteFile(fmt.Sprint(dir, "/", i), data, 0o600) })
	}
	must(t, writers.Wait())
	pool.AwaitHealed(t)
	sources, source := pool.Bricks[1:], pool.Bricks[1]
	flush := func() {
		root, err := os.Open(source.Root)
		must(t, err)
		defer root.Close()
		must(t, unix.Syncfs(int(root.Fd())))
	}

	flush()
	started := time.Now()
	must(t, exec.Command("cp", "-a", "--reflink=never", source.Root+"/data", source.Config.Dir+"/copy").Run())
	flush()
	cost.copied = time.Since(started).Seconds()

	fresh := pool.Renew(t, 0, false)
	started = time.Now()
	pool.Refill(t, fresh)
	glustertest.Eventually(t, "the refill", func() bool {
		time.Sleep(250 * time.Millisecond)
		return sources[0].Order(brick.OrderVouch.For(0)) == nil && sources[1].Order(brick.OrderVouch.For(0)) == nil
	})
	flush()
	cost.refill = time.Since(started).Seconds()
	must(t, exec.Command("diff", "-r", source.Root+"/data", fresh.Root+"/data").Run())
	cost.role, cost.gluster = peakMiB(t, source.PID()), peakMiB(t, source.Child("glusterfsd"))+peakMiB(t, source.Child("glusterfs"))
	return cost
}

func peakMiB(t *testing.T, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	must(t, err)
	return kibibytes / 1024
}

func TestARefillBesideACopy(t *testing.T) {
	var roles []float64
	for _, c := range []struct {
		name        string
		files, size int
	}{{"8 x 32 MiB", 8, 32 << 20}, {"100 x 4 KiB", 100, 4 << 10}, {"800 x 4 KiB", 800, 4 << 10}} {
		t.Run(c.name, func(t *testing.T) {
			cost := measureRefill(t, c.files, c.size)
			target.Show("refill "+c.name+", s", cost.refill)
			target.Show("  cp -a, s", cost.copied)
			target.Show("  the brick role, MiB", cost.role)
			target.Show("  Gluster's processes, MiB", cost.gluster)
			roles = append(roles, cost.role)
		})
	}
	if len(roles) == 3 {
		growth := roles[2] - roles[1]
		target.Report(t, "role, 8 times the files, MiB more", growth, growth < 4, "under 4")
	}
}
