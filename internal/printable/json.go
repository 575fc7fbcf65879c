package printable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// escape matches each of JSON's escapes, and takes a pair of surrogates as one.
var escape = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u[dD][89a-fA-F]..|.)`)

// JSON respells well-formed JSON so that it steers no terminal and a YAML parser reads it. The values stay the same.
func JSON(text []byte) []byte {
	text = escape.ReplaceAllFunc(text, func(found []byte) []byte {
		var character string
		if len(found) == 2 && found[1] != '/' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, found), &character) != nil {
			return found
		}
		return []byte(character) // YAML has no surrogates, and no escape for a slash
	})
	var out bytes.Buffer
	for {
		at := bytes.IndexFunc(text, needsEscape)
		if at < 0 {
			return append(out.Bytes(), text...)
		}
		r, width := utf8.DecodeRune(text[at:])
		fmt.Fprintf(&out, `%s\u%04x`, text[:at], r)
		text = text[at+width:]
	}
}

// needsEscape leaves out ASCII's controls, which JSON has only as white space.
func needsEscape(r rune) bool {
	return r > '~' && (Steers(r) || unicode.In(r, unicode.Zl, unicode.Zp) || r == '\ufeff' || r == '\ufffe' || r == '\uffff')
}

// YAML is yaml.Marshal, which by itself fails on some of those characters.
func YAML(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(JSON(text))
}
