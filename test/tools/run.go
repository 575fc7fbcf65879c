package tools

import (
	"fmt"
	"os/exec"
	"strings"
)

// shownOutput is how much of a failed program's output its error holds.
const shownOutput = 4000

// Run runs cmd quietly. If it fails, the error holds the end of what it printed.
func Run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, out[max(0, len(out)-shownOutput):])
	}
	return nil
}
