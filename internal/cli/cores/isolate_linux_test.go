package cores_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestTheArgumentFormsOfIsolate(t *testing.T) {
	status, err := os.ReadFile("/proc/self/status")
	must(t, err)
	cpus := regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`).FindStringSubmatch(string(status))[1]
	for _, test := range []struct {
		line string
		code int
		says string
	}{
		{"stowage isolate --pool infra echo a --no-affinity -- b", 0, "a --no-affinity -- b\n"},
		{"stowage isolate --pool=infra echo -- a", 0, "a\n"},
		{"stowage isolate --pool=infra -- echo -- a", 0, "-- a\n"},
		{"/opt/bin/cmk isolate --conf-dir=/etc/cmk --pool=infra echo -- a --pool=b -- c", 0, "a --pool=b -- c\n"},
		{"/opt/bin/cmk isolate --socket-id=0 echo --pool infra --no-affinity --namespace=cmk -- a", 0, "a\n"},
		{"/opt/bin/cmk isolate --socket-id -1 --pool=infra echo a", 0, "a\n"},
		{"/opt/bin/cmk isolate --pool=infra false", 1, ""},
		{"/opt/bin/cmk isolate --pool=shared echo", 1, "error: this container has no core of the shared pool"},
		{"/opt/bin/cmk reconcile --interval=5", 2, "error: this is Stowage"},
		{"stowage isolate --pool=infra --socket-id=0 echo", 1, "error: --socket-id needs"},
		{"stowage isolate --pool=infar echo", 2, "error: --pool must be one of"},
		{"stowage isolate --pool=infra", 2, "error: give a command"},
	} {
		cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
		cmd.Args, cmd.Env = strings.Fields(test.line), append(os.Environ(), v1alpha1.CorePoolVariable+"=infra", v1alpha1.CPUsVariable+"="+cpus)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != test.code || !strings.HasPrefix(string(out), test.says) {
			t.Errorf("%s: %v, %q; want %d, %q", test.line, cmd.ProcessState, out, test.code, test.says)
		}
	}
}
