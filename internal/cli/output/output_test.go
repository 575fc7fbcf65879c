package output

import (
	"strings"
	"testing"
)

func TestATableKeepsHostileTextInItsCell(t *testing.T) {
	table := NewTable("MODEL", "SIZE")
	table.Row("a\x1b[2J\nb\u202e", "1")
	var out strings.Builder
	if err := table.Print(&out); err != nil {
		t.Fatal(err)
	}
	if want := "MODEL     SIZE\na\ufffd[2J b\ufffd  1\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestProgressInAPipeIsOneLineForEachChange(t *testing.T) {
	var out strings.Builder
	progress := NewProgress(&out)
	for _, done := range []int64{0, 0, 2, 9} {
		progress.Show(Bar(done, 4))
	}
	progress.Close()
	if want := "[--------------------]\n[##########----------]\n[####################]\n"; out.String() != want {
		t.Errorf("got %q", &out)
	}
}
