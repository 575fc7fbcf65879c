package output

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

var hasBar = regexp.MustCompile(`\[[#-]{20}\]`)

// Progress shows a changing status: redrawn in place on a terminal, one plain line for each change in a pipe.
type Progress struct {
	w    io.Writer
	last string
	// rows is how many rows of the terminal the next status replaces.
	rows int
}

// NewProgress returns a Progress that writes to w.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w} }

// Show replaces the status.
func (p *Progress) Show(status string) {
	if status = Line(status); status == "" || status == p.last {
		return
	}
	p.last = status
	if p.rows > 0 {
		fmt.Fprint(p.w, "\r\x1b[K", strings.Repeat("\x1b[A\x1b[K", p.rows-1))
	}
	if p.rows = p.rowsFor(status); p.rows > 0 {
		fmt.Fprint(p.w, status)
		return
	}
	fmt.Fprintln(p.w, status)
}

// rowsFor is the height of a status that will be redrawn, and 0 for one that stays.
func (p *Progress) rowsFor(status string) int {
	columns, length := width(p.w), utf8.RuneCountInString(status)
	if columns == 0 || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return 0
	}
	// A long status is advice, which stays to be read. A bar changes too often for that.
	if length >= columns && !hasBar.MatchString(status) {
		return 0
	}
	return (length + columns - 1) / columns
}

// Close leaves the last status on the screen.
func (p *Progress) Close() {
	if p.rows > 0 {
		fmt.Fprintln(p.w)
	}
	p.rows = 0
}

// Bar draws how much of total is done.
func Bar(done, total int64) string {
	const cells = 20
	filled := cells
	if total > 0 {
		filled = int(min(max(done, 0), total) * cells / total)
	}
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "]"
}
