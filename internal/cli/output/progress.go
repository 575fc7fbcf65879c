package output

import (
	"fmt"
	"io"
	"strings"
)

// Progress shows a changing status: redrawn in place on a terminal, one plain line for each change in a pipe.
type Progress struct {
	w     io.Writer
	last  string
	drawn bool
}

// NewProgress returns a Progress that writes to w.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w} }

// Show replaces the status.
func (p *Progress) Show(status string) {
	if status = Line(status); status == "" || status == p.last {
		return
	}
	p.last = status
	if p.drawn {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
	// A line that wraps cannot be redrawn, and cutting it would hide its advice.
	if p.drawn = len([]rune(status)) < width(p.w); p.drawn {
		fmt.Fprint(p.w, status)
		return
	}
	fmt.Fprintln(p.w, status)
}

// Close leaves the last status on the screen.
func (p *Progress) Close() {
	if p.drawn {
		fmt.Fprintln(p.w)
	}
	p.drawn = false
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
