package doctor

import (
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/doctor"
)

func TestAFaultOnEveryHostTakesOneScreen(t *testing.T) {
	findings := append(slices.Repeat([]doctor.Finding{{Reason: "Common"}}, 500), doctor.Finding{Reason: "Rare", Subject: "the rare one"})
	var s screen
	s.findings(findings, false)
	if text := s.String(); strings.Count(text, "\n") > 20 || !strings.Contains(text, "the rare one") || !strings.Contains(text, "495 more") {
		t.Error(text)
	}
}
