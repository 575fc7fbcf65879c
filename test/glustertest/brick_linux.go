package glustertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/expect"
)

const orderPatience = 2 * time.Minute

// Brick is the brick role in a process group of its own.
type Brick struct {
	Config brick.Config
	// Root is the directory that Gluster serves.
	Root string

	t         testing.TB
	secretDir string
	log       *os.File
	role      *exec.Cmd
}

func (p *Pool) newBrick(t testing.TB, index int, diskID string) *Brick {
	p.Volume.Endpoints[index] = volfile.Endpoint{Address: "127.0.0.1", Port: nextPort()}
	config := brick.NewConfig(p.Volume, index, diskID, p.Credentials.OrderKey())
	config.Dir, config.ControlPort = tempDir(t), nextPort()
	b := &Brick{Config: config, Root: config.Root(), t: t, secretDir: tempDir(t), log: logFile(t, brick.Name(index))}
	t.Cleanup(b.Stop)
	return b
}

// Start starts the role, and waits until it has looked at its storage.
func (b *Brick) Start() {
	b.t.Helper()
	b.role = again(self, partBrick, fmt.Sprintf("host%d", b.Config.Port), "--secret-dir="+b.secretDir)
	b.role.Stdout, b.role.Stderr = b.log, b.log
	b.role.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Cloneflags: syscall.CLONE_NEWUTS}
	if b.Config.DiskID != "" {
		b.role.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	}
	must(b.t, b.role.Start())
	Eventually(b.t, "the brick to start", func() bool { return b.Report().State != v1alpha1.BrickDown })
}

// Stop kills the role and its processes, as the loss of a pod does.
func (b *Brick) Stop() {
	if b.role != nil {
		_ = syscall.Kill(-b.role.Process.Pid, syscall.SIGKILL)
		_ = b.role.Wait()
		b.role = nil
	}
}

// Freeze stops glusterfsd, and leaves its connections open.
func (b *Brick) Freeze() { b.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen brick go on.
func (b *Brick) Thaw() { b.Signal(syscall.SIGCONT) }

// Signal sends a signal to glusterfsd.
func (b *Brick) Signal(signal syscall.Signal) {
	b.t.Helper()
	pid := b.Child("glusterfsd")
	if pid == 0 {
		b.t.Fatal("the brick has no glusterfsd")
	}
	must(b.t, syscall.Kill(pid, signal))
}

// Child returns the id of the role's process with this name, or 0.
func (b *Brick) Child(name string) int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // a process may end meanwhile
		if fields := strings.Fields(string(stat)); len(fields) > 3 && fields[1] == "("+name+")" && fields[3] == strconv.Itoa(b.role.Process.Pid) {
			pid, _ := strconv.Atoi(fields[0])
			return pid
		}
	}
	return 0
}

// Log is all that the role and its processes have printed.
func (b *Brick) Log() string {
	b.t.Helper()
	text, err := os.ReadFile(b.log.Name())
	must(b.t, err)
	return string(text)
}

// SecretDir is where the brick has its Secret.
func (b *Brick) SecretDir() string { return b.secretDir }

// PID is the id of the role's own process.
func (b *Brick) PID() int { return b.role.Process.Pid }

// Address is that of the control port.
func (b *Brick) Address() string { return fmt.Sprintf("127.0.0.1:%d", b.Config.ControlPort) }

// Report is the brick's own, or Down if it gives none.
func (b *Brick) Report() brick.Report {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	report, err := brick.Control{}.Report(ctx, b.Address())
	if err != nil {
		return brick.Report{State: v1alpha1.BrickDown, Message: err.Error()}
	}
	return report
}

// Await waits for a state, and returns the report that has it.
func (b *Brick) Await(state v1alpha1.BrickState) (report brick.Report) {
	b.t.Helper()
	expect.Eventually(b.t, fmt.Sprintf("%s to be %s", brick.Name(b.Config.Stamp.Index), state), func() error {
		if report = b.Report(); report.State != state {
			return fmt.Errorf("it is %s: %s", report.State, report.Message)
		}
		return nil
	})
	return report
}

// Order gives an order as the operator does.
func (b *Brick) Order(order brick.Order) error {
	ctx, cancel := context.WithTimeout(context.Background(), orderPatience)
	defer cancel()
	return brick.Control{}.Order(ctx, b.Address(), order, b.Config.OrderKey, b.Report().Nonce)
}
