//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/test/soak"
)

// shortSoak has the quicker faults that no other test of the suite has.
var shortSoak = []soak.Kind{soak.KillOSD, soak.APIOutage, soak.ReplaceBrick}

// soakConfig is the short soak, unless `make soak` has set its variables.
func (u user) soakConfig() soak.Config {
	u.Helper()
	config := soak.Config{Seed: 1, Faults: len(shortSoak), Kinds: shortSoak, Limit: 15 * time.Minute, CephPool: pool, Logf: u.Logf}
	if os.Getenv("STOWAGE_SOAK_FAULTS") == "" {
		return config
	}
	var err error
	config.Faults, err = strconv.Atoi(os.Getenv("STOWAGE_SOAK_FAULTS"))
	u.must(err)
	config.Seed, err = strconv.ParseUint(cmp.Or(os.Getenv("STOWAGE_SOAK_SEED"), "1"), 10, 64)
	u.must(err)
	config.Limit, err = time.ParseDuration(cmp.Or(os.Getenv("STOWAGE_SOAK_LIMIT"), "2h"))
	u.must(err)
	config.Kinds = nil
	for _, kind := range strings.Fields(os.Getenv("STOWAGE_SOAK_KINDS")) {
		config.Kinds = append(config.Kinds, soak.Kind(kind))
	}
	return config
}

// TestSoak sorts after the tests that count on one monitor, and before the last that uses their Ceph.
func TestSoak(t *testing.T) {
	config := user{T: t}.soakConfig()
	u := atLeast(t, withOSDs)
	config.Settled = func() {
		u.eventually("Stowage to write nothing", func() error {
			before := u.traceOfWrites()
			time.Sleep(12 * time.Second) // The operator looks at each pool every 10 s.
			if diff := gocmp.Diff(before, u.traceOfWrites()); diff != "" {
				u.Log(diff)
				return fmt.Errorf("it wrote (-before +after)\n%s", diff)
			}
			return nil
		})
	}
	if err := soak.Run(u.Context(), u.rig, config); err != nil {
		u.discardLab()
		u.Fatal(err)
	}
}
