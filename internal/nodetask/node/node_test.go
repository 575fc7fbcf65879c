//go:build linux

package node

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

// None of these requests names a disk or an OSD, so none gets as far as a device.
func TestBadRequestsAreRefused(t *testing.T) {
	for _, test := range []struct{ task, request, want string }{
		{"wipe", `{"disks": [], "keep": "everything"}`, `unknown field "keep"`},
		{"wipe", `{"disks": [`, "not one that this version"},
		{"wipe", `{}`, "names no disk"},
		{"close-encrypted-devices", `{"osd": {"id": 3}}`, "osd.3 needs a cluster fsid and a uuid"},
		{"prepare", `{}`, "osd.0 needs a cluster fsid and a uuid"},
		{"light", `{}`, "choose ident or fault"},
	} {
		_, err := runTask(t.Context(), test.task, test.request)
		if err == nil || !strings.HasPrefix(err.Error(), nodetask.RefusedPrefix) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %s: error = %v, want a refusal with %q", test.task, test.request, err, test.want)
		}
	}
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{nil, {"wipe"}, {"wipe", "--force", "{}"}} {
		if err := Run(t.Context(), args); !errors.Is(err, errUsage) {
			t.Errorf("%q: error = %v", args, err)
		}
	}
}

func TestCopySelf(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stowage")
	err := Run(t.Context(), []string{"copy-self", path})
	self, selfErr := os.Stat("/proc/self/exe")
	copied, copyErr := os.Stat(path)
	if err := errors.Join(err, selfErr, copyErr); err != nil {
		t.Fatal(err)
	}
	if copied.Size() != self.Size() || copied.Mode()&0o100 == 0 {
		t.Errorf("the copy has %d of %d bytes, and the mode %s", copied.Size(), self.Size(), copied.Mode())
	}
}
