package pool_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestAHostileNameOrOptionIsRefusedAndAHostilePathStaysText(t *testing.T) {
	cli := start(t)
	for _, args := range [][]string{
		{"a,b=c", "--path", "n1:/a"},
		{"$(NODE)", "--path", "n1:/a"},
		{"--path", "n1:/a", "--", "-o"},
		{"p", "--path", "n1:-rf"},
		{"p", "--path", "n1:/a/../../etc"},
		{"p", "--path", "n1:/a", "--option", "storage.reserve=1\nend-volume"},
		{"p", "--external", "-h:/v"},
		{"p", "--external", "h:/--volfile=x"},
		{"p", "--external", "h:/v", "--gluster-options", "acl --volfile=x"},
	} {
		if result := cli.Run(t, append([]string{"pool", "create"}, args...)...); result.Code == 0 || len(pools(t)) > 0 {
			t.Fatalf("%q was accepted: %+v", args, result)
		}
	}
	const path = "/a b\n$(NODE)`id`\x1b[2J\u009b\x7f\"}"
	shown := fmt.Sprint(cli.OK(t, "pool", "create", "p", "--path", "n1:"+path))
	if stored := pools(t)[0].Spec.Bricks[0].Path; stored != path {
		t.Errorf("the path became %q", stored)
	}
	for _, line := range []string{"pool ls -o wide", "pool ls -o json", "pool ls -o yaml", "pool describe p", "pool describe p -o json", "pool rm p --dry-run"} {
		shown += fmt.Sprint(cli.OK(t, strings.Fields(line)...))
	}
	if !strings.Contains(shown, "$(NODE)") || strings.ContainsAny(shown, "\x1b\u009b\x7f") {
		t.Errorf("the commands showed %q", shown)
	}
}

func TestNumbersThatNoPoolHasAreRefused(t *testing.T) {
	cli := start(t)
	for _, code := range []map[string]int{{}, {"data": -1, "redundancy": 1}, {"data": 1<<31 - 1, "redundancy": 1}} {
		disperse, _ := json.Marshal(code)
		cli.Stdin = fmt.Sprintf("{apiVersion: stowage.dev/v1alpha1, kind: StoragePool, metadata: {name: p}, spec: {type: Disperse, disperse: %s, bricks: [{node: n1, path: /a}]}}", disperse)
		cli.Run(t, "apply", "-f", "-").Fails(t, 1, "disperse")
	}
}
