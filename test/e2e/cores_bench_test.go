//go:build e2e && bench

package e2e

import (
	_ "embed"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/rig"
)

//go:embed testdata/latency.py
var latencyScript string

func TestBenchBesideANoisyNeighbour(t *testing.T) {
	u := atLeast(t, installed)
	noise, plain := u.corePod("cores-noise"), u.corePod("cores-plain")
	noise.Spec.Containers[0].Command = []string{"bash", "-c", `for i in $(seq $((4 * $(nproc)))); do while :; do :; done & done; wait`}
	u.must(u.rig.StartPods(u.Context(), noise, plain))
	measure := func(what string, pod *corev1.Pod) {
		var median, p99, p999 float64
		_, err := fmt.Sscan(u.shell(pod, `python3 -c "$1"`, latencyScript), &median, &p99, &p999)
		u.must(err)
		target.Show(what+", median (ms)", median)
		target.Show(what+", p99 (ms)", p99)
		target.Show(what+", p99.9 (ms)", p999)
	}
	measure("no layout", plain)

	u.layOut(rig.OneExclusiveCore(coreLayout, coreNode))
	pinned := u.corePod("cores-pinned", exclusiveCore)
	_, err := u.rig.HoldACore(u.Context(), pinned)
	u.must(err)
	measure("exclusive core", pinned)

	var kibibytes float64
	_, err = fmt.Sscanf(u.onCoreNode(`grep VmRSS /proc/"$(pgrep -f '^/stowage keeper')"/status`), "VmRSS: %f", &kibibytes)
	u.must(err)
	target.Report(t, "core keeper, resident (MiB)", kibibytes/1024, kibibytes < 40<<10, "under 40")
}
