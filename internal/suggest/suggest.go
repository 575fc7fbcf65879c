// Package suggest finds the word that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Hint returns `; did you mean "x"?` to end an error with, or nothing if no known word is near.
func Hint(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	nearest, within := "", min(3, 1+len(typed)/4)
	for _, candidate := range known {
		if len(typed) > len(candidate)+within {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(candidate))); d <= within {
			nearest, within = candidate, d-1
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// distance counts the insertions, deletions and substitutions between two words.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
