package volfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// A client does not show which sets it takes for closed, but it shows this harmless
// setting. So the setting differs from its default of 5 while any set is.
const (
	closedOption = "min-free-inodes"
	closedValue  = "6"
)

// SourceAttribute is on one set's copy of a directory, from which Gluster heals the others. Over one set it
// writes none. A client that then copies the directory to a new set takes its owner and mode for zero, and sets them so.
const SourceAttribute = "trusted.glusterfs.dht.mds"

// addDistributor adds the sets that clients use and the translator that spreads files over them, and returns that one's name.
func (v Volume) addDistributor(g *graph, secretDir string) string {
	var sets, closed []string
	for set := range v.Spec.Sets() {
		state := v.Spec.StateOfSet(set, v.SetStates)
		if !state.Mounted() {
			continue
		}
		name := v.addSet(g, set, secretDir, nil)
		if sets = append(sets, name); state == v1alpha1.SetClosed {
			closed = append(closed, name)
		}
	}
	// Distribution is there even over one set, so that directories have a layout when
	// another is added. With lookup-optimize, older files would then seem to be missing.
	fixed := options{"lookup-optimize": "off"}
	if len(closed) > 0 {
		fixed["decommissioned-bricks"], fixed[closedOption] = strings.Join(closed, ","), closedValue+"%"
	}
	top := g.add(v.Name+"-dht", "cluster/distribute", fixed, sets...)
	if len(sets) > 1 {
		return top
	}
	// Over one set, the translator does nothing but write its layout into each new directory.
	// A second one writes that under the name that the first leaves out. Only its presence matters.
	return g.add(v.Name+"-source", "cluster/distribute", options{"xattr-name": SourceAttribute}, top)
}

// Mover is the graph of a mount that moves files between sets. It caches nothing.
func (v Volume) Mover(secretDir string) []byte {
	g := v.graph(onClient)
	g.add(v.Name, "debug/io-stats", options{"volume-id": v.ID}, v.addDistributor(g, secretDir))
	return g.bytes()
}

// Set is the graph of a mount of one set by itself.
func (v Volume) Set(set int, secretDir string) []byte {
	g := v.graph(onClient)
	g.add(v.Name, "debug/io-stats", options{"volume-id": v.ID}, v.addSet(g, set, secretDir, nil))
	return g.bytes()
}

// ShapeFile is where a mount shows the graph that it uses now, from its mount point.
func ShapeFile(pool string) string { return ".meta/graphs/active/" + pool + "-dht/private" }

// Shape is as much of a client's graph as changes when sets come and go.
type Shape struct {
	// Sets are the numbers of the sets, in order.
	Sets []int
	// Closed is true if any of them takes no new files.
	Closed bool
}

// ShapeOf is the shape that a pool's clients should have.
func ShapeOf(pool *v1alpha1.StoragePool) Shape {
	return Shape{pool.SetsIn(v1alpha1.SetOpen, v1alpha1.SetClosed), len(pool.SetsIn(v1alpha1.SetClosed)) > 0}
}

// Equal tells whether two shapes are alike.
func (s Shape) Equal(other Shape) bool {
	return slices.Equal(s.Sets, other.Sets) && s.Closed == other.Closed
}

var (
	shownSet    = regexp.MustCompile(`(?m)^subvolumes\[\d+\] ?= ?(?:cluster|protocol)/\S+-(\d+)$`)
	shownClosed = regexp.MustCompile(`(?m)^min_free_inodes ?= ?` + closedValue + `\.`)
)

// ParseShape reads a mount's ShapeFile.
func ParseShape(text []byte) Shape {
	shape := Shape{Closed: shownClosed.Match(text)}
	for _, found := range shownSet.FindAllSubmatch(text, -1) {
		var set int
		_, _ = fmt.Sscan(string(found[1]), &set) // these are digits
		shape.Sets = append(shape.Sets, set)
	}
	return shape
}
