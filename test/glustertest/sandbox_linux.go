package glustertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/test/rootfs"
)

// The test binary runs itself again in each of these parts.
const (
	partVariable = "STOWAGE_GLUSTERTEST_PART"
	partInit     = "init"
	partTests    = "tests"
	partBrick    = "brick"

	scratchVariable = "STOWAGE_GLUSTERTEST_SCRATCH"
	rootVariable    = "STOWAGE_GLUSTERTEST_ROOT"
	// self is where the sandbox has the test binary.
	self = "/glustertest"
)

// Main is a whole TestMain. It runs the tests in the root of Stowage's image, with
// mounts, processes and a network of their own, all of which end with them. The
// package's folder is there read-only, and is the working directory.
func Main(m *testing.M) { MainIn(m, rootfs.Stowage) }

// MainIn is Main in another root file system.
func MainIn(m *testing.M, recipe rootfs.Recipe) {
	var err error
	switch os.Getenv(partVariable) {
	case partTests:
		os.Exit(m.Run())
	case partBrick:
		err = runBrick()
	case partInit:
		err = runInit()
	default:
		err = runSandbox(recipe)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "glustertest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func again(program, part string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), partVariable+"="+part)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func runSandbox(recipe rootfs.Recipe) error {
	if os.Geteuid() != 0 {
		return errors.New("these tests mount file systems, and so need root")
	}
	root, err := recipe.Dir(context.Background())
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "stowage-gluster")
	if err != nil {
		return err
	}
	// Nothing is mounted on it in this namespace.
	defer os.RemoveAll(scratch)
	runtime.LockOSThread() // Pdeathsig follows the thread
	// The sandbox cannot reach the log from which `go test` decides to reuse a result.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile=") })
	cmd := again("/proc/self/exe", partInit, args...)
	cmd.Env = append(cmd.Env, scratchVariable+"="+scratch, rootVariable+"="+root)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	return cmd.Run()
}

// runInit is process 1. It holds no file of a FUSE mount, so its end can always take the others along.
func runInit() error {
	if os.Getpid() != 1 {
		return errors.New("not in a sandbox; unset " + partVariable)
	}
	if err := errors.Join(enterRoot(os.Getenv(rootVariable), os.Getenv(scratchVariable)), raiseLoopback()); err != nil {
		return err
	}
	cmd := again(self, partTests, os.Args[1:]...)
	cmd.Env = append(cmd.Env, "TMPDIR=/tmp", "PATH=/usr/sbin:/usr/bin")
	return cmd.Run()
}

func enterRoot(image, scratch string) error {
	workDir, dirErr := os.Getwd()
	binary, binaryErr := os.Executable()
	if err := errors.Join(dirErr, binaryErr, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")); err != nil {
		return err
	}
	root := filepath.Join(scratch, "root")
	for _, dir := range []string{"upper", "work", "tmp"} {
		if err := os.Mkdir(filepath.Join(scratch, dir), 0o755); err != nil {
			return err
		}
	}
	for _, m := range []struct {
		source, target, kind string
		flags                uintptr
		data                 string
	}{
		{"overlay", "/", "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%[2]s/upper,workdir=%[2]s/work", image, scratch)},
		{"proc", "/proc", "proc", 0, ""},
		{"sysfs", "/sys", "sysfs", unix.MS_RDONLY, ""},
		{"/dev", "/dev", "", unix.MS_BIND, ""},
		// Bricks need trusted attributes, which an overlay keeps for itself.
		{filepath.Join(scratch, "tmp"), "/tmp", "", unix.MS_BIND, ""},
		{workDir, workDir, "", unix.MS_BIND, ""},
		{"", workDir, "", unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY, ""},
	} {
		target := filepath.Join(root, m.target)
		if err := errors.Join(os.MkdirAll(target, 0o755), unix.Mount(m.source, target, m.kind, m.flags, m.data)); err != nil {
			return fmt.Errorf("mount %s in the sandbox: %w", m.target, err)
		}
	}
	if err := errors.Join(
		os.WriteFile(root+"/etc/hosts", []byte("127.0.0.1 localhost\n"), 0o644),
		os.WriteFile(root+self, nil, 0o755), unix.Mount(binary, root+self, "", unix.MS_BIND, ""), os.Chdir(root),
	); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("enter the sandbox: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir(workDir))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// runBrick is the real brick role under a host name of its own, as in a pod: a heal daemon works only from its own host's bricks.
func runBrick() error {
	if err := unix.Sethostname([]byte(os.Args[1])); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return brick.Run(ctx, os.Args[2:])
}
