package pool

import (
	"slices"
	"strings"
	"testing"
)

// FuzzUnits checks that Kadalu's units give the bricks that were typed, in their order, and sets that can be counted.
func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"a:/x", "replica 3 a:/x b:/x c:/x", "replica a:/x b:/x arbiter c:/x", "disperse 3 redundancy 1 a:/x b:/x c:/x", "external a,b:/v", "disperse -1 a:/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		flags, words := specFlags{sets: 1, unitType: "path"}, strings.Fields(line)
		if flags.complete(words) != nil {
			return
		}
		var got []string
		for _, brick := range flags.spec.Bricks {
			got = append(got, brick.Node+":"+brick.Path)
		}
		want := slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, ":") })
		if flags.spec.External == nil && !slices.Equal(got, want) || flags.spec.SetSize() < 1 || flags.spec.Type == "" {
			t.Errorf("%q gave %+v", line, flags.spec)
		}
	})
}
