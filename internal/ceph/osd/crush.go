package osd

import (
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/client"
)

// crushMap answers what CRUSH could do, without running its hashes.
type crushMap struct {
	nodes  map[int32]client.CrushNode
	byName map[string]int32
	parent map[int32]int32
	rules  map[int]client.Rule
}

func newCrushMap(tree []client.CrushNode, rules []client.Rule) crushMap {
	m := crushMap{map[int32]client.CrushNode{}, map[string]int32{}, map[int32]int32{}, map[int]client.Rule{}}
	for _, node := range tree {
		m.nodes[node.ID], m.byName[node.Name] = node, node.ID
		for _, child := range node.Children {
			m.parent[child] = node.ID
		}
	}
	for _, rule := range rules {
		m.rules[rule.ID] = rule
	}
	return m
}

// descent is the part of a rule from one take to its emit.
type descent struct {
	root    int32
	class   string
	choices []client.RuleStep
}

func (m crushMap) descents(pool client.Pool) []descent {
	var all []descent
	for _, step := range m.rules[pool.Rule].Steps {
		switch {
		case step.Op == "take":
			name, class, _ := strings.Cut(step.Item, "~")
			all = append(all, descent{root: m.byName[name], class: class})
		case strings.HasPrefix(step.Op, "choose") && len(all) > 0:
			all[len(all)-1].choices = append(all[len(all)-1].choices, step)
		}
	}
	return all
}

// below lists the nodes of a type at or under a node.
func (m crushMap) below(id int32, nodeType string) []int32 {
	if m.nodes[id].Type == nodeType {
		return []int32{id}
	}
	var found []int32
	for _, child := range m.nodes[id].Children {
		found = append(found, m.below(child, nodeType)...)
	}
	return found
}

func (m crushMap) osdsBelow(id int32, class string) []int32 {
	return slices.DeleteFunc(m.below(id, "osd"), func(osd int32) bool { return class != "" && m.nodes[osd].Class != class })
}

// scope lists the OSDs that a pool's rule can reach.
func (m crushMap) scope(pool client.Pool) []int32 {
	var osds []int32
	for _, d := range m.descents(pool) {
		osds = append(osds, m.osdsBelow(d.root, d.class)...)
	}
	slices.Sort(osds)
	return slices.Compact(osds)
}

// places is the most copies of a PG that the pool's rule can put on usable OSDs.
func (m crushMap) places(pool client.Pool, usable func(int32) bool) int {
	var under func(id int32, class string, choices []client.RuleStep) int
	under = func(id int32, class string, choices []client.RuleStep) int {
		if len(choices) == 0 {
			if slices.ContainsFunc(m.osdsBelow(id, class), usable) {
				return 1
			}
			return 0
		}
		var counts []int
		for _, bucket := range m.below(id, choices[0].Type) {
			counts = append(counts, under(bucket, class, choices[1:]))
		}
		want := choices[0].Num
		if want <= 0 { // relative to the pool's size
			want = max(pool.Size+want, 0)
		}
		slices.Sort(counts)
		total := 0
		for _, count := range counts[max(len(counts)-want, 0):] {
			total += count
		}
		return total
	}
	total := 0
	for _, d := range m.descents(pool) {
		total += under(d.root, d.class, d.choices)
	}
	return min(total, pool.Size)
}

// domainType is the kind of bucket that a pool keeps its copies apart by.
func (m crushMap) domainType(pool client.Pool) string {
	nodeType := "osd"
	for _, d := range m.descents(pool) {
		for _, choice := range d.choices {
			if choice.Type != "osd" {
				nodeType = choice.Type
			}
		}
	}
	return nodeType
}

// ancestor is the nearest node at or above id that has one of the types.
func (m crushMap) ancestor(id int32, types ...string) (int32, bool) {
	for ok := true; ok; id, ok = m.parent[id] {
		if slices.Contains(types, m.nodes[id].Type) {
			return id, true
		}
	}
	return 0, false
}

// failureDomain names the narrowest bucket, a host at least, that any of the pools treats as one.
func (m crushMap) failureDomain(id int32, pools []client.Pool) string {
	host, ok := m.parent[id]
	if !ok {
		return ""
	}
	var types []string
	for _, pool := range pools {
		types = append(types, m.domainType(pool))
	}
	if bucket, ok := m.ancestor(id, types...); ok && bucket != id {
		return m.nodes[bucket].Name
	}
	return m.nodes[host].Name
}
