//go:build bench

package bench

import (
	"os"
	"regexp"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/bench/target"
)

// CMK takes 480 ms merely to print its help. This times all of isolate, to the end of its command.
func TestIsolateStartsTenTimesAsFastAsCMK(t *testing.T) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(v1alpha1.CorePoolVariable, string(v1alpha1.CorePoolExclusive))
	t.Setenv(v1alpha1.CPUsVariable, regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`).FindStringSubmatch(string(status))[1])
	var times, floors []float64
	for range 31 {
		times = append(times, 1000*measure(t, stowage, "isolate", "--pool=exclusive", "true").Elapsed.Seconds())
		floors = append(floors, 1000*measure(t, stowage, "--help").Elapsed.Seconds())
	}
	median := target.Median(times)
	target.Report(t, "isolate, start to end (ms)", median, median <= 48, "48 at most")
	target.Show("  against printing our own help", median/target.Median(floors))
}
