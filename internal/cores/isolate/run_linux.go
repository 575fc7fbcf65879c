package isolate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
)

const pollInterval = 100 * time.Millisecond

// errMisplaced marks what the keeper may yet put right.
var errMisplaced = errors.New("this container is not where it should be")

// Run runs the command on this process's own streams, and returns its exit code.
// It takes over the process's signals and children. waiting is told, once, why it does not start yet.
func Run(ctx context.Context, r Request, waiting func(why error)) (int, error) {
	// Affinity is a thread's, and a child inherits that of the thread that starts it.
	runtime.LockOSThread()
	deadline := time.Now().Add(r.MaxWait)
	for told := false; ; told = true {
		variables, err := place(r)
		switch {
		case err == nil:
			return supervise(ctx, r.Command, variables)
		case !errors.Is(err, errMisplaced):
			return 1, err
		case !time.Now().Before(deadline):
			return 1, fmt.Errorf("%w; check the node's keeper with `stowage cores describe`, or restart the container if the layout has changed", err)
		case !told:
			waiting(err)
		}
		select {
		case <-ctx.Done():
			return 1, errors.New("interrupted before the command started")
		case <-time.After(pollInterval):
		}
	}
}

// place chooses the cores and moves this thread to them.
func place(r Request) (map[string]string, error) {
	g, err := readGrant(r.File)
	if err != nil {
		return nil, err
	}
	cores, err := g.candidates(r)
	if err != nil {
		return nil, err
	}
	have, err := affinity()
	if err != nil {
		return nil, err
	}
	if !have.IsSubsetOf(g.reach()) {
		return nil, fmt.Errorf("%w: it may run on CPUs %s, but was given %s", errMisplaced, have, g.reach())
	}
	// The kernel grants only what the container's cpuset has, and an outer isolate may have narrowed the affinity below that.
	wanted := layout.CPUs(cores...)
	if !wanted.IsSubsetOf(have) {
		if err := errors.Join(setAffinity(wanted), setAffinity(have)); err != nil {
			return nil, err
		}
	}
	if layout.Exclusive(r.Pool) {
		if cores, err = claim(cores); err != nil {
			return nil, err
		}
	}
	if !r.NoAffinity {
		err = setAffinity(layout.CPUs(cores...))
	}
	return g.variables(cores), err
}

// claim keeps two commands of one container off the same core. A claim is the name of an
// abstract socket, which needs no writable file system and is free again when this process ends.
func claim(cores []v1alpha1.PoolCore) ([]v1alpha1.PoolCore, error) {
	count, err := wantedCores(len(cores))
	if err != nil {
		return nil, err
	}
	var taken []v1alpha1.PoolCore
	for _, c := range cores {
		socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("claim a core: %w", err)
		}
		if err := unix.Bind(socket, &unix.SockaddrUnix{Name: fmt.Sprint("@stowage/core/", layout.CPUs(c).List()[0])}); err != nil {
			_ = unix.Close(socket)
			if !errors.Is(err, unix.EADDRINUSE) {
				return nil, fmt.Errorf("claim a core: %w", err)
			}
		} else if taken = append(taken, c); len(taken) == count {
			return taken, nil
		}
	}
	return nil, fmt.Errorf("the command needs %d of this container's %d exclusive cores, and %d are free of other commands; request more, or lower $%s",
		count, len(cores), len(taken), CountVariable)
}

func affinity() (cpuset.CPUSet, error) {
	m := unix.NewCPUSet(hardware.MaxCPUs)
	if err := unix.SchedGetaffinityDynamic(0, m); err != nil {
		return cpuset.New(), fmt.Errorf("read the CPU affinity: %w", err)
	}
	var cpus []int
	for cpu := range hardware.MaxCPUs {
		if m.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpuset.New(cpus...), nil
}

// setAffinity fails unless the kernel grants every CPU.
func setAffinity(cpus cpuset.CPUSet) error {
	m := unix.NewCPUSet(hardware.MaxCPUs)
	for _, cpu := range cpus.List() {
		m.Set(cpu)
	}
	if err := unix.SchedSetaffinityDynamic(0, m); err != nil && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("set the CPU affinity to %s: %w", cpus, err)
	}
	got, err := affinity()
	if err == nil && !got.Equals(cpus) {
		err = fmt.Errorf("%w: it may not run on CPUs %s", errMisplaced, cpus.Difference(got))
	}
	return err
}
