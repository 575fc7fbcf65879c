package faults

import (
	"strings"
	"testing"
)

func TestTheVariableChoosesThePlans(t *testing.T) {
	for asked, want := range map[string]string{
		"":                  "restarts outages rivals deaf stale-Node seed-1",
		"2":                 "restarts outages rivals deaf stale-Node restart-at-1 lost-reply-at-1 seed-1 seed-2",
		"peace":             "",
		"deaf":              "deaf",
		"stale-Node":        "stale-Node",
		"lost-reply-at-1":   "lost-reply-at-1",
		"seed-4711":         "seed-4711",
		"stale-CephCluster": "", // another story may have these two
		"restart-at-2":      "",
	} {
		c, err := choose(asked)
		var names []string
		for _, p := range c.plans(true, 1, []string{"Node"}) {
			names = append(names, p.name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%q chooses %q (%v), want %q", asked, got, err, want)
		}
	}
}

func TestANameThatNoPlanCanHaveIsRefused(t *testing.T) {
	for _, asked := range []string{"restart", "Deaf", "-1", "seed-", "seed-0", "seed-1x", "seed-01", "stale-", "stale-node", "restart-at-0", "conflict-at-1"} {
		if _, err := choose(asked); err == nil || !strings.Contains(err.Error(), "="+asked+" names no plan") {
			t.Errorf("%q gave %v", asked, err)
		}
	}
}
