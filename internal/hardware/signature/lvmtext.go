package signature

import (
	"maps"
	"slices"
	"strings"
)

// Real metadata nests four deep, with two sections for each volume.
const (
	maxLVMDepth    = 8
	maxLVMSections = 8192
)

// section is one pair of braces in LVM's metadata text. A single value is a list of one.
type section struct {
	values   map[string][]string
	sections map[string]*section
}

func (s *section) value(key string) string {
	if values := s.values[key]; len(values) == 1 {
		return values[0]
	}
	return ""
}

// each yields the subsections by name. A nil section has none.
func (s *section) each(yield func(string, *section) bool) {
	if s == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.sections)) {
		if !yield(name, s.sections[name]) {
			return
		}
	}
}

type lvmParser struct {
	rest     string
	sections int
}

func parseLVMText(text string) (*section, bool) {
	p := lvmParser{rest: strings.TrimRight(text, "\x00")}
	root, ok := p.section(0)
	return root, ok && len(root.sections) > 0
}

func (p *lvmParser) section(depth int) (*section, bool) {
	if p.sections++; depth > maxLVMDepth || p.sections > maxLVMSections {
		return nil, false
	}
	s := &section{values: map[string][]string{}, sections: map[string]*section{}}
	for ok := true; ok; {
		name := p.token()
		switch name {
		case "":
			return s, depth == 0
		case "}":
			return s, depth > 0
		}
		switch p.token() {
		case "{":
			s.sections[name], ok = p.section(depth + 1)
		case "=":
			s.values[name], ok = p.values()
		default:
			ok = false
		}
	}
	return nil, false
}

func (p *lvmParser) values() (values []string, ok bool) {
	token := p.token()
	if token != "[" {
		return []string{strings.Trim(token, `"`)}, token != ""
	}
	for token = p.token(); token != "]" && token != ""; token = p.token() {
		if token != "," {
			values = append(values, strings.Trim(token, `"`))
		}
	}
	return values, token == "]"
}

// token returns the next word, mark or quoted string, or nothing at the end.
func (p *lvmParser) token() string {
	const space, marks = " \t\r\n", "{}[]=,"
	for p.rest = strings.TrimLeft(p.rest, space); strings.HasPrefix(p.rest, "#"); p.rest = strings.TrimLeft(p.rest, space) {
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
	end := len(p.rest)
	if strings.HasPrefix(p.rest, `"`) {
		end = quotedLength(p.rest)
	} else if at := strings.IndexAny(p.rest, space+marks); at >= 0 {
		end = max(at, 1)
	}
	token := p.rest[:end]
	p.rest = p.rest[end:]
	return token
}

func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}
