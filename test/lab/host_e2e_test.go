//go:build e2e && linux

package lab

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// hostState is what the lab must leave as it found it.
type hostState struct {
	Sysctls, Loops         map[string]string
	Mounts, Cgroups, Links []string
}

// counters are the writable sysctls that change by themselves.
var counters = regexp.MustCompile(`ns_last_pid|perf_event_max_sample_rate|stat_refresh|tcp_fastopen_key`)

func readHost(t *testing.T) hostState {
	t.Helper()
	state := hostState{Sysctls: map[string]string{}, Loops: map[string]string{}}
	must(t, filepath.WalkDir("/proc/sys", func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Mode()&0o600 == 0o600 && !counters.MatchString(path) {
			value, _ := os.ReadFile(path)
			state.Sysctls[path] = string(value)
		}
		return nil
	}))
	// The shared lab's pods, and other programs, make cgroups at any time.
	must(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "stowage-lab-"):
			return fs.SkipDir
		case strings.HasPrefix(name, "stowage-"), strings.HasPrefix(name, "kubepods"):
			state.Cgroups = append(state.Cgroups, path)
			return fs.SkipDir
		}
		return nil
	}))
	loops, err := filepath.Glob("/sys/block/loop*")
	must(t, err)
	for _, loop := range loops {
		backing, _ := os.ReadFile(filepath.Join(loop, "loop", "backing_file"))
		state.Loops[loop] = string(backing)
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	must(t, err)
	state.Mounts = slices.Collect(strings.Lines(string(mounts)))
	links, err := net.Interfaces()
	must(t, err)
	for _, link := range links {
		state.Links = append(state.Links, link.Name)
	}
	return state
}

// This test needs to take a lab down, so it leaves the shared one alone and makes its own, of one node.
func TestLabRecoversFromACrashAndLeavesTheHostAsItWas(t *testing.T) {
	ctx := t.Context()
	release, err := Reserve(ctx)
	must(t, err)
	t.Cleanup(release)
	l, err := open("scratch", "n1")
	must(t, err)
	must(t, l.down(ctx))
	t.Cleanup(func() { must(t, l.down(context.Background())) })
	before := readHost(t)

	must(t, l.up(ctx))
	_, err = l.AddDisk(ctx, "n1", 1<<30)
	must(t, err)
	if during := readHost(t); len(during.Cgroups) == len(before.Cgroups) || len(during.Loops) != len(before.Loops)+3 {
		t.Fatalf("a running lab does not show: cgroups %q, loop devices %q", during.Cgroups, during.Loops)
	}

	must(t, l.up(ctx))
	if disks, err := l.Disks("n1"); len(disks) != 3 {
		t.Fatalf("a healthy lab was not reused: disks %v, %v", disks, err)
	}

	must(t, l.machine(controlName).runc(ctx, "kill", controlName, "KILL").Run())
	must(t, waitFor(ctx, "the crash", func(ctx context.Context) error {
		if l.running(ctx) {
			return errors.New("the lab still runs")
		}
		return nil
	}))
	must(t, l.up(ctx))
	disks, err := l.Disks("n1")
	if len(disks) != disksPerNode {
		t.Fatalf("a crashed lab was not replaced: disks %v, %v", disks, err)
	}

	s := inLab(t, l)
	s.startPod("n1")
	s.eventually("n1", "exec 3<>"+disks[0].Path+"; sleep 600 >/dev/null 2>&1 &")
	must(t, l.down(ctx))
	if diff := cmp.Diff(before, readHost(t)); diff != "" {
		t.Errorf("the host changed (-before +after):\n%s", diff)
	}
}
