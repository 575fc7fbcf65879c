package printable

import (
	"fmt"
	"slices"
	"strings"
)

// Few names the first of a list that may be long, and counts the rest: "a, b and 3 more".
func Few(names []string, most int) string { return FewOf(names[:min(most, len(names))], len(names)) }

// FewOf is Few for a list of which only the first entries and the length are known.
// Semicolons part entries that have commas of their own.
func FewOf(first []string, total int) string {
	separator, and := ", ", " and"
	if slices.ContainsFunc(first, func(name string) bool { return strings.Contains(name, ", ") }) {
		separator, and = "; ", "; and"
	}
	text, more := strings.Join(first, separator), total-len(first)
	switch {
	case more <= 0:
		return text
	case len(first) == 0:
		return fmt.Sprintf("%d in all", total)
	}
	return fmt.Sprintf("%s%s %d more", text, and, more)
}
