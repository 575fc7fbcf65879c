//go:build e2e

package e2e

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// ourWrites matches the API server's counts of writes to kinds that only Stowage
// writes. They include writes that change nothing, which no resource version shows.
var ourWrites = regexp.MustCompile(`(?m)^apiserver_request_total\{.*(group="stowage.dev"|resource="cephclients",scope="\w+",subresource="").*verb="(POST|PUT|PATCH|APPLY|DELETE)".*$`)

func (u user) traceOfWrites() []string {
	u.Helper()
	const versions = `-o=jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.resourceVersion}{"\n"}{end}`
	counts := ourWrites.FindAllString(u.kubectl("get", "--raw", "/metrics"), -1)
	if len(counts) == 0 {
		u.Fatal("the API server's metrics count no write of Stowage's at all")
	}
	return slices.Concat(counts, strings.Split(
		u.kubectl("get", "-n", home, "configmaps,secrets,jobs", versions)+
			u.kubectl("get", "-A", "cephclusters,deployments", `-o=jsonpath={range .items[*]}{.metadata.name} {.metadata.generation}{"\n"}{end}`), "\n"))
}

func TestASettledClusterSeesNoWrites(t *testing.T) {
	u := atLeast(t, withOSDs)
	u.must(u.rig.AwaitRook(u.Context()))
	u.kubectl("wait", "drivegroups", "--all", "--for=condition=Ready", "--timeout=3m")
	u.write(pool)()
	before := u.traceOfWrites()

	// A new operator reconciles every object, and meanwhile the agents rescan and Rook updates its status.
	leader := u.kubectl("get", "lease", "-n", home, "stowage-operator", "-o=jsonpath={.spec.leaseTransitions}")
	u.kubectl("delete", "pod", "-n", home, u.stowagePods("operator")[0].Name)
	u.eventually("a new leader", func() error {
		if u.kubectl("get", "lease", "-n", home, "stowage-operator", "-o=jsonpath={.spec.leaseTransitions}") == leader {
			return errors.New("there is none")
		}
		return nil
	})
	time.Sleep(20 * time.Second)
	u.equal(before, u.traceOfWrites())
}
