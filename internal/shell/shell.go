// Package shell writes the command lines that Stowage offers for pasting.
package shell

import (
	"regexp"
	"strings"
)

var (
	plainWord = regexp.MustCompile(`^[-\w./][-\w./:=@+,]*$`)
	// A backslash goes outside the quotes too, since fish would read it within them.
	unquotable = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)
)

// Line joins arguments so that a POSIX shell takes each as text.
func Line(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + unquotable.Replace(arg) + "'"
		}
	}
	return strings.Join(words, " ")
}
