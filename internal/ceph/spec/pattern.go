package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPattern is a DriveGroup's limit too.
const maxPattern = 1024

// HostPattern selects hosts by name: a case-sensitive glob, or a regular expression anchored at its start.
type HostPattern struct {
	Pattern string
	Regex   bool
}

type patternMapping struct {
	Pattern string `json:"pattern"`
	Type    string `json:"pattern_type"`
}

// IsZero tells whether there is no pattern.
func (p HostPattern) IsZero() bool { return p.Pattern == "" }

func (p HostPattern) String() string {
	if p.Regex {
		return "regex:" + p.Pattern
	}
	return p.Pattern
}

// MarshalJSON writes a glob as text, and a regular expression as a mapping.
func (p HostPattern) MarshalJSON() ([]byte, error) {
	if p.Regex {
		return json.Marshal(patternMapping{Pattern: p.Pattern, Type: "regex"})
	}
	return json.Marshal(p.Pattern)
}

// UnmarshalJSON reads either form.
func (p *HostPattern) UnmarshalJSON(data []byte) error {
	if isText(data) || isNull(data) {
		return json.Unmarshal(data, &p.Pattern)
	}
	var mapping patternMapping
	switch err := decodeObject(data, &mapping); {
	case err != nil:
		return err
	case mapping.Pattern == "":
		return errors.New("pattern is required")
	case !slices.Contains([]string{"", "fnmatch", "regex"}, mapping.Type):
		return fmt.Errorf("pattern_type must be fnmatch or regex, not %q", mapping.Type)
	}
	*p = HostPattern{Pattern: mapping.Pattern, Regex: mapping.Type == "regex"}
	return nil
}

func (p HostPattern) compile() (*regexp.Regexp, error) {
	if utf8.RuneCountInString(p.Pattern) > maxPattern {
		return nil, fmt.Errorf("the pattern is longer than the limit of %d characters; give the hosts a label", maxPattern)
	}
	if !p.Regex {
		return regexp.Compile("^" + translateGlob([]rune(p.Pattern)) + "$")
	}
	// Checked alone first: the wrapping would balance a pattern such as ")(".
	if _, err := regexp.Compile(p.Pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + p.Pattern + ")")
}

// translateGlob follows Python's fnmatch, where path.Match differs: "!" negates
// a set, a backslash escapes nothing, and an unclosed "[" stands for itself.
func translateGlob(glob []rune) string {
	var out strings.Builder
	for i := 0; i < len(glob); i++ {
		switch end := setEnd(glob, i); {
		case glob[i] == '*':
			out.WriteString(".*")
		case glob[i] == '?':
			out.WriteString(".")
		case end > 0:
			out.WriteString(translateSet(glob[i+1 : end]))
			i = end
		default:
			out.WriteString(regexp.QuoteMeta(string(glob[i])))
		}
	}
	return out.String()
}

// setEnd finds the "]" that closes a set opening at start, or returns 0. A set's first member may be "]".
func setEnd(glob []rune, start int) int {
	if glob[start] != '[' {
		return 0
	}
	second := start + 2
	if start+1 < len(glob) && glob[start+1] == '!' {
		second++
	}
	for i := second; i < len(glob); i++ {
		if glob[i] == ']' {
			return i
		}
	}
	return 0
}

func translateSet(set []rune) string {
	class := "["
	if set[0] == '!' {
		class, set = "[^", set[1:]
	}
	class += `\x00` // in no host name; keeps the class valid when its only range runs backwards
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high, i = set[i+2], i+2
		}
		if low <= high {
			class += fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
		}
	}
	return class + "]"
}
