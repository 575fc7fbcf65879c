package printable_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stowage-dev/stowage/internal/printable"
)

func FuzzNote(f *testing.F) {
	for _, seed := range []string{"plain\ttext\n", "\x1b]0;title\a\r", "\x9b2J \u009b2J \u202egnp.exe", strings.Repeat("盘", 400)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		note := printable.Note(text)
		if len(note) > 1024 || !utf8.ValidString(note) || strings.ContainsAny(note, "\x00\a\b\r\x1b\x7f\u009b\u202e\u2066") {
			t.Errorf("the note is %q", note)
		}
		if harmless := utf8.ValidString(text) && !strings.ContainsFunc(text, printable.Steers); harmless && (!strings.HasPrefix(text, note) || len(note) < min(len(text), 1021)) {
			t.Errorf("harmless text became %q", note)
		}
	})
}

func TestALongListIsCutAndCounted(t *testing.T) {
	for want, got := range map[string]string{
		"":                    printable.Few(nil, 2),
		"a, b":                printable.Few([]string{"a", "b"}, 2),
		"a, b and 1 more":     printable.Few([]string{"a", "b", "c"}, 2),
		"a, b; c; and 7 more": printable.FewOf([]string{"a, b", "c"}, 9),
		"9 in all":            printable.FewOf(nil, 9),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
