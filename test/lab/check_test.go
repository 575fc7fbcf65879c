//go:build linux

package lab

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestProblemsNameWhatTheMachineLacks(t *testing.T) {
	fit := host{arch: "amd64", root: true, capabilities: ^uint64(0), loopDevices: true, cgroupsWritable: true, memory: minMemory, space: minSpace}
	if problems := fit.problems(); len(problems) > 0 {
		t.Errorf("a fit machine has problems: %q", problems)
	}
	for want, spoil := range map[string]func(*host){
		"needs root":    func(h *host) { *h = host{} },
		"arm64":         func(h *host) { h.arch = "arm64" },
		"CAP_SYS_ADMIN": func(h *host) { h.capabilities &^= 1 << unix.CAP_SYS_ADMIN },
		"modprobe loop": func(h *host) { h.loopDevices = false },
		"cgroups":       func(h *host) { h.cgroupsWritable = false },
		"overlayfs":     func(h *host) { h.cacheOnOverlay = true },
		"of memory":     func(h *host) { h.memory-- },
		"GiB free":      func(h *host) { h.space-- },
		"install runc":  func(h *host) { h.unavailable = []string{"runc"} },
	} {
		h := fit
		spoil(&h)
		if problems := h.problems(); len(problems) != 1 || !strings.Contains(problems[0], want) {
			t.Errorf("problems = %q, want one about %q", problems, want)
		}
	}
}
