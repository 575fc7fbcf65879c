package output

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/printable"
)

// FuzzAnyTextIsShownAsText checks that a cell stays in its row, and that programs get the value whole.
func FuzzAnyTextIsShownAsText(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b]0;title\a\r\nfalse row", "\x7f", "\u009b2J", "a\u0085b", "\u202egnp.exe", `\ud83d\/`, "\ufffe", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var shown strings.Builder
		table := NewTable("MODEL", "SIZE")
		table.Row(text, "1")
		if err := table.Print(&shown); err != nil || strings.Count(shown.String(), "\n") != 2 || printable.Text(shown.String()) != shown.String() {
			t.Errorf("the table is %q: %v", &shown, err)
		}
		want := "model " + string([]rune(text))
		for _, format := range []Format{JSON, JSONPretty, YAML} {
			var got struct{ Model string }
			shown.Reset()
			err := format.Encode(&shown, map[string]string{"model": want})
			if err == nil {
				err = yaml.Unmarshal([]byte(shown.String()), &got)
			}
			// YAML's writer escapes the controls, but not the marks of direction.
			steers := func(r rune) bool { return printable.Steers(r) && (format != YAML || r < 0x100) }
			if err != nil || got.Model != want || strings.ContainsFunc(shown.String(), steers) {
				t.Errorf("in %s it is %q: %v", format, &shown, err)
			}
		}
	})
}
