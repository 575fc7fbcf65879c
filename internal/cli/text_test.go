package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/clitest"
)

func TestHostileTextInAFileSteersNoTerminal(t *testing.T) {
	hostile, _ := json.Marshal("\x1b]0;x\a\r\u009b2J\x7f")
	const disks = "plan disks -f ../../examples/drive-groups.yaml --inventory - -o "
	inventory := `[{"name":%[1]s,"labels":["osd"],"devices":[{"path":%[1]s,"rejected_reasons":[%[1]s]},{"path":"a","available":true,"sys_api":{"model":%[1]s}}]}]`
	for _, test := range []struct {
		line, input string
		code        int
	}{
		{disks + "plain", inventory, 0},
		{disks + "json", inventory, 0},
		{disks + "yaml", inventory, 0},
		{"plan spec -f -", `{"service_type":"mon","placement":{"label":%s}}`, 0},
		{"plan spec -f -", `{"service_type":"mon","config":{%s:1}}`, 0},
		{"apply -f -", `{"apiVersion":"ceph.rook.io/v1","kind":%s}`, 1},
	} {
		result := clitest.CLI{Stdin: fmt.Sprintf(test.input, hostile)}.Run(t, strings.Fields(test.line)...)
		if shown := result.Stdout + result.Stderr; result.Code != test.code || !strings.Contains(shown, "]0;x") || strings.ContainsAny(shown, "\x1b\a\r\u009b\x7f") {
			t.Errorf("%s: exit %d: %q", test.line, result.Code, shown)
		}
	}
}

func TestTextThatAnotherProgramWouldReadAsMoreIsRefused(t *testing.T) {
	for config, says := range map[string]string{
		`{"a": "1\n[global]\nauth_client_required = none"}`: "as one line",
		`{"[global]\nb": 1}`: "not the name of an option",
		`{"--help": 1}`:      "not the name of an option",
	} {
		clitest.CLI{Stdin: `{"service_type": "mon", "config": ` + config + "}"}.Run(t, "apply", "-f", "-").Fails(t, 1, says)
	}
	if result := (clitest.CLI{}).Run(t, "install", "--export", "--kubelet-dir", "/var/$(NODE)"); result.Code == 0 || !strings.Contains(result.Stderr, "with no $") {
		t.Errorf("exit %d: %s", result.Code, result.Stderr)
	}
}
