//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookpods"
)

const (
	agentDisks = 24
	// idleTime is enough scans for the heap to reach the size at which it is collected.
	idleTime = 30 * time.Second
)

func TestIdleAgent(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true})
	must(t, rookpods.Create(t.Context(), server.Client, rookpods.BusyNode("host")))

	// A root folder of its own keeps the agent away from this machine's disks.
	agent := exec.CommandContext(t.Context(), "/stowage", "agent", "--node", "host")
	agent.Env, agent.Dir, agent.Stderr = []string{"KUBECONFIG=/kubeconfig", "HOME=/", "USER=root"}, "/", os.Stderr
	agent.SysProcAttr = &syscall.SysProcAttr{
		Chroot: agentRoot(t, server.Kubeconfig), Cloneflags: syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := agent.Start(); err != nil {
		t.Fatalf("start the agent in a user namespace: %v", err)
	}
	t.Cleanup(func() { _ = agent.Wait() }) // the end of the test's context kills it

	var most float64
	for end := time.Now().Add(idleTime); time.Now().Before(end); time.Sleep(time.Second) {
		most = max(most, residentMiB(t, agent.Process.Pid))
	}
	var published v1alpha1.StorageNode
	must(t, server.Client.Get(t.Context(), client.ObjectKey{Name: "host"}, &published))
	if len(published.Status.Disks) != agentDisks {
		t.Fatalf("the agent published %d disks, want %d", len(published.Status.Disks), agentDisks)
	}
	target.Report(t, "idle agent, resident MiB", most, most < 40, "under 40")
}

// agentRoot holds the binary and the sysfs of a storage host. Its device files are plain files, which the agent reports as unreadable.
func agentRoot(t *testing.T, kubeconfig string) string {
	t.Helper()
	root := t.TempDir()
	write := func(name, text string) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o755))
	}
	for name, source := range map[string]string{"stowage": stowage, "kubeconfig": kubeconfig} {
		text, err := os.ReadFile(source)
		must(t, err)
		write(name, string(text))
	}
	evict(t, filepath.Join(root, "stowage"))
	write("proc/1/mountinfo", strings.Repeat("90 30 0:50 / /var/lib/kubelet/pods/pod/volumes/token rw - tmpfs tmpfs rw\n", 300))
	for i := range agentDisks {
		name := fmt.Sprintf("sd%c", 'a'+i)
		write("dev/"+name, "")
		for file, text := range map[string]string{"size": "7814037168", "dev": fmt.Sprintf("8:%d", 16*i), "queue/rotational": "1", "device/wwid": "naa.5000" + name} {
			write(filepath.Join("sys/block", name, file), text)
		}
	}
	return root
}

// evict makes the agent start from disk. A file that was just written sits in the cache
// in pages of megabytes, and touching a byte of one counts all of it as resident.
func evict(t *testing.T, path string) {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	must(t, file.Sync())
	must(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func residentMiB(t *testing.T, pid int) float64 {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	must(t, err)
	var size, resident int
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil || resident == 0 {
		t.Fatalf("the agent has ended: statm is %q", text)
	}
	return float64(resident*os.Getpagesize()) / mebibyte
}

var must = expect.NoError
