//go:build linux && release

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// shown is what the tutorial's text says that its reader sees, by the heading of each part.
var shown = map[string][]string{
	"Start the lab":    {`osd\.0 kept its id`},
	"Look around":      {`osd\.3 +n\d +- +running`, `used by osd\.1;`},
	"Add OSDs":         {`osd\.5 +n\d +- +running`},
	"Replace an OSD":   {`used by osd\.1;`},
	"Make a pool":      {`(?m)^hello$`, `stowage\.notes`},
	"Pin a pod":        {`(?m)^Cpus_allowed_list:\s+\d+(,\d+)?$`, `default/fast`},
	"Diagnose a fault": {`osd\.2 +n\d +- +stopped`, `ceph\.rook\.io/do-not-reconcile-`},
	"Uninstall":        {`osd\.5 +n\d +- +running`},
}

// TestTutorial types the tutorial's commands into one shell, and stops at the first that fails.
func TestTutorial(t *testing.T) {
	const root, divider = "../..", "\n## "
	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	var headings []string
	for _, part := range strings.Split(string(page), divider)[1:] {
		heading, _, _ := strings.Cut(part, "\n")
		headings = append(headings, heading)
		script.WriteString("echo '" + divider + "'\n")
		for _, block := range shellBlock.FindAllStringSubmatch(part, -1) {
			script.WriteString(block[1])
		}
	}

	var out bytes.Buffer
	shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script.String())
	shell.Dir, shell.Stdout = root, io.MultiWriter(&out, os.Stdout)
	shell.Stderr = shell.Stdout
	if err := shell.Run(); err != nil {
		t.Fatalf("the last command above failed, and its lab is still there: %v", err)
	}
	for i, printed := range strings.Split(out.String(), divider)[1:] {
		if len(shown[headings[i]]) == 0 {
			t.Errorf("nothing is checked under %q", headings[i])
		}
		for _, pattern := range shown[headings[i]] {
			if !regexp.MustCompile(pattern).MatchString(printed) {
				t.Errorf("under %q, nothing printed matches %s", headings[i], pattern)
			}
		}
	}
}
