package scene

import (
	"slices"
	"strings"
)

// PageSize is the most hosts that are drawn at once.
const PageSize = 12

// Filter is a kind of host to show. The empty one, and any that is unknown, shows all.
type Filter string

var filters = map[Filter]func(*Host) bool{
	"trouble": func(h *Host) bool { return h.Worst >= Warning },
	"work":    func(h *Host) bool { return h.hasWork },
	"free":    func(h *Host) bool { return h.hasFreeDisk },
}

// Query chooses hosts.
type Query struct {
	// Search has words that must all be found in a host, or in it and one of its parts.
	Search string
	Filter Filter
	// Page counts from 0. One past the end is the last.
	Page int
}

// Listing is one page of hosts, and a dot for every host there is.
type Listing struct {
	Hosts []Found `json:"hosts,omitempty"`
	// Counts has the number of hosts that each filter lets through of those that the search found.
	Counts map[Filter]int `json:"counts"`
	Page   int            `json:"page"`
	Pages  int            `json:"pages"`
	Dots   []Dot          `json:"dots,omitempty"`
}

// Found is a host, and the keys of its parts that the search found.
type Found struct {
	*Host
	Matches []string `json:"matches,omitempty"`
}

// Dot is a host on the map of all.
type Dot struct {
	Name   string `json:"name"`
	Level  Level  `json:"level"`
	Chosen bool   `json:"chosen"`
}

// Find answers a query.
func (s *Scene) Find(query Query) Listing {
	found := s.search(query.Search)
	listing := Listing{Counts: map[Filter]int{"": len(found)}}
	for name, passes := range filters {
		listing.Counts[name] = len(passing(found, passes))
	}
	if passes := filters[query.Filter]; passes != nil {
		found = passing(found, passes)
	}
	listing.Pages = (len(found) + PageSize - 1) / PageSize
	listing.Page = max(min(query.Page, listing.Pages-1), 0)
	listing.Hosts = found[listing.Page*PageSize : min((listing.Page+1)*PageSize, len(found))]
	chosen := map[*Host]bool{}
	for _, f := range found {
		chosen[f.Host] = true
	}
	for _, host := range s.hosts {
		listing.Dots = append(listing.Dots, Dot{host.Name, host.Worst, chosen[host]})
	}
	slices.SortFunc(listing.Dots, func(a, b Dot) int { return byName(a.Name, b.Name) })
	return listing
}

func passing(found []Found, passes func(*Host) bool) []Found {
	return slices.DeleteFunc(slices.Clone(found), func(f Found) bool { return !passes(f.Host) })
}

// search tries whole words first, so that osd.1 does not bring osd.100.
func (s *Scene) search(text string) (found []Found) {
	for _, edge := range []string{" ", ""} {
		words := strings.Fields(searchable(text))
		for i := range words {
			words[i] = edge + words[i] + edge
		}
		for _, host := range s.hosts {
			if matches, ok := host.match(words); ok {
				found = append(found, Found{host, matches})
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

func (h *Host) match(words []string) (keys []string, ok bool) {
	rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(h.words, word) })
	if len(rest) == 0 {
		return nil, true
	}
	for _, part := range h.parts() {
		if !slices.ContainsFunc(rest, func(word string) bool { return !strings.Contains(part.words, word) }) {
			keys = append(keys, part.Key)
		}
	}
	return keys, len(keys) > 0
}

// index gathers the words that the part is found by.
func (p *Part) index() {
	words := append([]string{p.Name, p.Key, p.Use}, p.Remarks...)
	for _, fact := range p.Facts {
		words = append(words, fact.Text)
		// A daemon's state is labelled with its name.
		if strings.Contains(fact.Label, ".") {
			words = append(words, fact.Label)
		}
	}
	p.words = " " + searchable(strings.Join(words, " ")) + " "
}

var punctuation = strings.NewReplacer(",", " ", ":", " ", ";", " ")

func searchable(text string) string { return punctuation.Replace(strings.ToLower(text)) }
