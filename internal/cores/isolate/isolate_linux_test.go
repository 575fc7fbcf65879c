package isolate_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/isolate"
	"github.com/stowage-dev/stowage/test/expect"
)

const requestVariable = "STOWAGE_TEST_REQUEST"

// TestMain is also the process under test, since Run takes over signals and children.
func TestMain(m *testing.M) {
	var request isolate.Request
	if json.Unmarshal([]byte(os.Getenv(requestVariable)), &request) != nil {
		os.Exit(m.Run())
	}
	code, err := isolate.Run(context.Background(), request, func(error) { fmt.Println("waiting") })
	if err != nil {
		fmt.Println(err)
	}
	os.Exit(code)
}

var must = expect.NoError

// container stands for one on a node of two sockets, whose CPUs are 0 and 1.
type container struct {
	// pools names the pool of each CPU, and pool and cpus are what the container was told.
	pools      [2]v1alpha1.CorePoolName
	pool, cpus string
	// affinity is where it really runs.
	affinity string
	cmk      bool
	env      []string
}

var (
	holder = container{pools: [2]v1alpha1.CorePoolName{"exclusive", "exclusive"}, pool: "exclusive", cpus: "0-1", affinity: "0-1"}
	sharer = container{pools: [2]v1alpha1.CorePoolName{"shared", "shared"}, pool: "shared", cpus: "0-1", affinity: "0-1"}
	single = container{pools: [2]v1alpha1.CorePoolName{"infra", "exclusive"}, pool: "exclusive", cpus: "1", affinity: "1"}
)

func (c container) with(change func(*container)) container { change(&c); return c }

func (c container) command(t *testing.T, request isolate.Request) *exec.Cmd {
	t.Helper()
	var mine unix.CPUSet
	if must(t, unix.SchedGetaffinity(0, &mine)); !mine.IsSet(0) || !mine.IsSet(1) {
		t.Skip("needs CPUs 0 and 1")
	}
	var node v1alpha1.CoreAssignment
	for cpu, name := range c.pools {
		if cpu == 0 || name != c.pools[0] {
			node.Pools = append(node.Pools, v1alpha1.CorePool{Name: name})
		}
		pool := &node.Pools[len(node.Pools)-1]
		pool.Cores = append(pool.Cores, v1alpha1.PoolCore{CPUs: fmt.Sprint(cpu), Socket: int32(cpu)})
	}
	if c.cmk {
		node.CMK = &v1alpha1.CMKCompatibility{}
	}
	request.File = filepath.Join(t.TempDir(), "pools.json")
	pools, poolsErr := json.Marshal(node)
	text, err := json.Marshal(request)
	must(t, errors.Join(poolsErr, err, os.WriteFile(request.File, pools, 0o600)))
	cmd := exec.CommandContext(t.Context(), "taskset", "-c", c.affinity, os.Args[0])
	cmd.Env = append(os.Environ(), requestVariable+"="+string(text), v1alpha1.CorePoolVariable+"="+c.pool, v1alpha1.CPUsVariable+"="+c.cpus)
	cmd.Env = append(cmd.Env, c.env...)
	return cmd
}

// start returns a function that reads the next line of output.
func start(t *testing.T, cmd *exec.Cmd) (next func() string) {
	t.Helper()
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return func() string { lines.Scan(); return lines.Text() }
}

const tell = `echo "on $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/$$/status), told $STOWAGE_CPUS_ASSIGNED $CMK_CPUS_ASSIGNED $CMK_CPUS_ASSIGNED_MASK"`

func sh(pool v1alpha1.CorePoolName, socket int, script string) isolate.Request {
	return isolate.Request{Pool: pool, Socket: socket, Command: []string{"sh", "-c", script}}
}

func TestNarrowsWithinWhatTheContainerWasGiven(t *testing.T) {
	const anywhere = isolate.AnySocket
	unpinned, asCMK := sh("exclusive", 1, tell), sh("infra", 1, tell)
	unpinned.NoAffinity, asCMK.AsCMK = true, true
	wide := single.with(func(c *container) { c.cmk, c.affinity = true, "0-1" })
	count := func(n string) container {
		return holder.with(func(c *container) { c.env = []string{"CMK_NUM_CORES=" + n} })
	}
	for _, test := range []struct {
		in      container
		request isolate.Request
		code    int
		says    string
	}{
		{holder, sh("exclusive", anywhere, tell), 0, "on 0-1, told 0-1 0,1 3"},
		{count("1"), sh("exclusive", anywhere, tell), 0, "on 0, told 0 0 1"},
		{holder, unpinned, 0, "on 0-1, told 1 1 2"},
		{sharer, sh("shared", 1, tell), 0, "on 1, told 1 1 2"},
		{sharer.with(func(c *container) { c.cpus = "5" }), sh("shared", anywhere, tell), 0, "on 0-1"},
		{wide, sh("exclusive", anywhere, tell+"; echo infra $CMK_CPUS_INFRA"), 0, "on 1, told 1 1 2\ninfra 0"},
		{wide, asCMK, 0, "on 0,"},
		{holder.with(func(c *container) { c.cpus, c.affinity = "1", "1" }), sh("exclusive", anywhere, tell), 0, "on 1,"},
		{single, sh("exclusive", anywhere, "exit 7"), 7, ""},
		{single, sh("exclusive", anywhere, "kill -KILL $$"), 137, ""},
		{single, isolate.Request{Pool: "exclusive", Socket: anywhere, Command: []string{"no such program"}}, 127, "no command"},
		{single, isolate.Request{Pool: "exclusive", Socket: anywhere, Command: []string{os.DevNull}}, 126, "cannot run"},
		{single, sh("exclusive", 0, tell), 1, "in sockets [1], not 0"},
		{single, sh("infra", anywhere, tell), 1, "no core of the infra pool"},
		{single.with(func(c *container) { c.pool, c.cmk = "infra", true }), sh("exclusive", anywhere, tell), 1, "request the resource cmk.intel.com/exclusive-cores"},
		{single.with(func(c *container) { c.affinity = "0-1" }), sh("exclusive", anywhere, tell), 1, "may run on CPUs 0-1, but was given 1"},
		{single.with(func(c *container) { c.pool = "" }), sh("exclusive", anywhere, tell), 1, "was given no pool"},
		{count("3"), sh("exclusive", anywhere, tell), 1, "needs 3 of this container's 2"},
		{count("0"), sh("exclusive", anywhere, tell), 1, "from 1 up"},
	} {
		cmd := test.in.command(t, test.request)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != test.code || !strings.Contains(string(out), test.says) {
			t.Errorf("%+v: %v, %s; want %d, %s", test.in, cmd.ProcessState, out, test.code, test.says)
		}
	}
}

func TestTwoCommandsNeverShareACoreAndSignalsArrive(t *testing.T) {
	c := holder.with(func(c *container) { c.env = []string{"CMK_NUM_CORES=1"} })
	request := sh("exclusive", isolate.AnySocket, `trap 'echo USR1' USR1; trap 'exit 9' TERM; `+tell+`; while :; do sleep 0.05; done`)
	run := func(want string) (*exec.Cmd, func() string) {
		cmd := c.command(t, request)
		next := start(t, cmd)
		if got := next(); !strings.Contains(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		return cmd, next
	}
	first, next := run("on 0,")
	second, rest := run("on 1,")
	run("0 are free")
	must(t, first.Process.Signal(syscall.SIGUSR1))
	if got := next(); got != "USR1" {
		t.Errorf("after a signal: %q", got)
	}
	must(t, first.Process.Signal(syscall.SIGTERM))
	if _ = first.Wait(); first.ProcessState.ExitCode() != 9 {
		t.Errorf("after SIGTERM: %v", first.ProcessState)
	}
	run("on 0,")
	must(t, second.Process.Kill())
	// The pipe closes only once the command has ended too.
	if got := rest(); got != "" {
		t.Errorf("after SIGKILL: %q", got)
	}
}

func TestWaitsUntilTheContainerIsMoved(t *testing.T) {
	request := sh("exclusive", isolate.AnySocket, tell)
	request.MaxWait = time.Minute
	cmd := single.with(func(c *container) { c.affinity = "0-1" }).command(t, request)
	next := start(t, cmd)
	if got := next(); got != "waiting" {
		t.Fatalf("got %q", got)
	}
	must(t, exec.Command("taskset", "-apc", "1", fmt.Sprint(cmd.Process.Pid)).Run())
	if got := next(); got != "on 1, told 1 1 2" {
		t.Errorf("got %q", got)
	}
}
