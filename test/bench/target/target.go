// Package target prints a benchmark's figures beside what they should be.
package target

import (
	"fmt"
	"slices"
	"testing"
)

// Report prints a figure, and fails the test if it misses its target.
func Report(t *testing.T, what string, figure float64, met bool, target string) {
	t.Helper()
	verdict := "ok"
	if !met {
		verdict = "MISSED"
		t.Fail()
	}
	fmt.Printf("%-34s %7.2f   target: %-14s %s\n", what, figure, target, verdict)
}

// Show prints a figure that has no target.
func Show(what string, figure float64) { fmt.Printf("%-34s %7.2f\n", what, figure) }

// Median returns the middle one of some figures.
func Median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }
