package doctor

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/doctor"
)

func TestAShellReadsAPrintedCommandAsItsArguments(t *testing.T) {
	args := []string{"plain", "", "it's $(echo x) `echo y`", `{"spec":{"a":false}}`, "*", "~", "a;b", `\`}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+shellLine(args)).Output()
	if err != nil || string(out) != strings.Join(args, "\n")+"\n" {
		t.Errorf("the shell read %q: %v", out, err)
	}
}

func TestAFaultOnEveryHostTakesOneScreen(t *testing.T) {
	findings := append(slices.Repeat([]doctor.Finding{{Reason: "Common"}}, 500), doctor.Finding{Reason: "Rare", Subject: "the rare one"})
	var s screen
	s.findings(findings, false)
	if text := s.String(); strings.Count(text, "\n") > 20 || !strings.Contains(text, "the rare one") || !strings.Contains(text, "495 more") {
		t.Error(text)
	}
}
