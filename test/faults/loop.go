package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
)

// Role is a program that runs by itself on a node, and reports in that node's StorageNode.
type Role struct {
	// Start runs it with this way to the API server, and with no memory of an earlier life.
	Start func(*rest.Config) (stop func())
	// Passed tells whether it has looked at its node since the last call.
	Passed func() bool
	// MayChange lists the fields of the StorageNode that are its own.
	MayChange []string
}

// Loop is one telling of a story about a Role. That has no passes to step through, so its faults
// strike on the wire. Its requests go through only while the story waits in Until.
type Loop struct {
	*testing.T
	// Node is the name of the Role's node, which no other telling has.
	Node string

	plan   plan
	role   Role
	config *rest.Config
	stop   func()

	// turn is held by the story, or by one request. It guards all that follows.
	turn    sync.Mutex
	journal *journal
	wire    *wire
	// visits counts each kind of request since the last Until.
	visits         map[string]int
	writes, struck int
}

// SweepLoop tells a story in peace, and under the plans restarts, outages and rivals.
func SweepLoop(t *testing.T, server *apiserver.Server, story func(*Loop)) {
	t.Helper()
	for _, p := range append([]plan{quick}, everywhere...) {
		if p.deaf {
			continue // without a cache, an event is lost only with its watch, and outages cut those
		}
		t.Run(p.name, func(t *testing.T) {
			l := &Loop{
				T: t, Node: "in-" + p.name, plan: p, config: server.Config, stop: func() {}, wire: &wire{}, visits: map[string]int{},
				journal: &journal{server: server.Client, now: newStore(server.Client.Scheme())},
			}
			l.turn.Lock()
			defer func() {
				l.kill()
				l.turn.Unlock()
				l.check(l.journal.clear())
			}()
			story(l)
			l.end()
			if l.Logf("%d writes, %d faults", l.writes, l.struck); l.struck == 0 && len(p.faults) > 0 {
				t.Error("no fault has struck")
			}
		})
	}
}

// Start starts the Role.
func (l *Loop) Start(role Role) {
	l.role = role
	l.restart()
}

func (l *Loop) kill() {
	l.wire.dead = true
	l.turn.Unlock()
	defer l.turn.Lock()
	l.stop()
}

func (l *Loop) restart() {
	l.kill()
	l.wire = &wire{loop: l}
	config := rest.CopyConfig(l.config)
	config.Wrap(l.wire.around)
	l.stop = l.role.Start(config)
}

// Until lets the Role work until what look says of its StorageNode, or of anything else, has this text.
// look gets an empty StorageNode while there is none.
func (l *Loop) Until(want string, look func(*v1alpha1.StorageNode) string) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		l.turn.Unlock()
		time.Sleep(10 * time.Millisecond)
		l.turn.Lock()
		if l.wire.dead {
			l.restart()
		}
		var node v1alpha1.StorageNode
		l.check(client.IgnoreNotFound(l.journal.server.Get(l.Context(), l.key().ObjectKey, &node)))
		got := look(&node)
		if l.Failed() || time.Now().After(deadline) {
			l.Fatalf("want %q, got %q", want, got)
		}
		if strings.Contains(got, want) {
			break
		}
	}
	clear(l.visits)
	if slices.Contains(l.plan.faults, refusal) {
		l.wire.cutWatches()
	}
}

// end checks that neither time nor a restart brings another write.
func (l *Loop) end() {
	l.Helper()
	l.plan = quick
	writes := l.writes
	rests := func() {
		l.Until("true", func(*v1alpha1.StorageNode) string { return fmt.Sprint(l.wire.hasRead) })
		for range 3 {
			l.Until("true", func(*v1alpha1.StorageNode) string { return fmt.Sprint(l.role.Passed()) })
		}
	}
	rests()
	l.restart()
	if rests(); l.writes > writes {
		l.Errorf("a settled node saw %d writes", l.writes-writes)
	}
}

func (l *Loop) key() key {
	return key{v1alpha1.GroupVersion.WithKind("StorageNode"), client.ObjectKey{Name: l.Node}}
}

// check only notes an error, since the Role's goroutines cannot stop a test.
func (l *Loop) check(err error) {
	l.Helper()
	if err != nil {
		l.Error(err)
	}
}
