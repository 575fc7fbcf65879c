//go:build linux

package lab

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/stowage-dev/stowage/test/tools"
)

const controlName = "control"

//go:embed boot
var bootFiles embed.FS

var errStopped = errors.New("has stopped")

// A machine is a runc container: the control plane or a node. Its root is an
// overlay on the cached node root, and keeps its changes across a kill.
type machine struct {
	lab  *Lab
	name string
	// number is 0 for the control plane, and counts the nodes from 1.
	number int
}

func (l *Lab) machine(name string) machine {
	return machine{lab: l, name: name, number: slices.Index(l.nodes, name) + 1}
}

func (m machine) path(elements ...string) string {
	return m.lab.path(append([]string{m.name}, elements...)...)
}

func (m machine) runc(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "runc", append([]string{"--root", m.lab.path("runc")}, args...)...)
}

func (m machine) command(ctx context.Context, args ...string) *exec.Cmd {
	return m.runc(ctx, append([]string{"exec", m.name}, args...)...)
}

// state returns runc's view, in which a machine that does not exist has stopped.
func (m machine) state(ctx context.Context) specs.State {
	var state specs.State
	out, err := m.runc(ctx, "state", m.name).Output()
	if err != nil || json.Unmarshal(out, &state) != nil {
		return specs.State{Status: specs.StateStopped}
	}
	return state
}

func (m machine) running(ctx context.Context) bool { return m.state(ctx).Status == specs.StateRunning }

// waitFor is the package's waitFor, which also gives up when the machine stops.
func (m machine) waitFor(ctx context.Context, what string, check func(context.Context) error) error {
	return waitFor(ctx, what, func(ctx context.Context) error {
		err := check(ctx)
		if err != nil && !m.running(ctx) && ctx.Err() == nil {
			return fmt.Errorf("%s %w: see %s", m.name, errStopped, m.lab.LogDir(m.name))
		}
		return err
	})
}

// configure writes the files that the machine sees in /lab/etc: the given ones, and those named from the boot folder.
func (m machine) configure(files map[string][]byte, embedded ...string) error {
	for _, name := range embedded {
		data, err := bootFiles.ReadFile("boot/" + name)
		if err != nil {
			return err
		}
		files[name] = data
	}
	for name, data := range files {
		if err := writeFile(m.path("etc", name), data); err != nil {
			return err
		}
	}
	return nil
}

// boot starts the machine. connect sets up its network before its first program runs.
func (m machine) boot(ctx context.Context, spec *specs.Spec, connect func() error, inherit ...*os.File) error {
	if err := m.writeBundle(spec); err != nil {
		return err
	}
	console, err := os.OpenFile(m.path("var", "log", "console.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()
	// The root is mounted in a namespace of its own, so the host never has a mount to clean up.
	const mountAndRun = `mount -t overlay overlay -o lowerdir=../base,upperdir=upper,workdir=work root && exec "$@"`
	runc := m.runc(ctx, "create", "--no-new-keyring", "--preserve-fds", strconv.Itoa(len(inherit)), m.name)
	create := exec.CommandContext(ctx, "sh", append([]string{"-c", mountAndRun, "sh"}, runc.Args...)...)
	create.Dir, create.Stdout, create.Stderr, create.ExtraFiles = m.path(), console, console, inherit
	create.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Setsid: true}
	if err := create.Run(); err != nil {
		output, _ := os.ReadFile(console.Name())
		return fmt.Errorf("create %s: %w\n%s", m.name, err, output)
	}
	if err := connect(); err != nil {
		return err
	}
	return tools.Run(m.runc(ctx, "start", m.name))
}

func (m machine) writeBundle(spec *specs.Spec) error {
	for _, dir := range []string{"root", "work", "upper/etc", "var/log"} {
		if err := os.MkdirAll(m.path(dir), 0o755); err != nil {
			return err
		}
	}
	// The cached root has the name and the name servers of the host that built it.
	for name, text := range map[string]string{
		"hostname":    m.name + "\n",
		"hosts":       fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", m.address(), m.name),
		"resolv.conf": "",
		"machine-id":  fmt.Sprintf("%032x\n", m.number+1),
	} {
		if err := os.WriteFile(m.path("upper", "etc", name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	config, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return writeFile(m.path("config.json"), config)
}

// remove cuts the machine's power: every process dies at once, and with them its mounts and links.
func (m machine) remove(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(m.lab.path("runc"), m.name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// runc waits only briefly, and would leave the cgroups of processes that are slow to die.
	err := waitFor(ctx, m.name+" to stop", func(ctx context.Context) error {
		if m.state(ctx).Status == specs.StateStopped {
			return ctx.Err()
		}
		return errors.Join(errors.New("it still runs"), tools.Run(m.runc(ctx, "kill", m.name, "KILL")))
	})
	if err != nil {
		return err
	}
	return tools.Run(m.runc(ctx, "delete", "--force", m.name))
}
