//go:build linux

package soak

import (
	"maps"
	"slices"
	"testing"
)

func TestEveryKindIsScheduledAndCarriedOut(t *testing.T) {
	if scheduled, known := slices.Sorted(maps.Keys(weights)), slices.Sorted(maps.Keys(injuries)); !slices.Equal(scheduled, known) {
		t.Errorf("%v have weights, and %v have actions", scheduled, known)
	}
}
