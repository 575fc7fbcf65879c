//go:build bench && linux

package scale

import (
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/test/bench/target"
)

const ourAPI = "/apis/stowage.dev/v1alpha1/"

func (c *cluster) command(args ...string) *exec.Cmd {
	return exec.CommandContext(c.Context(), stowage, append(args, "--kubeconfig", c.kubeconfig)...)
}

// listing takes turns with its floor, which starts no process and decodes nothing. The first round only warms the caches.
func (c *cluster) listing() []figure {
	const rounds = 5
	var floor, elapsed, cpu []float64
	for range rounds + 1 {
		began := time.Now()
		c.raw("/api/v1/nodes", kuberuntime.ContentTypeProtobuf)
		c.raw(ourAPI+"storagenodes", kuberuntime.ContentTypeJSON)
		floor = append(floor, time.Since(began).Seconds())

		began = time.Now()
		ls := c.command("device", "ls")
		out, err := ls.CombinedOutput()
		elapsed = append(elapsed, time.Since(began).Seconds())
		if disks := strings.Count(string(out), " /dev/sd"); err != nil || disks != c.hosts*disksEach {
			c.Fatalf("device ls printed %d disks: %v\n%.1000s", disks, err, out)
		}
		cpu = append(cpu, (ls.ProcessState.UserTime() + ls.ProcessState.SystemTime()).Seconds())
	}
	return []figure{
		{"device ls, s", target.Median(elapsed[1:]), 2, tenfold},
		{"  times a raw list", target.Median(elapsed[1:]) / target.Median(floor[1:]), 0, 0},
		{"device ls, CPU s", target.Median(cpu[1:]), 0, tenfold},
	}
}

// planning times a group that takes every blank disk, after the two that are there.
func (c *cluster) planning() []figure {
	cephCluster, err := drivegroup.ClusterIn(c.Context(), c, rookNamespace)
	c.must(err)
	world, err := drivegroup.Observe(c.Context(), c, cephCluster, "")
	c.must(err)
	_, plan := world.Suppose(driveGroup("rest", v1alpha1.DeviceSelector{All: true}))
	if taken := len(plan.Hosts[c.hosts-1].Handover()); taken != disksEach-osdsEach {
		c.Fatalf("the plan takes %d disks of the last host: %+v", taken, plan.Obstacle)
	}
	// Both sizes do the same work in all, and so collect as much garbage.
	rounds := 21 * manyHosts / c.hosts
	var elapsed []float64
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	cpu := c.ownCPU()
	for range rounds {
		began := time.Now()
		drivegroup.NewPlan(world)
		elapsed = append(elapsed, milliseconds(time.Since(began)))
	}
	cpu = c.ownCPU() - cpu
	runtime.ReadMemStats(&after)
	return []figure{
		{"a plan of every disk, ms", target.Median(elapsed), 200, 0},
		{"a plan, CPU ms", milliseconds(cpu) / float64(rounds), 0, tenfold},
		{"a plan, MiB allocated", float64(after.TotalAlloc-before.TotalAlloc) / float64(rounds) / mebibyte, 0, tenfold},
	}
}

func (c *cluster) ownCPU() time.Duration {
	var used unix.Timespec
	c.must(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used))
	return time.Duration(used.Nano())
}
