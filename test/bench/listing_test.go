//go:build bench

package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rootfs"
	"github.com/stowage-dev/stowage/test/tools"
)

const rounds = 11

// series is the runs of one contender.
type series struct {
	name  string
	once  func() run
	holds string // what the output must hold,
	times int    // and how often
	runs  []run
}

func (s *series) median() float64 {
	var seconds []float64
	for _, run := range s.runs {
		seconds = append(seconds, run.Elapsed.Seconds())
	}
	slices.Sort(seconds)
	return seconds[len(seconds)/2]
}

func (s *series) peakMiB() float64 {
	var peak int64
	for _, run := range s.runs {
		peak = max(peak, run.PeakBytes)
	}
	return float64(peak) / mebibyte
}

func TestListings(t *testing.T) {
	// With the older etcd of the other tests, the API server cannot answer a list from its cache, as it does in a real cluster.
	root, err := rootfs.Node.Dir(t.Context())
	must(t, err)
	t.Setenv("TEST_ASSET_ETCD", filepath.Join(root, "usr/bin/etcd"))
	server := apiserver.New(t, apiserver.Options{Stowage: true, Rook: rookcrds.V120})
	namespace := server.Namespace(t)
	load(t, server, namespace)
	programs, err := tools.ControlPlane(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	command := func(program ...string) func() run {
		return func() run { return measure(t, append(program, "--kubeconfig", server.Kubeconfig)...) }
	}
	var listBytes int64
	raw := &series{name: "raw protobuf list", times: 1, once: func() (result run) {
		result.Elapsed, listBytes = rawList(t, server, namespace)
		return result
	}}
	ps := &series{name: "stowage ps", once: command(stowage, "ps"), holds: " running (", times: osds}
	ls := &series{name: "stowage ls", once: command(stowage, "ls"), holds: fmt.Sprintf(" %d/%d ", osds, osds), times: 1}
	kubectl := &series{name: "kubectl get pods", holds: " Running ", times: osds,
		once: command(filepath.Join(programs, "kubectl"), "get", "pods", "-n", namespace, "--cache-dir", t.TempDir())}

	race(t, raw, ps, ls, kubectl)
	fmt.Printf("%d OSD pods, %.1f MiB of protobuf; medians of %d interleaved runs\n", osds, float64(listBytes)/mebibyte, rounds)
	for _, s := range []*series{raw, ps, ls, kubectl} {
		fmt.Printf("%-34s %7.2f s\n", s.name, s.median())
	}
	for _, s := range []*series{ps, ls} {
		ratio := s.median() / raw.median()
		target.Report(t, s.name+" / raw list", ratio, ratio <= 1.5, "at most 1.5")
		target.Report(t, s.name+", peak MiB", s.peakMiB(), s.peakMiB() < 200, "under 200")
	}
	ratio := kubectl.median() / ps.median()
	target.Report(t, "kubectl get pods / stowage ps", ratio, ratio >= 3, "at least 3")
}

// race lets the contenders take turns, so that noise hits all alike. The first round only warms the caches.
func race(t *testing.T, contenders ...*series) {
	t.Helper()
	for round := range rounds + 1 {
		for _, s := range contenders {
			result := s.once()
			if got := strings.Count(result.Output, s.holds); got != s.times {
				t.Fatalf("%s printed %q %d times, want %d:\n%.1000s", s.name, s.holds, got, s.times, result.Output)
			}
			if round > 0 {
				s.runs = append(s.runs, result)
			}
		}
	}
}

// rawList is the floor: no process to start, and the bytes are thrown away without being decoded.
func rawList(t *testing.T, server *apiserver.Server, namespace string) (time.Duration, int64) {
	t.Helper()
	start := time.Now()
	core, err := coreclient.NewForConfig(server.Config)
	if err != nil {
		t.Fatal(err)
	}
	body, err := core.RESTClient().Get().Namespace(namespace).Resource("pods").SetHeader("Accept", runtime.ContentTypeProtobuf).Stream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	bytes, err := io.Copy(io.Discard, body)
	if err != nil {
		t.Fatal(err)
	}
	return time.Since(start), bytes
}
