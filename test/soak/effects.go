package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// An audience is a group of writers that a fault should treat alike.
type audience int

const (
	cephElsewhere audience = iota
	poolsElsewhere
	onTheVictim
	audiences
)

// An effect is what one audience has met.
type effect struct {
	stalls []time.Duration
	errors []string
}

func (e effect) String() string {
	if len(e.stalls) == 0 {
		return ""
	}
	stalls := slices.Sorted(slices.Values(e.stalls))
	figures := fmt.Sprintf("%.0f (%.0f) s", stalls[len(stalls)/2].Seconds(), stalls[len(stalls)-1].Seconds())
	return strings.Join(append([]string{figures}, e.errors...), "; ")
}

type tally struct {
	faults int
	met    [audiences]effect
}

// effects says what each kind of fault has done to the writers.
type effects map[Kind]tally

func (e effects) count(kind Kind) {
	t := e[kind]
	t.faults++
	e[kind] = t
}

func (e effects) add(kind Kind, to audience, stall time.Duration, errors []string) {
	t := e[kind]
	met := &t.met[to]
	met.stalls = append(met.stalls, stall)
	met.errors = slices.Compact(slices.Sorted(slices.Values(append(met.errors, errors...))))
	e[kind] = t
}

// String is a table in Markdown, of a writer's longest wait in a fault: the median, and the worst.
func (e effects) String() string {
	var table strings.Builder
	table.WriteString("| Fault | Times | Ceph, from another node | Pools, from other nodes | Writers on the node |\n| --- | --- | --- | --- | --- |\n")
	for _, kind := range slices.Sorted(maps.Keys(e)) {
		fmt.Fprintf(&table, "| %s | %d |", kind, e[kind].faults)
		for _, met := range e[kind].met {
			fmt.Fprintf(&table, " %s |", met)
		}
		table.WriteString("\n")
	}
	return table.String()
}

// cause is what follows the last colon of a program's first complaint, which is the text of its errno.
func cause(complaint string) string {
	line, _, _ := strings.Cut(complaint, "\n")
	return strings.TrimSpace(line[strings.LastIndex(line, ":")+1:])
}
