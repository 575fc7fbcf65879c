package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsALineAsItWasMeant(t *testing.T) {
	args := []string{"plain-1.2/x:y", "", "a b", "it's", `a\x20b`, `\`, `"$HOME"`, "`true`", "$(true)", "*", "~", "=ls", "#", "{a,b}", "!!", "диск", "a;b|c&d>e"}
	line := Line(append([]string{"printf", `%s\n`}, args...))
	out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	if want := strings.Join(args, "\n") + "\n"; err != nil || string(out) != want {
		t.Errorf("%s printed %q (%v), want %q", line, out, err, want)
	}
}
