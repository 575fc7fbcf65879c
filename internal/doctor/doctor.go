// Package doctor finds what is wrong with a cluster, and says how to put it right.
// Observe reads the cluster once, and Diagnose is a pure function of what it saw.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Failure is something that does not work, or data at risk.
	Failure Severity = "failure"
	// Warning works today, and needs attention.
	Warning Severity = "warning"
	// Note is worth knowing.
	Note Severity = "note"
)

var gravestFirst = []Severity{Failure, Warning, Note}

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	StatusOK      Status = "ok"
	StatusWarning Status = "warning"
	StatusFailure Status = "failure"
	// StatusUnknown could not read something that it needs.
	StatusUnknown Status = "unknown"
	// StatusSkipped has nothing to look at.
	StatusSkipped Status = "skipped"
)

// Finding is one thing that is wrong, and its fix.
type Finding struct {
	Severity Severity `json:"severity"`
	// Reason is a stable word for the kind of finding.
	Reason  string `json:"reason"`
	Subject string `json:"subject"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Command is the fix or its first step, as a list of arguments. It erases nothing.
	Command []string `json:"command,omitempty"`
}

// Result is what one check found.
type Result struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail says why the check was skipped, or how much it covers.
	Detail string `json:"detail,omitempty"`
	// Unseen has the errors that kept it from looking. Its findings are then incomplete.
	Unseen   []string  `json:"unseen,omitempty"`
	Findings []Finding `json:"findings"`
}

// Report is `stowage doctor`.
type Report struct {
	Versions Versions `json:"versions"`
	Checks   []Result `json:"checks"`
	// ReplaceNext is the disk in use that is in the worst health, if any ails.
	ReplaceNext *DiskName `json:"replace_next,omitempty"`
}

// checks have causes before their effects.
var checks = []struct {
	name string
	run  func(*State, *Result)
}{
	{"permissions", checkPermissions},
	{"versions", checkVersions},
	{"installation", checkInstallation},
	{"agents", checkAgents},
	{"kubelet", checkKubelet},
	{"fuse", checkFUSE},
	{"nri", checkNRI},
	{"rook", checkRook},
	{"ceph", checkCeph},
	{"disks", checkDisks},
	{"drive-groups", checkDriveGroups},
	{"removals", checkRemovals},
	{"pools", checkPools},
	{"pool-operations", checkOperations},
	{"cores", checkCores},
	{"locality", checkLocality},
}

// Diagnose runs every check.
func Diagnose(s *State) *Report {
	report := &Report{Versions: versionsOf(s), ReplaceNext: replaceNext(s)}
	for _, check := range checks {
		result := Result{Name: check.name, Status: StatusOK, Findings: []Finding{}}
		check.run(s, &result)
		result.conclude()
		report.Checks = append(report.Checks, result)
	}
	return report
}

// Count is the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, check := range r.Checks {
		for _, finding := range check.Findings {
			if finding.Severity == severity {
				n++
			}
		}
	}
	return n
}

// Blind is the number of checks that could not see all that they need.
func (r *Report) Blind() (n int) {
	for _, check := range r.Checks {
		if len(check.Unseen) > 0 {
			n++
		}
	}
	return n
}

func (r *Result) conclude() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(gravestFirst, a.Severity), slices.Index(gravestFirst, b.Severity))
	})
	var worst Severity
	if len(r.Findings) > 0 {
		worst = r.Findings[0].Severity
	}
	switch {
	case worst == Failure:
		r.Status = StatusFailure
	case len(r.Unseen) > 0:
		r.Status = StatusUnknown
	case worst == Warning:
		r.Status = StatusWarning
	}
}

// blind records the reads that failed, and tells whether any did.
func (r *Result) blind(errs ...error) (failed bool) {
	for _, err := range errs {
		if err == nil {
			continue
		}
		if failed = true; !slices.Contains(r.Unseen, err.Error()) {
			r.Unseen = append(r.Unseen, err.Error())
		}
	}
	return failed
}

// skipIf tells whether there is nothing to look at, and records why.
func (r *Result) skipIf(nothing bool, why string) bool {
	if nothing {
		r.Status, r.Detail = StatusSkipped, why
	}
	return nothing
}

// A draft is a finding that has yet to get its fix, without which it is not recorded.
type draft struct {
	result *Result
	Finding
}

func (r *Result) found(severity Severity, reason, subject, format string, args ...any) draft {
	return draft{r, Finding{Severity: severity, Reason: reason, Subject: subject, Message: fmt.Sprintf(format, args...)}}
}

func (d draft) fix(fix string, command ...string) {
	d.Fix, d.Command = fix, command
	d.result.Findings = append(d.result.Findings, d.Finding)
}

// failureIf grades something that matters only once a feature is in use.
func failureIf(needed bool) Severity {
	if needed {
		return Failure
	}
	return Note
}
