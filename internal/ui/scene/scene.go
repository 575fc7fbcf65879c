// Package scene reads a cluster as the listings do, and works out all that `stowage ui` says of it:
// what is where, what is wrong, and which command comes next. The page only draws the result.
package scene

import (
	"strconv"
	"time"
)

// Scene is the cluster at one moment. Its hosts are reached through Find, a page at a time.
type Scene struct {
	Figures []Figure `json:"figures"`
	// Gaps say what is missing from the scene, and why.
	Gaps       []Entry   `json:"gaps,omitempty"`
	Attention  Entries   `json:"attention"`
	Operations Entries   `json:"operations"`
	Pools      []Pool    `json:"pools,omitempty"`
	Services   []Service `json:"services,omitempty"`

	hosts []*Host
}

// Level is how much something needs a person. The page knows the levels by these numbers.
type Level int

// The levels, the worst last.
const (
	Fine Level = iota
	// Unknown has no fresh report, as on a host that is offline.
	Unknown
	// Busy is changing as someone asked it to.
	Busy
	Warning
	Fault
)

// Figure is one of the totals at the head of the page.
type Figure struct {
	Label string `json:"label"`
	Value string `json:"value"`
	Note  string `json:"note,omitempty"`
	Level Level  `json:"level"`
	Meter *Meter `json:"meter,omitempty"`
}

// Meter is a part of a whole: room that is used, or work that is done.
type Meter struct {
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
	Text  string `json:"text"`
}

// Entry is a finding, an operation or a pool.
type Entry struct {
	Title string `json:"title"`
	Note  string `json:"note,omitempty"`
	Level Level  `json:"level"`
	Text  string `json:"text,omitempty"`
	Meter *Meter `json:"meter,omitempty"`
	// Find is the search that shows its hardware.
	Find  string `json:"find,omitempty"`
	Steps []Step `json:"steps,omitempty"`
}

// Entries are the worst of a list that may be long.
type Entries struct {
	Worst []Entry `json:"worst,omitempty"`
	Total int     `json:"total"`
}

// Pool is a StoragePool and its bricks, set by set.
type Pool struct {
	Entry
	Sets [][]Brick `json:"sets,omitempty"`
}

// Brick is one member of a set.
type Brick struct {
	Name  string `json:"name"`
	Host  string `json:"host,omitempty"`
	Level Level  `json:"level"`
	State string `json:"state"`
}

// Service is one line of `stowage ls`.
type Service struct {
	Name      string `json:"name"`
	Running   int    `json:"running"`
	Wanted    int    `json:"wanted"`
	Placement string `json:"placement,omitempty"`
	Level     Level  `json:"level"`
}

// Host is a machine. Its own Part has what is true of it as a whole.
type Host struct {
	Part
	// Worst is the highest level of it and its parts.
	Worst   Level    `json:"worst"`
	Domains []Domain `json:"domains,omitempty"`
	// Daemons are those that are not drawn on a disk.
	Daemons []*Part `json:"daemons,omitempty"`

	hasWork, hasFreeDisk, hasStorage bool
}

// Domain is a NUMA node, or what belongs to none.
type Domain struct {
	Title string  `json:"title"`
	Note  string  `json:"note,omitempty"`
	Cores []*Part `json:"cores,omitempty"`
	Disks []*Part `json:"disks,omitempty"`
}

// Part is whatever can be chosen on a host: a disk, a core, a daemon, or the host itself.
type Part struct {
	// Key is unique within the host.
	Key  string `json:"key"`
	Name string `json:"name"`
	// Kind picks its look, and Use says in a word or two what it serves.
	Kind  string `json:"kind,omitempty"`
	Use   string `json:"use,omitempty"`
	Note  string `json:"note,omitempty"`
	Level Level  `json:"level"`
	// Lit is true while a light of its bay is on.
	Lit bool `json:"lit,omitempty"`
	// Remarks say why its level is not Fine.
	Remarks []string `json:"remarks,omitempty"`
	Facts   []Fact   `json:"facts,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	// Linked has the keys of the parts that it works with: a pinned daemon's cores, or the other disks of an OSD.
	Linked []string `json:"linked,omitempty"`

	// words is what a search looks in.
	words string
	// covered marks a part whose trouble is told by the entry of an operation, a pool or a layout.
	covered bool
	// ailing marks a disk whose hardware is at fault, and down a part with a daemon that should run and does not.
	ailing, down bool
}

// Fact is one line of a part's details.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// state adds a fact, unless there is nothing to say.
func (p *Part) state(label, text string) {
	if text != "" {
		p.Facts = append(p.Facts, Fact{label, text})
	}
}

// remark raises the part's level. The first remark is the one that the level comes from.
func (p *Part) remark(level Level, text string) {
	if level > p.Level {
		p.Level, p.Remarks = level, append([]string{text}, p.Remarks...)
	} else {
		p.Remarks = append(p.Remarks, text)
	}
}

// parts lists the host's disks, daemons and cores.
func (h *Host) parts() []*Part {
	var all []*Part
	for _, domain := range h.Domains {
		all = append(all, domain.Disks...)
	}
	all = append(all, h.Daemons...)
	for _, domain := range h.Domains {
		all = append(all, domain.Cores...)
	}
	return all
}

// some is a count that is worth saying only above zero.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + what
}

// moment gives a time and not an age, so that the page need not be drawn again as it grows older.
func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2 Jan 15:04")
}
