package rootfs

import (
	"slices"
	"strings"
	"testing"
)

func TestAForeignRootAsksForItsPatternAlone(t *testing.T) {
	args := Stowage.For("other").arguments()
	for _, want := range []string{"--include=?essential", "--include=" + strings.Join(Stowage.Packages, ",")} {
		if !slices.Contains(args, want) {
			t.Errorf("no %s among %q", want, args)
		}
	}
}
