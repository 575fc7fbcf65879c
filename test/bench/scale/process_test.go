//go:build bench && linux

package scale

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/stowage-dev/stowage/internal/settings"
)

// process is one of Stowage's roles. It has a network and a /run of its own, and reaches nothing but its meter.
type process struct {
	*meter
	c    *cluster
	cmd  *exec.Cmd
	log  string
	stop func()
}

func (c *cluster) start(args ...string) *process {
	dir := c.TempDir()
	p := &process{c: c, meter: c.newMeter(), log: filepath.Join(dir, "log"), cmd: exec.CommandContext(c.Context(), stowage, args...)}
	log, err := os.Create(p.log)
	c.must(err)
	defer log.Close()
	p.cmd.Stderr, p.cmd.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.Env = []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "HOME=" + dir, settings.LogLevelVariable + "=debug"}
	p.cmd.Env = append(p.cmd.Env, clientFeatures()...)
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		runtime.LockOSThread() // for good: the thread leaves this program's namespaces
		listener, err := isolate(filepath.Join(dir, "kubeconfig"))
		if err == nil {
			defer listener.Close()
			go func() { _ = http.Serve(listener, p.meter) }()
			err = p.cmd.Start()
		}
		if started <- err; err == nil {
			_ = p.cmd.Wait() // it is stopped by a signal
		}
	}()
	if err := <-started; err != nil {
		c.Fatalf("start %s in namespaces of its own, which needs root: %v", args, err)
	}
	p.stop = func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		<-ended
	}
	c.Cleanup(p.stop)
	return p
}

// clientFeatures passes on client-go's switches. KUBE_FEATURE_WatchListClient=false measures as on a server that cannot stream a list.
func clientFeatures() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "KUBE_FEATURE_") })
}

// isolate moves this thread into new namespaces, and writes a kubeconfig for a listener there.
func isolate(kubeconfig string) (net.Listener, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS); err != nil {
		return nil, err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Mount("tmpfs", "/run", "tmpfs", 0, ""), os.Mkdir("/run/stowage", 0o700), exec.Command("ip", "link", "set", "lo", "up").Run()); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"meter": {Server: "http://" + listener.Addr().String()}},
		Contexts: map[string]*clientcmdapi.Context{"meter": {Cluster: "meter"}}, CurrentContext: "meter",
	}, kubeconfig)
}

// cpu is the processor time that the process has used.
func (p *process) cpu() time.Duration {
	const scheduled = 2 // as in clock_getcpuclockid
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|scheduled), &used); err != nil {
		p.c.Fatalf("%s has ended: %v\n%s", p.cmd, err, p.logged())
	}
	return time.Duration(used.Nano())
}

// peakMiB is the most memory that it has had resident.
func (p *process) peakMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	p.c.must(err)
	return float64(sum(`VmHWM:\s*(\d+)`, string(status))) / 1024
}

func (p *process) logged() string {
	text, err := os.ReadFile(p.log)
	p.c.must(err)
	return string(text)
}

func sum(pattern, text string) (total int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1]) // the pattern takes only digits
		total += number
	}
	return total
}

// awaitRest waits until the process has for a moment neither worked nor had a request open.
func (p *process) awaitRest() {
	const moment = 700 * time.Millisecond
	p.c.await(fmt.Sprint(p.cmd.Args[1:], " to rest"), func() bool {
		before := p.cpu()
		time.Sleep(moment)
		return p.cpu()-before < 5*time.Millisecond && p.open.Load() == 0
	})
}
