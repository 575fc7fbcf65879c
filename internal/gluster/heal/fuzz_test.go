package heal_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/gluster/heal"
)

// FuzzReadBacklog lists a file of any name between two others. It may add entries, but must hide none.
func FuzzReadBacklog(f *testing.F) {
	for _, seed := range []string{"plain", "a\r\nb", "x - Is in split-brain", "x \n/last", "\n\nStatus: Connected", "\xff", strings.Repeat("d/", 40<<10), strings.Repeat("\n", 20<<10)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		output := "Brick a:/bricks/p/0\n/first - Is in split-brain\n/v/" + name + " \n/last - Is in split-brain\nStatus: Connected\n"
		backlog, err := heal.ReadBacklog(strings.NewReader(output))
		want := []heal.File{{Path: "/first", Split: true}, {Path: "/last", Split: true}}
		ambiguous := strings.Contains(name, " \n") || strings.Contains(name, "heal\n") || strings.Contains(name, "brain\n")
		if !ambiguous && len(name) < 4096 {
			want = append(want, heal.File{Path: "/v/" + name})
		}
		for _, file := range want {
			if err != nil || !slices.Contains(backlog.Files, file) && !backlog.More {
				t.Errorf("%.80q is not among the %d files: %v", file.Path, len(backlog.Files), err)
			}
		}
		if !ambiguous && len(name) < 4096 && len(backlog.Files) != len(want) {
			t.Errorf("it lists %+v", backlog.Files)
		}
	})
}
