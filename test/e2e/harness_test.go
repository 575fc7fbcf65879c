//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// reuseVariable, when set, starts from the running lab as an earlier run left it.
const reuseVariable = "STOWAGE_LAB_REUSE"

// A stage is how much there is in the lab. Each includes the ones before.
type stage int

const (
	empty stage = iota
	// installed has Stowage, and no Rook.
	installed
	// withCeph has a monitor and a manager.
	withCeph
	// withOSDs has the drive group osd.base with one OSD on each node, and the pool.
	withOSDs
)

// home is Stowage's namespace.
var home = settings.Default().Namespace

// pool has three replicas.
const pool = "data"

const baseGroup = `
service_type: osd
service_id: base
placement: {host_pattern: "*"}
spec:
  data_devices: {size: 16G, limit: 1}
`

// The tests run one after another and share one lab, since each stage is slow to reach.
var (
	shared  *rig.Rig
	reached stage
)

func TestMain(m *testing.M) {
	release, err := lab.Reserve(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer release()
	m.Run()
}

// A user drives the lab for one test, which any error ends.
type user struct {
	*testing.T
	rig *rig.Rig
}

// atLeast returns the shared lab at that stage or beyond, with whatever earlier tests have added.
func atLeast(t *testing.T, want stage) user {
	t.Helper()
	if shared == nil && os.Getenv(reuseVariable) != "" {
		return start(t, rig.Up, want)
	}
	if shared == nil {
		return start(t, rig.Fresh, want)
	}
	return user{t, shared}.reach(want)
}

// fresh replaces the shared lab by a new one at exactly that stage.
func fresh(t *testing.T, want stage) user {
	t.Helper()
	return start(t, rig.Fresh, want)
}

// discardLab makes the next test start afresh, for a test that leaves the lab unfit for others.
func (u user) discardLab() {
	u.Cleanup(func() { shared, _ = nil, os.Unsetenv(reuseVariable) })
}

func start(t *testing.T, up func(context.Context) (*rig.Rig, error), want stage) user {
	t.Helper()
	shared, reached = nil, empty
	r, err := up(t.Context())
	u := user{t, r}
	u.must(err)
	u.must(r.LoadStowage(t.Context()))
	shared = r
	return u.reach(want)
}

func (u user) reach(want stage) user {
	u.Helper()
	u.Cleanup(u.describeFailure)
	for ; reached < want; reached++ {
		switch reached + 1 {
		case installed:
			u.stowage(rig.InstallArgs...)
		case withCeph:
			u.must(u.rig.StartCeph(u.Context()))
		case withOSDs:
			u.apply(baseGroup, "--wait")
			u.must(u.rig.CreatePool(u.Context(), pool, 3))
		}
	}
	return u
}

func (u user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) eventually(what string, check func() error) {
	u.Helper()
	u.must(rig.Wait(u.Context(), what, func(context.Context) error { return check() }))
}

func (u user) equal(want, got any) {
	u.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		u.Fatalf("(-want +got)\n%s", diff)
	}
}

func (u user) contains(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		u.must(has(text, part))
	}
}

// has is contains for a check that is tried again.
func has(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("no %q in:\n%s", part, text)
	}
	return nil
}

func (u user) describeFailure() {
	if !u.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, args := range [][]string{
		{"get", "pods", "--all-namespaces", "-o", "wide"},
		{"get", "drivegroups,osdremovals,storagepools", "-o", "wide"},
		{"logs", "-n", home, "deployment/stowage-operator", "--tail=30"},
		{"logs", "-n", rig.Namespace, "deployment/rook-ceph-operator", "--tail=15"},
	} {
		out, _ := u.rig.Kubectl(ctx, args...).CombinedOutput() // A complaint is as telling as an answer.
		u.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
	}
}
