package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func read(text string) (string, error) {
	documents, err := Read("f", strings.NewReader(text))
	var out bytes.Buffer
	for _, d := range documents {
		fmt.Fprintf(&out, "%d", d.Line)
		if err := json.Compact(&out, d.JSON); err != nil {
			return "", err
		}
	}
	return out.String(), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"b: 1\na: [x, 2.5, null, {}, []]":                              `1{"b":1,"a":["x",2.5,null,{},[]]}`,
		"\ufeff# note\r\n---\r\n---\r\na: 1\r\n---\r\nb: 2\r\n---\r\n": `4{"a":1}6{"b":2}`,
		"\xff\xfea\x00:\x00 \x001\x00":                                 `1{"a":1}`,
		"{apiVersion: v1, kind: List, items: [{a: 1}, {b: 2}]}":        `1{"a":1}1{"b":2}`,
		"- a: 1\n- b: 2\n":                                             `1{"a":1}2{"b":2}`,
		"\n [\n\t{\"a\": \"\\/:\"},\n\t{\"a\": 2}\n]\n":                `3{"a":"\/:"}4{"a":2}`,
		"{\"a\": 1}\n{\"a\": 2}\n [{\"a\": 3}]":                        `1{"a":1}2{"a":2}3{"a":3}`,
		"{\"a\": 1} # note\n---\n{\"a\": 2}":                           `1{"a":1}3{"a":2}`,
		"[]":                                                           ``,
		"{a: yes, b: 'no', c: n, d: Off, e: 2026-01-02, 7: x}":         `1{"a":true,"b":"no","c":"n","d":false,"e":"2026-01-02","7":"x"}`,
		"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: *x":                 `1{"a":{"p":1,"q":2},"b":{"q":3,"p":1},"c":{"p":1,"q":2}}`,
	} {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb, mergeBomb := "a0: &a0 [x, x]\n", "a0: &a0 {}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		mergeBomb += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, test := range []struct{ text, want string }{
		{"", "f: holds no document"},
		{"# note\n---\n", "f: holds no document"},
		{"a: 1\n---\nb: 1\nb: 2", `f:4: the key "b" appears twice`},
		{"{\"a\": {\"b\": 1,\n\"\\u0062\": 2}}", `f:2: the key "b" appears twice`},
		{"a: 1\nsize: 2T:\n", "line 2: mapping values are not allowed in this context; check"},
		{"a: {{ value }}", "f:1: a key must be text"},
		{"a:\n\tb: 1", "not tabs"},
		{"a: !secret x", "tag"},
		{"a: .inf", "not a usable number"},
		{"a: {<<: 1}", "only a mapping"},
		{"{\"a\": \"\xe9\"}", "UTF-8"},
		{"a: &a [*a]", "nested deeper"},
		{"a: &a {<<: *a}", "nested deeper"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper"},
		{"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper"},
		{bomb, "aliases expand"},
		{mergeBomb, "aliases expand"},
		{"a: " + strings.Repeat("x", MaxYAMLBytes), "limit of 8 MiB"},
		{strings.Repeat(" ", MaxBytes+1), "limit of 64 MiB"},
	} {
		if _, err := read(test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.60q: got %v, want %s", test.text, err, test.want)
		}
	}
	if _, err := ReadFiles(strings.NewReader("a: 1"), Stdin, Stdin); err == nil {
		t.Error("standard input was read twice")
	}
}
