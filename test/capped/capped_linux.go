package capped

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	// memoryBytes caps the writable memory. A cap on addresses would count what Go only reserves.
	memoryBytes = 1 << 30
	// cpuSeconds does not run out while the process waits for a busy machine.
	cpuSeconds = 60
	// variable holds the name of the test that a child is to run.
	variable = "STOWAGE_CAPPED_TEST"
)

// Run starts the test again in a child process, and calls body only there.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(variable) == t.Name() {
		for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: memoryBytes, syscall.RLIMIT_CPU: cpuSeconds, syscall.RLIMIT_CORE: 0} {
			if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
				t.Fatal(err)
			}
		}
		body()
		return
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), program, "-test.v", "-test.run="+strings.Join(levels, "/"))
	// Each thread's stack counts as well, so their number must not follow the machine's.
	child.Env = append(os.Environ(), variable+"="+t.Name(), "GOGC=100", "GOMAXPROCS=2")
	output, err := child.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("within %d MiB and %d s of CPU: %v\n%.2000s", memoryBytes>>20, cpuSeconds, err, output)
	}
	if usage, ok := child.ProcessState.SysUsage().(*syscall.Rusage); ok {
		t.Logf("%d MiB, %.2f s of CPU", usage.Maxrss>>10, (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds())
	}
}

// Giant makes a file of 1 TiB of zeros, which takes no room.
func Giant(t *testing.T, path string) {
	t.Helper()
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(1 << 40); err != nil {
		t.Fatal(err)
	}
}
