// Package mutants_test shows that the fault harness can fail: it takes out one guard at a time, and expects a test to notice.
package mutants_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const root = "../.."

var mutate = flag.Bool("mutate", false, "build and test each mutant")

type mutant struct {
	// guard occurs once in file, and without takes its place.
	file, guard, without string
	// test, in dir, must fail under a plan of faults, and say so.
	dir, test, plan, says string
}

var mutants = map[string]mutant{
	"an OSD is known by its number": {
		file: "internal/ceph/osd/identity.go", guard: "case osd.UUID == p.spec.OSDUUID:", without: "default:",
		dir: "internal/ceph/osd", test: "TestRemovalsUnderFaults/delete", plan: "peace", says: "another OSD has the id, and was touched",
	},
	"a disk goes to Rook before the agent has answered": {
		file: "internal/ceph/drivegroup/look.go", guard: `answered := node.Status.RefreshToken != "" &&`, without: "answered := true ||",
		dir: "internal/ceph/drivegroup", test: "TestAGroupUnderFaults", plan: "peace", says: "went to Rook",
	},
	"a heal source is replaced": {
		file: "internal/gluster/operation/replace.go", guard: "pending > 0 && ", without: "pending < 0 && ",
		dir: "internal/gluster/pool", test: "TestOperationsUnderFaults/replace", plan: "peace", says: "is stopped while it heals",
	},
	"a restart forgets the pool that was chosen": {
		file: "internal/gluster/csi/provision/provision_linux.go", guard: `claim.Annotations[intent] != "" {`, without: "false {",
		dir: "internal/gluster/csi/provision", test: "TestClaimsUnderFaults", plan: "restarts", says: "nothing remembers the volumes",
	},
	"a class is read from the cache": {
		file:  "internal/gluster/csi/provision/provision_linux.go",
		guard: "p.live.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}", without: "p.cached.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}",
		dir: "internal/gluster/csi/provision", test: "TestClaimsUnderFaults", plan: "stale-StorageClass", says: "precious Released Retain",
	},
	"a patch has no conflict check": {
		file: "internal/kube/update.go", guard: "client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})", without: "client.MergeFrom(before)",
		dir: "internal/gluster/csi/provision", test: "TestClaimsUnderFaults", plan: "rivals", says: "without a conflict check",
	},
	"a filter swallows the resync": {
		file: "internal/reconcile/events.go", guard: "e.ObjectOld.GetResourceVersion() == e.ObjectNew.GetResourceVersion() || ", without: "",
		dir: "internal/operator", test: "TestAStorageNodeOutlivesItsNodeOnlyForItsClaims", plan: "deaf", says: "never reached",
	},
	"nothing watches the Nodes": {
		file: "internal/operator/storagenodes.go", guard: "Watches(&corev1.Node{},", without: "Watches(&corev1.Namespace{},",
		dir: "internal/operator", test: "TestAStorageNodeOutlivesItsNodeOnlyForItsClaims", plan: "peace", says: "never reached",
	},
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (m mutant) source(t *testing.T) string {
	return string(must(os.ReadFile(filepath.Join(root, m.file)))(t))
}

func TestEveryGuardIsStillThere(t *testing.T) {
	for name, m := range mutants {
		if count := strings.Count(m.source(t), m.guard); count != 1 {
			t.Errorf("%s: %s has %q %d times; bring the mutant up to date", name, m.file, m.guard, count)
		}
	}
}

func TestEveryMutantIsCaught(t *testing.T) {
	if !*mutate {
		t.Skip("`make mutants` runs this")
	}
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			test := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-overlay", m.overlay(t), "-run", m.test)
			test.Dir, test.Env = filepath.Join(root, m.dir), append(os.Environ(), "STOWAGE_FAULTS="+m.plan)
			output, err := test.CombinedOutput()
			if text := string(output); err == nil || !strings.Contains(text, m.says) || !strings.Contains(text, "/"+m.plan+" ") {
				t.Errorf("want a failure under %s with %q, got:\n%s", m.plan, m.says, text)
			}
		})
	}
}

// overlay returns the file that makes the compiler read the mutant.
func (m mutant) overlay(t *testing.T) string {
	write := func(name string, text []byte) string {
		path := filepath.Join(t.TempDir(), name)
		return must(path, os.WriteFile(path, text, 0o600))(t)
	}
	replace := map[string]string{
		must(filepath.Abs(filepath.Join(root, m.file)))(t): write("mutant.go", []byte(strings.Replace(m.source(t), m.guard, m.without, 1))),
	}
	return write("overlay.json", must(json.Marshal(struct{ Replace map[string]string }{replace}))(t))
}
