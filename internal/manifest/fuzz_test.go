package manifest

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func decoded(t *testing.T, documents []Document) []any {
	values := make([]any, len(documents))
	for i, document := range documents {
		decoder := json.NewDecoder(bytes.NewReader(document.JSON))
		decoder.UseNumber()
		if err := decoder.Decode(&values[i]); err != nil || !json.Valid(document.JSON) {
			t.Fatalf("%s is %q, which is not JSON: %v", document, document.JSON, err)
		}
	}
	return values
}

// FuzzRead checks that whatever is read is JSON within the limits, and means the same when it is read again as JSON.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"b: 1\na: [x, 2.5, null, {}, [], yes, 0x1f, 'a,']\n---\n- c: |\n    d\n", "a: &x {p: 1}\nb: {<<: [*x], q: *x}", "\xff\xfea\x00:\x00 \x001\x00",
		`{"a": "\"\\", "b": [{"a": 1e3}]} [{"c": {}}]`, "{apiVersion: v1, kind: List, items: [{a: 1}]}", "a: &a [*a]", "? a\n: !!str 1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := Read("f", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		values := decoded(t, documents)
		for i, document := range documents {
			if _, err := checkJSON(document.JSON); err != nil || document.Line < 1 || document.Line > len(text) {
				t.Fatalf("%s is %s: %v", document, document.JSON, err)
			}
			if _, kind := document.Kind(); document.JSON[0] != '{' || kind == "List" {
				continue
			}
			again, err := Read("f", bytes.NewReader(document.JSON))
			if err != nil || !reflect.DeepEqual(decoded(t, again), values[i:i+1]) {
				t.Errorf("%s was read again as %v: %v", document.JSON, again, err)
			}
		}
	})
}

// FuzzTextSurvivesEveryWriter has two other libraries write a value, which must reach a kind's field unchanged.
func FuzzTextSurvivesEveryWriter(f *testing.F) {
	for _, seed := range []string{"on", "1e3", "a: b # c", "two\nlines", "\x7f", "a\u0085b", "\U0001F4BE", "\ufffe", "<<", "~"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		type kind struct {
			Spec map[string]string `json:"spec"`
		}
		want := kind{map[string]string{"value": strings.ToValidUTF8(value, "?")}}
		asJSON, _ := json.Marshal(want)
		quoted, _ := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: want.Spec["value"]})
		// Python and jq -a write such a character as two surrogates.
		ascii := bytes.ReplaceAll(asJSON, []byte("\U0001F4BE"), []byte(`\ud83d\udcbe`))
		for _, text := range []string{string(asJSON), string(ascii), "spec:\n  value: " + string(quoted)} {
			var got kind
			documents, err := Read("f", strings.NewReader(text))
			if err == nil {
				err = documents[0].Decode(&got)
			}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q gave %q: %v", text, got, err)
			}
		}
	})
}
