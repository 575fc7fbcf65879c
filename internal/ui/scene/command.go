package scene

import (
	"slices"
	"strings"
	"unicode"

	"github.com/stowage-dev/stowage/internal/shell"
)

// Step is a command that the user may want to run next.
type Step struct {
	Title   string `json:"title"`
	Command string `json:"command"`
}

// Commands writes command lines for a shell. They are built from arguments, and never taken from a message.
type Commands struct {
	// Program is stowage, or kubectl and stowage.
	Program []string
	// Flags end every line, so that it reaches the cluster that the page shows.
	Flags []string
}

// step is one Step, or none if an argument could steer the terminal that it is pasted into.
func (c Commands) step(title string, args ...string) []Step {
	words := slices.Concat(c.Program, args, c.Flags)
	if strings.ContainsFunc(strings.Join(words, ""), func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil
	}
	return []Step{{title, shell.Line(words)}}
}
