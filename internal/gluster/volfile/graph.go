package volfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// options are a translator's settings. No value may hold white space.
type options map[string]string

// graph is a volfile in the making. Children come before their parents.
type graph struct {
	text strings.Builder
	// tuned holds the pool's tuning, by type of translator.
	tuned map[string]options
}

// add appends a translator and returns its name.
func (g *graph) add(name, kind string, fixed options, children ...string) string {
	all := options{}
	maps.Copy(all, g.tuned[kind])
	maps.Copy(all, fixed)
	fmt.Fprintf(&g.text, "volume %s\n    type %s\n", name, kind)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&g.text, "    option %s %s\n", key, all[key])
	}
	if len(children) > 0 {
		fmt.Fprintf(&g.text, "    subvolumes %s\n", strings.Join(children, " "))
	}
	g.text.WriteString("end-volume\n\n")
	return name
}

func (g *graph) bytes() []byte { return []byte(strings.TrimSuffix(g.text.String(), "\n")) }
