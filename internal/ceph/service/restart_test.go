package service

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
)

// script plays Ceph and the pods, with delays and refusals that real ones do not give on demand.
type script struct {
	client.Writer
	daemons []daemon.Daemon
	// busy says which questions, counted from 0, Ceph refuses.
	busy   map[int]bool
	asked  int
	broken bool
	events []string
}

func (s *script) Run(_ context.Context, args ...string) ([]byte, error) {
	s.events = append(s.events, strings.Join(args[:3], " "))
	if s.asked++; s.busy[s.asked-1] {
		return nil, &cephclient.Error{Code: cephclient.CodeBusy}
	}
	return []byte("{}"), nil
}

func (s *script) Delete(_ context.Context, pod client.Object, _ ...client.DeleteOption) error {
	s.events = append(s.events, "delete "+pod.GetName())
	for i := range s.daemons {
		if d := &s.daemons[i]; d.Pod == pod.GetName() {
			d.PodUID, d.Status = d.PodUID+"-new", daemon.Starting
		}
	}
	return nil
}

func (s *script) List(_ context.Context, filter daemon.Filter) (found []daemon.Daemon, _ error) {
	for i := range s.daemons {
		if d := &s.daemons[i]; d.ID == filter.ID {
			found = append(found, *d)
			if d.Status == daemon.Starting && !s.broken {
				d.Status, s.events = daemon.Running, append(s.events, "back "+d.Pod)
			}
		}
	}
	return found, nil
}

func TestRestartAsksCephAndWaits(t *testing.T) {
	tests := map[string]struct {
		script script
		force  bool
		events string
		err    string
	}{
		"one at a time":       {events: "osd ok-to-stop 0, delete a, back a, osd ok-to-stop 1, delete b, back b"},
		"refused":             {script: script{busy: map[int]bool{0: true}}, events: "osd ok-to-stop 0", err: "--force; 1 more were not restarted"},
		"forced":              {script: script{busy: map[int]bool{0: true}}, force: true, events: "delete a, back a, delete b, back b"},
		"catching up":         {script: script{busy: map[int]bool{1: true}}, events: "osd ok-to-stop 0, delete a, back a, osd ok-to-stop 1, osd ok-to-stop 1, delete b, back b"},
		"does not come back ": {script: script{broken: true}, events: "osd ok-to-stop 0, delete a", err: "osd.0: starting; 1 more"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := &test.script
			daemons := []daemon.Daemon{
				{Type: "osd", ID: "0", Name: "osd.0", Pod: "a", PodUID: "a", Status: daemon.Running},
				{Type: "osd", ID: "1", Name: "osd.1", Pod: "b", PodUID: "b", Status: daemon.Running},
			}
			s.daemons = append(s.daemons, daemons...)
			r := Restarter{Client: s, Daemons: s, Await: tryFiveTimes, Deleted: func(daemon.Daemon) {}}
			if !test.force {
				r.Ceph = func(context.Context) (*cephclient.Client, error) { return cephclient.New(s), nil }
			}
			err := r.Restart(t.Context(), daemons, true)
			if (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
				t.Errorf("error %v, want %q", err, test.err)
			}
			if diff := cmp.Diff(test.events, strings.Join(s.events, ", ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func tryFiveTimes(ctx context.Context, check func(context.Context) (string, bool, error)) error {
	var last string
	for range 5 {
		status, done, err := check(ctx)
		if done || err != nil {
			return err
		}
		last = status
	}
	return errors.New(last)
}

func TestRestartOrder(t *testing.T) {
	daemons, err := DaemonsOf([]daemon.Daemon{
		{ID: "active", Service: "mgr", Status: daemon.Running, IsActive: true},
		{ID: "standby", Service: "mgr", Status: daemon.Running},
		{ID: "other", Service: "mon", Status: daemon.Running},
		{ID: "broken", Service: "mgr", Status: daemon.Error},
	}, "mgr")
	var order []string
	for _, d := range daemons {
		order = append(order, d.ID)
	}
	if got := strings.Join(order, " "); got != "broken standby active" || err != nil {
		t.Errorf("order %q, error %v", got, err)
	}
}
