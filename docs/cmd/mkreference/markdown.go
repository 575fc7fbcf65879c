package main

import (
	"bytes"
	"fmt"
	"strings"
)

// page is Markdown in the making.
type page struct{ bytes.Buffer }

// block starts a heading, a paragraph or a table.
func (p *page) block(format string, args ...any) {
	if p.Len() > 0 {
		fmt.Fprintln(p)
	}
	fmt.Fprintf(p, format+"\n", args...)
}

func (p *page) table(columns ...string) {
	p.block("| %s |\n|%s", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`))
	}
	fmt.Fprintln(p, "|")
}

var markup = strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`)

// prose keeps plain text from being read as markup. Its code spans stay.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func code(text string) string { return "`" + text + "`" }

func link(text, heading string) string {
	return fmt.Sprintf("[%s](#%s)", text, strings.ToLower(strings.ReplaceAll(heading, " ", "-")))
}
