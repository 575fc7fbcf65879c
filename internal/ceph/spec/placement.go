package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Placement says where a service's daemons run, and how many there are. A zero count is one not given.
type Placement struct {
	Label        string          `json:"label,omitempty"`
	Hosts        []HostPlacement `json:"hosts,omitempty"`
	Count        int             `json:"count,omitempty"`
	CountPerHost int             `json:"count_per_host,omitempty"`
	HostPattern  HostPattern     `json:"host_pattern,omitzero"`
}

// IsZero tells whether nothing is given. Such a placement matches every host.
func (p Placement) IsZero() bool { return !p.SelectsHosts() && p.Count == 0 && p.CountPerHost == 0 }

// SelectsHosts tells whether there is a list of hosts, a label or a pattern.
func (p Placement) SelectsHosts() bool {
	return len(p.Hosts) > 0 || p.Label != "" || !p.HostPattern.IsZero()
}

// UnmarshalJSON reads the mapping form.
func (p *Placement) UnmarshalJSON(data []byte) error {
	all, err := members(data)
	if err != nil {
		return err
	}
	*p = Placement{}
	if err := formOf(p).fill(all); err != nil {
		return err
	}
	for _, m := range all {
		if !isNull(m.value) && (m.name == "count" && p.Count == 0 || m.name == "count_per_host" && p.CountPerHost == 0) {
			return fmt.Errorf("%s must be at least 1", m.name)
		}
	}
	return nil
}

// Validate checks that the fields fit together.
func (p Placement) Validate() error {
	switch {
	case p.Count < 0 || p.CountPerHost < 0:
		return errors.New("a count must be at least 1")
	case len(p.Hosts) > 0 && p.Label != "":
		return errors.New("give hosts or a label, not both")
	case len(p.Hosts) > 0 && !p.HostPattern.IsZero():
		return errors.New("give hosts or a pattern, not both")
	case p.Count > 0 && p.CountPerHost > 0:
		return errors.New("give a count or a count per host, not both")
	case p.CountPerHost > 0 && !p.SelectsHosts():
		return errors.New("a count per host needs hosts, a label or a pattern")
	}
	for _, host := range p.Hosts {
		if err := host.validate(); err != nil {
			return err
		}
		if p.CountPerHost > 0 && (host.Network != "" || host.Name != "") {
			return fmt.Errorf("a count per host cannot go with the network or daemon name in %q", host)
		}
	}
	_, err := p.HostPattern.compile()
	return err
}

// String is the form that `ls` prints.
func (p Placement) String() string {
	var parts []string
	for _, host := range p.Hosts {
		parts = append(parts, host.String())
	}
	if p.Count > 0 {
		parts = append(parts, "count:"+strconv.Itoa(p.Count))
	}
	if p.CountPerHost > 0 {
		parts = append(parts, "count-per-host:"+strconv.Itoa(p.CountPerHost))
	}
	if p.Label != "" {
		parts = append(parts, "label:"+p.Label)
	}
	if !p.HostPattern.IsZero() {
		parts = append(parts, p.HostPattern.String())
	}
	return strings.Join(parts, ";")
}

// Match names the hosts that qualify, before any count. Listed hosts come in
// the order listed, repeats included. An invalid pattern matches nothing.
func (p Placement) Match(hosts []Host) []string {
	matches := []string{}
	if len(p.Hosts) > 0 {
		known := make(map[string]bool, len(hosts))
		for _, host := range hosts {
			known[host.Hostname] = true
		}
		for _, listed := range p.Hosts {
			if known[listed.Hostname] {
				matches = append(matches, listed.Hostname)
			}
		}
		return matches
	}
	pattern, err := p.HostPattern.compile()
	if err != nil {
		return matches
	}
	for _, host := range hosts {
		if (p.Label == "" || slices.Contains(host.Labels, p.Label)) && (p.HostPattern.IsZero() || pattern.MatchString(host.Hostname)) {
			matches = append(matches, host.Hostname)
		}
	}
	return matches
}

// TargetCount is the number of daemons that the placement asks for.
func (p Placement) TargetCount(hosts []Host) int {
	if p.Count > 0 {
		return p.Count
	}
	return len(p.Match(hosts)) * max(p.CountPerHost, 1)
}

// ParsePlacement reads and validates the string form, such as "3 label:mon".
func ParsePlacement(text string) (Placement, error) {
	p, err := readPlacement(splitPlacement(text))
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		return Placement{}, fmt.Errorf("placement %.200q: %w", text, err)
	}
	return p, nil
}

func splitPlacement(text string) []string {
	switch {
	case strings.Contains(text, " "):
		return strings.Split(text, " ")
	case strings.Contains(text, ";"):
		return strings.Split(text, ";")
	case !strings.Contains(text, "["): // commas in brackets belong to an address vector
		return strings.Split(text, ",")
	}
	return []string{text}
}

func readPlacement(tokens []string) (Placement, error) {
	var p Placement
	var leading string
	if integer.MatchString(tokens[0]) {
		leading, tokens = tokens[0], tokens[1:]
	}
	for _, token := range tokens {
		if err := p.addToken(token); err != nil {
			return p, err
		}
	}
	if leading == "" || p.Count != 0 {
		return p, nil
	}
	return p, setCount(&p.Count, "count", leading)
}

func (p *Placement) addToken(token string) error {
	keyword, value, hasColon := strings.Cut(token, ":")
	switch {
	case token == "":
		return nil
	case hasColon && keyword == "count":
		return setCount(&p.Count, keyword, value)
	case hasColon && keyword == "count-per-host":
		return setCount(&p.CountPerHost, keyword, value)
	case hasColon && keyword == "label":
		return setOnce(&p.Label, "label", value)
	case hasColon && keyword == "regex":
		p.HostPattern.Regex = true
		return setOnce(&p.HostPattern.Pattern, "pattern", value)
	case strings.Contains(token, "label:") || strings.Contains(token, "regex:"):
		return fmt.Errorf("%q is not a host; label: and regex: must start a word", token)
	case strings.ContainsAny(token, ":=") || !strings.ContainsAny(token, "[]?*"):
		p.Hosts = append(p.Hosts, parseHostPlacement(token))
		return nil
	}
	return setOnce(&p.HostPattern.Pattern, "pattern", token)
}

// integer is what Python's int() takes.
var integer = regexp.MustCompile(`^\s*[+-]?\d+(_\d+)*\s*$`)

func setCount(count *int, name, text string) error {
	if *count != 0 {
		return fmt.Errorf("%s is given twice", name)
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10, 32)
	if err != nil || n < 1 || !integer.MatchString(text) {
		return fmt.Errorf("%s must be a whole number of at least 1, not %q", name, text)
	}
	*count = int(n)
	return nil
}

func setOnce(field *string, name, value string) error {
	switch {
	case value == "":
		return fmt.Errorf("the %s is empty; * selects every host", name)
	case *field != "":
		return fmt.Errorf("there can be only one %s", name)
	}
	*field = value
	return nil
}
