//go:build bench && linux

// Package cores measures the core keeper's hooks.
package cores

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/containerd/nri/pkg/api"
	"github.com/containerd/nri/pkg/stub"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/corenode"
	"github.com/stowage-dev/stowage/test/expect"
)

var must = expect.NoError

// constant is the least that a plugin can do: it gives every container CPU 0.
type constant struct{}

func (constant) CreateContainer(context.Context, *api.PodSandbox, *api.Container) (*api.ContainerAdjustment, []*api.ContainerUpdate, error) {
	adjust := &api.ContainerAdjustment{}
	adjust.SetLinuxCPUSetCPUs("0")
	return adjust, nil, nil
}

// floor returns what times one container's creation on a node with that plugin, in milliseconds.
func floor(t *testing.T) func() float64 {
	node := corenode.New(t, "floor", 64)
	node.StartNRI()
	plugin, err := stub.New(constant{}, stub.WithSocketPath(node.NRISocket()), stub.WithPluginName("constant"), stub.WithPluginIdx("10"), stub.WithOnClose(func() {}))
	must(t, err)
	must(t, plugin.Start(t.Context()))
	t.Cleanup(plugin.Stop)
	return func() float64 {
		for {
			_, took, err := node.Run(corenode.Pod{Name: "passing"})
			must(t, err)
			placed := node.CPUs("passing") == "0"
			if node.Delete("passing"); placed {
				return took.Seconds() * 1000
			}
		}
	}
}

func TestTheHookBeside250Containers(t *testing.T) {
	const containers, holders, rounds = 250, 30, 3000
	server, node := apiserver.New(t, apiserver.Options{Stowage: true}), corenode.New(t, "n", 64)
	node.Interval = 2 * time.Second
	pools, _, err := layout.Assign(v1alpha1.CoreLayoutSpec{Exclusive: v1alpha1.CorePoolSpec{Cores: holders + 1}, Shared: v1alpha1.CorePoolSpec{Cores: 8}}, nil, *node.Topology())
	must(t, err)
	must(t, server.Client.Create(t.Context(), &v1alpha1.StorageNode{
		ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: v1alpha1.StorageNodeSpec{Cores: &v1alpha1.CoreAssignment{Layout: "bench", Pools: pools}},
	}))
	node.StartNRI()
	node.Keep(server.Config)
	for len(node.Free(v1alpha1.ExclusiveCoresResource)) == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	run := func(name string, holds bool) float64 {
		pod := corenode.Pod{Name: name}
		if holds {
			pod, err = node.Admit(name, v1alpha1.ExclusiveCoresResource, 1)
			must(t, err)
		}
		_, took, err := node.Run(pod)
		must(t, err)
		if node.CPUs(name) == node.All() {
			t.Fatalf("%s was not placed", name)
		}
		return took.Seconds() * 1000
	}
	for i := range containers {
		run(fmt.Sprint("resident-", i), i < holders)
	}
	var millis, floors []float64
	runFloor := floor(t)
	for i := range rounds {
		name := fmt.Sprint("passing-", i)
		millis = append(millis, run(name, i%10 == 0))
		node.Delete(name)
		time.Sleep(2 * time.Millisecond) // so that the rounds meet the audits, as a real runtime's would
		floors = append(floors, runFloor())
		time.Sleep(2 * time.Millisecond)
	}
	slices.Sort(millis)
	slices.Sort(floors)
	p99 := millis[rounds*99/100]
	target.Show("CreateContainer, median (ms)", target.Median(millis))
	target.Report(t, "CreateContainer, p99 (ms)", p99, p99 < 1, "under 1")
	target.Show("  against a constant answer, median", target.Median(millis)/target.Median(floors))
	target.Show("  against a constant answer, p99", p99/floors[rounds*99/100])
}
