package cli_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/test/clitest"
)

func TestWrongUsageExitsWithTwoAndNeedsNoCluster(t *testing.T) {
	for line, phrase := range map[string]string{
		"staus":                        "did you mean status",
		"osd remove 1":                 `unknown command "remove"`,
		"osd replace":                  "at least 1 arg",
		"osd rm seven":                 `"seven" is not an OSD`,
		"osd rm 1 --max-parallel 0":    "at least 1",
		"osd rm stop 1.5":              "is not an OSD",
		"device light on sda blinking": "use ident or fault",
		"ps --format xml":              "use plain, wide, json",
		"ps --no-such-flag":            "unknown flag",
	} {
		t.Run(line, func(t *testing.T) { clitest.CLI{}.Run(t, strings.Fields(line)...).Fails(t, 2, phrase, "--help") })
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	var out strings.Builder
	if code := cli.Run(t.Context(), []string{"/usr/bin/kubectl-stowage", "osd", "--help"}, nil, &out, &out); code != 0 || !strings.Contains(out.String(), "kubectl stowage osd") {
		t.Errorf("exit %d:\n%s", code, &out)
	}
}
