package output

import (
	"io"
	"strings"
	"time"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stowage-dev/stowage/internal/printable"
)

// Text keeps a disk's model or a pod's message from steering the terminal. Lines and tabs stay.
func Text(text string) string { return printable.Text(text) }

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

// Line is Text on a single line.
func Line(text string) string { return oneLine.Replace(Text(text)) }

// Age says how long ago a moment was, or "-" for none.
func Age(moment, now time.Time) string {
	if moment.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(moment), 0))
}

type file interface{ Fd() uintptr }

// IsTerminal tells whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(file)
	return ok && term.IsTerminal(int(f.Fd()))
}

// width is the number of columns of a terminal, and 0 for anything else.
func width(w io.Writer) int {
	f, ok := w.(file)
	if !ok {
		return 0
	}
	columns, _, _ := term.GetSize(int(f.Fd()))
	return max(columns, 0)
}
