//go:build bench && linux

package pool

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/glustertest"
)

var peakResident = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// drain moves one directory of files to a new set. It returns the peak MiB of the mover's heap and clients together.
func drain(t *testing.T, files int) float64 {
	pool := glustertest.NewPool(t, v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, 1)})
	root := pool.Mount(t)
	for i := range files {
		must(t, os.WriteFile(filepath.Join(root, fmt.Sprint("file-", i)), []byte("data"), 0o600))
	}
	pool.PutSet(t, pool.AddSet(t), v1alpha1.SetOpen)
	pool.PutSet(t, 0, v1alpha1.SetClosed)
	mover, started := pool.Mover(t, spread.Drain, 0), time.Now()
	go mover.Run(t.Context())
	var peak uint64
	for ; !mover.Report().Done; time.Sleep(time.Second) {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		peak = max(peak, memory.HeapAlloc)
	}
	if moved := mover.Report().MovedFiles; moved != int64(files) {
		t.Fatalf("%d of %d files moved", moved, files)
	}
	for _, point := range []string{mover.Root, mover.Sets[0], mover.Sets[1]} {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", glustertest.Client(point).Pid))
		must(t, err)
		kibibytes, err := strconv.ParseUint(string(peakResident.FindSubmatch(status)[1]), 10, 64)
		must(t, err)
		peak += kibibytes << 10
	}
	t.Logf("%d files: %.0f a second, in %.1f MiB", files, float64(files)/time.Since(started).Seconds(), float64(peak)/(1<<20))
	return float64(peak) / (1 << 20)
}

// Both numbers are above the 2,048 files that a client remembers.
func TestADrainsMemoryDoesNotGrowWithItsFiles(t *testing.T) {
	few, many := drain(t, 3000), drain(t, 9000)
	target.Report(t, "a drain's memory for three times the files, as a ratio", many/few, many/few < 1.1, "under 1.1")
}
