package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/doctor"
	"github.com/stowage-dev/stowage/internal/shell"
)

// alike is how many findings of one reason are shown, since a fault may be on every one of 500 hosts.
const alike = 5

// screen is text whose lines may hold anyone's words.
type screen struct{ strings.Builder }

func (s *screen) line(format string, args ...any) {
	fmt.Fprintln(s, strings.TrimRight(output.Line(fmt.Sprintf(format, args...)), " "))
}

func printReport(w io.Writer, report *doctor.Report, all bool) error {
	var s screen
	s.versions(report.Versions)
	for _, check := range report.Checks {
		s.line("%-9s%-17s%s", check.Status, check.Name, check.Detail)
		for _, unseen := range check.Unseen {
			s.line("    could not look: %s", unseen)
		}
		s.findings(check.Findings, all)
	}
	s.line("")
	if report.ReplaceNext != nil {
		s.line("Replace next: %s", report.ReplaceNext)
	}
	summary := output.Count(report.Count(doctor.Failure), "failure") + ", " + output.Count(report.Count(doctor.Warning), "warning")
	if blind := report.Blind(); blind > 0 {
		summary += "; " + output.Count(blind, "check") + " could not look"
	}
	s.line("%s.", summary)
	_, err := io.WriteString(w, s.String())
	return err
}

func (s *screen) versions(v doctor.Versions) {
	for _, row := range []struct {
		name     string
		releases []string
	}{
		{"Stowage", []string{v.CLI}}, {"Operator", v.Operator}, {"Agents", v.Agents},
		{"Kubernetes", []string{v.Kubernetes}}, {"Runtimes", v.Runtimes}, {"Rook", v.Rook}, {"Ceph", v.Ceph},
	} {
		if len(row.releases) > 0 {
			s.line("%-12s%s", row.name, strings.Join(row.releases, ", "))
		}
	}
	s.line("")
}

func (s *screen) findings(findings []doctor.Finding, all bool) {
	shown, hidden := map[string]int{}, 0
	for _, f := range findings {
		if shown[f.Reason]++; shown[f.Reason] > alike && !all {
			hidden++
			continue
		}
		s.line("    %s: %s: %s", f.Severity, f.Subject, f.Message)
		s.line("        %s", f.Fix)
		if len(f.Command) > 0 {
			s.line("        $ %s", shell.Line(f.Command))
		}
	}
	if hidden > 0 {
		s.line("    and %d more like these, which -o wide shows", hidden)
	}
}
