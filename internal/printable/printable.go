// Package printable makes anyone's text fit to show: a disk's model, a file's name, a program's complaint.
package printable

import (
	"strings"
	"unicode"
)

// maxNote is the API server's limit for an event's text, in bytes. It drops an event that has more.
const maxNote = 1024

// Steers tells whether a terminal may take a character for a command, or reorder the text around it.
func Steers(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Text replaces each such character, and each byte that is not UTF-8. Lines and tabs stay.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if Steers(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Cut is Text in at most limit bytes.
func Cut(text string, limit int) string {
	text = Text(text)
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Note is Text for an event.
func Note(text string) string { return Cut(text, maxNote) }
