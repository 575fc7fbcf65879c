//go:build bench

// Package bench measures the real binary against its targets. `make bench` runs it.
package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	launcherVariable = "STOWAGE_BENCH_LAUNCHER"
	mebibyte         = 1 << 20
)

var stowage string

// run is one timed run of a program.
type run struct {
	Elapsed   time.Duration
	PeakBytes int64
	Output    string
}

func TestMain(m *testing.M) {
	work := func() error { return buildAndTest(m) }
	if os.Getenv(launcherVariable) != "" {
		work = func() error { return launch(os.Args[1:]) }
	}
	if err := work(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndTest(m *testing.M) error {
	dir, err := os.MkdirTemp("", "stowage-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	stowage = filepath.Join(dir, "stowage")
	if out, err := exec.Command("go", "build", "-o", stowage, "../../cmd/stowage").CombinedOutput(); err != nil {
		return fmt.Errorf("build stowage: %w\n%s", err, out)
	}
	m.Run() // its result becomes the exit code when TestMain returns
	return nil
}

// measure runs a program from a fresh, small process: Linux counts the
// memory of a parent into its child's peak, and this one has loaded a cluster.
func measure(t *testing.T, program ...string) run {
	t.Helper()
	var stderr bytes.Buffer
	launcher := exec.CommandContext(t.Context(), os.Args[0], program...)
	launcher.Env, launcher.Stderr = append(os.Environ(), launcherVariable+"=1"), &stderr
	out, err := launcher.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", program, err, &stderr)
	}
	var result run
	if err := json.Unmarshal(out, &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func launch(program []string) error {
	cmd := exec.Command(program[0], program[1:]...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(run{time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, string(out)})
}
