//go:build e2e

package rootfs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stowage-dev/stowage/test/expect"
)

func TestThePublishedRootSaysNothingOfTheMachineThatBuiltIt(t *testing.T) {
	root, err := Stowage.Dir(t.Context())
	expect.NoError(t, err)
	for _, name := range []string{"etc/hostname", "etc/resolv.conf"} {
		if text, err := os.ReadFile(filepath.Join(root, name)); err != nil || len(text) > 0 {
			t.Errorf("%s has %q: %v", name, text, err)
		}
	}
}
