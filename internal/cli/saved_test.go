package cli_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stowage-dev/stowage/test/clitest"
)

func inUTF16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
}

// savings are what editors, Windows and a paste do to any file.
var savings = map[string]func(string) string{
	"a byte order mark":    func(text string) string { return "\ufeff" + text },
	"CRLF":                 strings.NewReplacer("\n", "\r\n").Replace,
	"blanks at line ends":  strings.NewReplacer("\n", "  \n").Replace,
	"empty lines":          strings.NewReplacer("\n", "\n\n").Replace,
	"no last line end":     strings.TrimSpace,
	"a comment":            func(text string) string { return "# für später\n" + text },
	"UTF-16 of PowerShell": func(text string) string { return inUTF16(unicode.LittleEndian)(strings.ReplaceAll(text, "\n", "\r\n")) },
	"big-endian UTF-16":    inUTF16(unicode.BigEndian),
}

func TestEveryFormatAsPeopleSaveIt(t *testing.T) {
	const examples = "../../examples/"
	for file, line := range map[string]string{
		"services.yaml":     "plan spec -f -",
		"drive-groups.yaml": "plan spec -f -",
		"hosts.json":        "plan placement --hosts - label:osd",
		"devices.json":      "plan disks -f " + examples + "drive-groups.yaml --inventory -",
		"lscpu.txt":         "plan cores --lscpu - --num-exclusive-cores 2",
	} {
		clean, err := os.ReadFile(examples + file)
		if err != nil {
			t.Fatal(err)
		}
		args := append(strings.Fields(line), "-o", "json")
		want := clitest.CLI{Stdin: string(clean)}.OK(t, args...)
		for how, save := range savings {
			if got := (clitest.CLI{Stdin: save(string(clean))}).Run(t, args...); got != want {
				t.Errorf("%s with %s gave %+v", file, how, got)
			}
		}
	}
}
