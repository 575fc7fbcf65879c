//go:build guest && linux

package guest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

// intercept runs a task in which, for a command that begins with the given
// words, a script runs in place of the program. It has the program as "$@".
func intercept(t *testing.T, request nodetask.Request, words, script string) ([]byte, error) {
	t.Helper()
	program, _, _ := strings.Cut(words, " ")
	dir := t.TempDir()
	wrapper := "#!/bin/sh\nPATH=${PATH#*:}\nset -- " + program + ` "$@"` + "\n" +
		`case "$*" in "` + words + `"*) ` + script + ` ;; *) exec "$@" ;; esac` + "\n"
	must(t, os.WriteFile(filepath.Join(dir, program), []byte(wrapper), 0o700))
	cmd := taskCommand(t, request)
	cmd.Env = append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"))
	return cmd.CombinedOutput()
}

// killAfter runs a task, and kills it as soon as the first such command has ended.
func killAfter(t *testing.T, request nodetask.Request, words string) {
	t.Helper()
	if out, err := intercept(t, request, words, `"$@" && kill -KILL $PPID`); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the task did not get past %q: %v\n%s", words, err, out)
	}
}
