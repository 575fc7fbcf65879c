//go:build bench && linux

// Package scale measures the real binary against an API server that holds a made-up cluster, at two sizes. It needs root.
package scale

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rootfs"
)

const (
	fewHosts, manyHosts = 50, 500

	// tenfold is the growth of the work, and a fifth for noise.
	tenfold = 1.2 * manyHosts / fewHosts

	kibibyte, mebibyte = 1 << 10, 1 << 20
	patience           = 20 * time.Minute
)

var stowage string

// figure is one measurement. It may be at most limit on the larger cluster, and growth times what it is on the smaller. Zero sets no target.
type figure struct {
	what                 string
	value, limit, growth float64
}

func TestScale(t *testing.T) {
	stowage = filepath.Join(t.TempDir(), "stowage")
	if out, err := exec.Command("go", "build", "-o", stowage, "../../../cmd/stowage").CombinedOutput(); err != nil {
		t.Fatalf("build stowage: %v\n%s", err, out)
	}
	measured := map[int][]figure{}
	for _, hosts := range []int{fewHosts, manyHosts} {
		if !t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) { measured[hosts] = newCluster(t, hosts).measure() }) {
			return
		}
	}
	report(t, measured[fewHosts], measured[manyHosts])
}

func newCluster(t *testing.T, hosts int) *cluster {
	// With the older etcd of the other tests, the API server cannot answer a list from its cache, as it does in a real cluster.
	root, err := rootfs.Node.Dir(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TEST_ASSET_ETCD", filepath.Join(root, "usr/bin/etcd"))
	server := apiserver.New(t, apiserver.Options{Stowage: true, Rook: rookcrds.V120})
	c := &cluster{T: t, WithWatch: server.Client, config: server.Config, kubeconfig: server.Kubeconfig, hosts: hosts}
	c.fill()
	return c
}

// measure goes from the parts that change nothing to those that change the most.
func (c *cluster) measure() (all []figure) {
	for _, part := range []func() []figure{c.listing, c.planning, c.provisioner, c.operator, c.sizes} {
		all = append(all, part()...)
	}
	return all
}

func report(t *testing.T, few, many []figure) {
	for i, f := range many {
		if f.limit > 0 {
			target.Report(t, f.what, f.value, f.value <= f.limit, fmt.Sprint("at most ", f.limit))
		} else {
			target.Show(f.what, f.value)
		}
		if ratio := f.value / few[i].value; f.growth > 0 {
			target.Report(t, fmt.Sprintf("  times the %.2f at %d hosts", few[i].value, fewHosts), ratio, ratio <= f.growth, fmt.Sprint("at most ", f.growth))
		}
	}
}

func (c *cluster) get(object client.Object) {
	c.Helper()
	c.must(c.Get(c.Context(), client.ObjectKeyFromObject(object), object))
}

func (c *cluster) await(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
