package cli_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/cli/output"
)

// onATerminal gives what a terminal of 40 columns receives for these statuses.
func onATerminal(t *testing.T, statuses ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	fd := int(screen.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 40})); err != nil {
		t.Fatal(err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	progress := output.NewProgress(terminal)
	for _, status := range statuses {
		progress.Show(status)
	}
	progress.Close()
	fmt.Fprint(terminal, "$")
	shown, err := bufio.NewReader(screen).ReadString('$')
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.TrimSuffix(shown, "$"), "\r\n", "\n")
}

func TestProgressOnATerminal(t *testing.T) {
	const erase, up = "\r\x1b[K", "\x1b[A\x1b[K"
	advice := strings.Repeat("wait ", 9)
	bar := output.Bar(1, 2) + advice
	for _, test := range []struct{ term, noColor, want string }{
		{"xterm", "", "one" + erase + advice + "\n" + bar + erase + up + "done\n"},
		{"xterm", "1", "one\n" + advice + "\n" + bar + "\ndone\n"},
		{"dumb", "", "one\n" + advice + "\n" + bar + "\ndone\n"},
	} {
		t.Setenv("TERM", test.term)
		t.Setenv("NO_COLOR", test.noColor)
		if got := onATerminal(t, "one", advice, bar, "done"); got != test.want {
			t.Errorf("TERM=%s NO_COLOR=%s: got %q, want %q", test.term, test.noColor, got, test.want)
		}
	}
}
