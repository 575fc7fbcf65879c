package plan_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/clitest"
)

const (
	groups  = "../../../examples/drive-groups.yaml"
	hosts   = "../../../examples/hosts.json"
	devices = "../../../examples/devices.json"
)

// None of these has a cluster.
func TestPlansFromFiles(t *testing.T) {
	for name, args := range map[string][]string{
		"spec":      {"-f", groups},
		"placement": {"--hosts", hosts, "count-per-host:2 stor-*"},
		"disks":     {"-f", groups, "--inventory", devices},
	} {
		for format, file := range map[string]string{"plain": name + ".txt", "json": name + ".json"} {
			result := clitest.CLI{}.OK(t, append([]string{"plan", name, "-o", format}, args...)...)
			clitest.Golden(t, file, result.Stdout+result.Stderr)
		}
	}
}

func TestEmptyListsAreLists(t *testing.T) {
	for want, args := range map[string][]string{
		`{"placement":{},"text":"","hosts":[],"target_count":0}`: {"placement", "--hosts", "-", "-o", "json", "--", ""},
		`[]`: {"disks", "-f", groups, "--inventory", "-", "-o", "json"},
	} {
		if got := (clitest.CLI{Stdin: "[]"}).OK(t, append([]string{"plan"}, args...)...).Stdout; got != want+"\n" {
			t.Errorf("%v: got %s, want %s", args, got, want)
		}
	}
}

func TestWhatRookCannotHonourDrawsAWarning(t *testing.T) {
	result := clitest.CLI{Stdin: `
{service_type: mgr, networks: [192.0.2.0/24]}
---
{service_type: osd, host_pattern: '*', data_devices: {all: true}, tpm2: true}`}.OK(t, "plan", "spec", "-i", "-", "-o", "json")
	if !strings.Contains(result.Stderr, "refuse networks") || !strings.Contains(result.Stderr, "refuse tpm2") || !strings.Contains(result.Stdout, `"tpm2":true`) {
		t.Errorf("%+v", result)
	}
}

func TestBadInput(t *testing.T) {
	for _, test := range []struct {
		stdin, args string
		code        int
		says        string
	}{
		{"", "spec", 2, "-f"},
		{"", "spec -f absent.yaml", 1, "absent.yaml"},
		{"service_type: mon\n---\nservice_type: mgr\nplacment: {}", "spec -f -", 1, `standard input:3: mgr: unknown field "placment"; did you mean`},
		{"", "placement --hosts " + hosts + " count:x", 1, "whole number"},
		{"", "placement --hosts " + devices + " 1", 1, "not an entry of `host ls -o json`"},
		{"[{hostname: a}, {hostname: a}]", "placement --hosts - 1", 1, "twice"},
		{"", "disks -f " + groups + " --inventory " + hosts, 1, "not an entry of `device ls -o json`"},
		{"[{name: a, devices: [{}]}]", "disks -f " + groups + " --inventory -", 1, "no path"},
		{"service_type: mon", "disks -f - --inventory " + devices, 1, "no drive group"},
		{"", "disks -f - --inventory -", 2, "only one"},
	} {
		result := clitest.CLI{Stdin: test.stdin}.Run(t, strings.Fields("plan "+test.args)...)
		if result.Fails(t, test.code, test.says); result.Stdout != "" {
			t.Errorf("%s printed %s", test.args, result.Stdout)
		}
	}
}
