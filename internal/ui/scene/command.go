package scene

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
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
	for i, word := range words {
		if strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return nil
		}
		words[i] = quote(word)
	}
	return []Step{{title, strings.Join(words, " ")}}
}

var (
	plainWord = regexp.MustCompile(`^[-\w./][-\w./:=@+,]*$`)
	// A backslash goes outside the quotes too, since fish would read it within them.
	unquotable = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)
)

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + unquotable.Replace(word) + "'"
}
