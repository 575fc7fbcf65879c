package isolate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// A shell's exit codes.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// passedOn are the signals that people and runtimes send. Those of job control stop both processes by themselves.
var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGPWR,
}

// supervise stays the command's parent rather than becoming it: as a container's first
// process, a command without handlers would ignore SIGTERM and leave orphans unreaped.
func supervise(ctx context.Context, command []string, variables map[string]string) (int, error) {
	signals := make(chan os.Signal, 2*len(passedOn))
	for _, s := range passedOn {
		// Catching a signal would keep the command from inheriting that it is ignored.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	if ctx.Err() != nil {
		return 1, errors.New("interrupted before the command started")
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, os.Environ()
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// The claim on a core ends with this process, so the command must not outlive it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, fmt.Errorf("there is no command %q in this container", command[0])
	} else if err != nil {
		return exitCannotRun, fmt.Errorf("cannot run %q: %w", command[0], err)
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // fails only once the command has ended
		}
	}()
	return reap(cmd.Process.Pid)
}

// reap collects every child until the command itself ends.
func reap(command int) (int, error) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1, fmt.Errorf("wait for the command: %w", err)
		case pid != command:
		case status.Signaled():
			return exitSignalled + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}
