package client

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/shared"
)

type runnerFunc func(command string) ([]byte, error)

func (f runnerFunc) Run(_ context.Context, args ...string) ([]byte, error) {
	return f(strings.TrimSuffix(strings.Join(args, " "), " --format json"))
}

// recorded answers as a real cluster did at some moment, such as ".drained".
func recorded(t *testing.T, moment string) *Client {
	folder := shared.Path(t, "rook-live/ceph")
	return New(runnerFunc(func(command string) ([]byte, error) {
		return os.ReadFile(filepath.Join(folder, strings.ReplaceAll(command, " ", "-")+moment+".json"))
	}))
}

func TestAnUnsafeOSDIsUnsafeThoughTheCommandSucceeds(t *testing.T) {
	for moment, want := range map[string]bool{"": false, ".draining": false, ".drained": true} {
		if got, err := recorded(t, moment).SafeToDestroy(t.Context(), 1); got != want || err != nil {
			t.Errorf("%q: got %v, %v", moment, got, err)
		}
	}
}

func TestOnlyNotNowIsAnAnswer(t *testing.T) {
	for code, fails := range map[int]bool{CodeAgain: false, CodeBusy: false, 13: true} {
		ceph := New(runnerFunc(func(string) ([]byte, error) { return nil, &Error{Code: code} }))
		if safe, err := ceph.SafeToDestroy(t.Context(), 1); safe || (err != nil) != fails {
			t.Errorf("code %d: got %v, %v", code, safe, err)
		}
	}
}

func TestRecordedAnswers(t *testing.T) {
	osdMap, err := recorded(t, ".1-destroyed").OSDMap(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	alive, _ := osdMap.OSD(0)
	gone, _ := osdMap.OSD(1)
	if alive.Destroyed() || alive.Up != 1 || !gone.Destroyed() || osdMap.Pools[0].MinSize != 1 || osdMap.NearFullRatio < 0.85 {
		t.Errorf("the map reads as %+v", osdMap)
	}
	ceph := recorded(t, "")
	if reports, err := ceph.Metadata(t.Context()); err != nil || reports[0].DataBytes != 10<<30 || reports[0].DataDevices != "loop0" || reports[0].Hostname != "n1" {
		t.Errorf("the metadata reads as %+v, %v", reports, err)
	}
	if rules, err := ceph.Rules(t.Context()); err != nil || rules[0].Steps[0].Item != "default" || rules[0].Steps[1].Type != "host" {
		t.Errorf("the rules read as %+v, %v", rules, err)
	}
	if summary, err := ceph.PGSummary(t.Context()); err != nil || summary.Unclean() != 0 || summary.States[0].Count != 169 {
		t.Errorf("the PGs read as %+v, %v", summary, err)
	}
}

func TestCephsOwnCheckStaysOnWithoutForce(t *testing.T) {
	var sent []string
	ceph := New(runnerFunc(func(command string) ([]byte, error) { sent = append(sent, command); return nil, nil }))
	for _, force := range []bool{false, true} {
		if err := ceph.Destroy(t.Context(), 7, force); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(sent, []string{"osd destroy 7", "osd destroy 7 --force"}) {
		t.Errorf("sent %q", sent)
	}
}
