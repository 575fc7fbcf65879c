// Package security_test holds a real API server, with Stowage installed, to docs/security.md.
package security_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var (
	server    *apiserver.Server
	installed = settings.Default()
)

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Rook: rookcrds.V120}) }

var must = expect.NoError

// table returns the cells of the page's table under a heading, without its head.
func table(t *testing.T, heading string) (rows [][]string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/security.md")
	must(t, err)
	_, section, found := strings.Cut(string(page), "# "+heading+"\n")
	if !found {
		t.Fatalf("docs/security.md has no heading %s", heading)
	}
	section, _, _ = strings.Cut(section, "\n#")
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			rows = append(rows, cells[1:len(cells)-1])
		}
	}
	return rows[min(2, len(rows)):]
}

var code = regexp.MustCompile("`([^`]+)`")

// quoted lists what a cell has in backquotes.
func quoted(cell string) (words []string) {
	for _, match := range code.FindAllStringSubmatch(cell, -1) {
		words = append(words, match[1])
	}
	return words
}
