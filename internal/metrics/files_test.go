package metrics_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/metrics"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/tools"
)

const (
	monitoring = "../../deploy/monitoring/"
	manual     = "../../docs/how-to/monitor.md"
)

type alert struct {
	Alert, Expr, For string
	Labels           struct{ Severity string }
	Annotations      struct{ Summary, Command string }
}

type ruleFile struct {
	Groups []struct{ Rules []alert }
}

func alerts(t *testing.T) (all []alert) {
	var file ruleFile
	must(t, yaml.Unmarshal([]byte(read(t, monitoring+"alerts.yaml")), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	path, err := tools.Path(t.Context(), "promtool")
	must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(stdin)
	must(t, tools.Run(cmd))
}

func bothRoles(t *testing.T, prefixes ...string) []string {
	return []string{
		scrape(t, metrics.Operator(cache{objects: everyKind(t)}).Handler(elected()), prefixes...),
		scrape(t, provisioner().Handler(elected()), prefixes...),
	}
}

func TestTheNamesFollowPrometheusConventions(t *testing.T) {
	for _, text := range bothRoles(t, "stowage_", "# HELP stowage_", "# TYPE stowage_") {
		promtool(t, text, "check", "metrics")
	}
}

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "", "check", "rules", monitoring+"alerts.yaml")
	promtool(t, "", "test", "rules", "testdata/alerts.yaml")
	cases := read(t, "testdata/alerts.yaml")
	for _, a := range alerts(t) {
		if !regexp.MustCompile(`alertname: ` + a.Alert + `\n\s+exp_alerts:\n`).MatchString(cases) {
			t.Errorf("no case makes %s fire", a.Alert)
		}
	}
}

func TestEachAlertWaitsAndNamesARealCommand(t *testing.T) {
	placeholder := regexp.MustCompile(`\{\{.*?\}\}`)
	for _, a := range alerts(t) {
		if a.For == "" || a.Annotations.Summary == "" || !slices.Contains([]string{"critical", "warning", "info"}, a.Labels.Severity) {
			t.Errorf("%s lacks a for, a summary or a severity", a.Alert)
		}
		words := strings.Fields(placeholder.ReplaceAllString(a.Annotations.Command, "x"))
		if words[0] == "kubectl" {
			continue
		}
		// A wrong verb, flag or number of arguments exits with 2 before the lack of a cluster is noticed.
		if result := (clitest.CLI{}).Run(t, words[1:]...); words[0] != "stowage" || result.Code != 1 {
			t.Errorf("%s: %s: %+v", a.Alert, a.Annotations.Command, result)
		}
	}
}

func TestThePrometheusRuleHasTheSameAlerts(t *testing.T) {
	var resource struct{ Spec json.RawMessage }
	must(t, yaml.Unmarshal([]byte(read(t, monitoring+"prometheus-operator/prometheusrule.yaml")), &resource))
	plain, err := yaml.YAMLToJSON([]byte(read(t, monitoring+"alerts.yaml")))
	must(t, err)
	if string(resource.Spec) != string(plain) {
		t.Error("they differ; run make generate")
	}
}

func TestTheManualListsWhatIsExported(t *testing.T) {
	export := strings.Join(bothRoles(t, "stowage_", "# HELP stowage_"), "") + `stowage_build_info{role="",version=""}`
	want := map[string]bool{}
	for _, help := range regexp.MustCompile(`(?m)^# HELP (\w+) (.*)$`).FindAllStringSubmatch(export, -1) {
		sample := regexp.MustCompile(`(?m)^` + help[1] + `\{.*`).FindString(export)
		want[fmt.Sprintf("| `%s` | %s | %s |", help[1], strings.Join(captures(`(\w+)="`, sample), ", "), help[2])] = true
	}
	for _, a := range alerts(t) {
		want[fmt.Sprintf("| `%s` | %s | %s |", a.Alert, a.Labels.Severity, a.For)] = true
	}
	text := read(t, manual)
	got := slices.Concat(captures("(?m)^(\\| `stowage_.*)$", text), captures("(?m)^(\\| `Stowage\\w+` \\| \\w+ \\| \\w+ \\|)", text))
	if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the tables of %s differ (-want +got):\n%s", manual, diff)
	}
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
