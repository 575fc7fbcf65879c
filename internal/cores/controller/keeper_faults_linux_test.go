package controller

import (
	"fmt"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/corenode"
	"github.com/stowage-dev/stowage/test/faults"
)

// The story plays the operator, and the keeper is the real one.
func TestAKeeperUnderFaults(t *testing.T) {
	faults.SweepLoop(t, server, func(l *faults.Loop) {
		b := bed{T: l.T, node: corenode.New(l, l.Node, 8)}
		stored := &v1alpha1.StorageNode{ObjectMeta: named(l.Node)}
		report := func(n *v1alpha1.StorageNode) string {
			if r := n.Status.Cores; r != nil && r.Observed == keeper.Digest(n.Spec.Cores) {
				return fmt.Sprintf("%s with %d holders, drift %d", r.State, len(r.Holders), r.Drift.Found)
			}
			return "no answer"
		}
		order := func(exclusive int32, want string) {
			pools, _, err := layout.Assign(v1alpha1.CoreLayoutSpec{Exclusive: v1alpha1.CorePoolSpec{Cores: exclusive}}, nil, *b.node.Topology())
			b.must(err)
			_, err = kube.Update(l.Context(), server.Client, stored, func() error {
				stored.Spec.Cores = &v1alpha1.CoreAssignment{Layout: "fast", Pools: pools}
				return nil
			})
			b.must(err)
			l.Until(want, report)
		}
		runsOn := func(pod, cpus string) {
			l.Until("<"+cpus+">", func(*v1alpha1.StorageNode) string { return "<" + b.node.CPUs(pod) + ">" })
		}
		b.node.StartNRI()
		b.run(corenode.Pod{Name: "early"})
		b.must(server.Client.Create(l.Context(), stored))
		l.Start(faults.Role{Start: b.node.Keep, Passed: b.node.Asked, MayChange: []string{"status.cores"}})
		order(2, "InForce with 0 holders")

		b.node.Confine("early", "0-15")
		l.Until("InForce with 0 holders, drift 1", report)

		l.Until("[0,8 1,9]", func(*v1alpha1.StorageNode) string { return fmt.Sprint(b.node.Free(cores)) })
		holder, err := b.node.Admit("holder", cores, 2)
		b.must(err)
		b.run(holder)
		order(1, "Held with 1 holders")

		// A StorageNode that is lost takes no core from its holder, and gives none to others.
		b.must(server.Client.Delete(l.Context(), stored))
		stored = &v1alpha1.StorageNode{ObjectMeta: named(l.Node)}
		b.must(server.Client.Create(l.Context(), stored))
		b.run(corenode.Pod{Name: "meanwhile"})
		runsOn("meanwhile", "2-7,10-15")

		order(3, "InForce with 1 holders")
		b.wantCPUs(map[string]string{"holder": "0-1,8-9", "early": "3-7,11-15", "meanwhile": "3-7,11-15"})
	})
}
