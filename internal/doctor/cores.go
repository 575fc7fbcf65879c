package doctor

import (
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

func checkCores(s *State, r *Result) {
	if r.blind(s.Layouts.Err) || r.skipIf(len(s.Layouts.Items) == 0, "there is no core layout") {
		return
	}
	for i := range s.Layouts.Items {
		layout := &s.Layouts.Items[i]
		if s.idle(r, "corelayout", "layout "+layout.Name, layout, false, layout.Status.Conditions) {
			continue
		}
		named := false
		for _, node := range layout.Status.Nodes {
			named = checkLayoutNode(r, layout.Name, node) || named
		}
		if said, _ := reconcile.Read(layout.Status.Conditions, layout.Generation); said.Condition == v1alpha1.ConditionStalled && !named {
			r.found(Failure, "LayoutStalled", "layout "+layout.Name, "%s", said.Message).fix(putRight, "kubectl", "describe", "corelayout", layout.Name)
		}
	}
}

// checkLayoutNode tells whether the node is a reason for its layout to stall.
func checkLayoutNode(r *Result, layout string, node v1alpha1.CoreLayoutNode) (stalls bool) {
	describe := []string{"stowage", "cores", "describe", node.Name}
	for _, problem := range node.Warnings {
		r.found(Warning, "CoresWarning", node.Name, "%s", problem.Message).fix("Do as it says. For the details:", describe...)
	}
	switch node.State {
	case v1alpha1.CoresBlocked, v1alpha1.CoresDoNotFit, v1alpha1.CoresConflict:
		r.found(Failure, "CoresNotInForce", node.Name, "layout %s is not in force: %s", layout, node.Message).fix(putRight, describe...)
		return true
	case v1alpha1.CoresPending, v1alpha1.CoresHeld, v1alpha1.CoresReleasing:
		r.found(Warning, "CoresWaiting", node.Name, "layout %s is %s: %s", layout, node.State, node.Message).fix("If that lasts, remove what it waits for:", describe...)
	}
	return false
}

func checkLocality(s *State, r *Result) {
	if s.withoutAgents(r) {
		return
	}
	matters := false
	for _, node := range s.reporting() {
		if node.Status.Topology == nil || len(node.Status.Topology.NUMANodes) < 2 {
			continue
		}
		matters = true
		if node.Status.Cores != nil {
			checkPinned(r, node)
		} else if hasDaemons(node) {
			r.found(Note, "NotPinned", node.Name, "it has %d NUMA nodes, and nothing keeps its OSDs and bricks beside their disks", len(node.Status.Topology.NUMANodes)).
				fix("A core layout does. This shows one:", "stowage", "cores", "init", "--host-list", node.Name, "--num-exclusive-cores", "0", "--num-shared-cores", "0", "--dry-run")
		}
	}
	r.skipIf(!matters, "no host has more than one NUMA node")
}

func hasDaemons(node *v1alpha1.StorageNode) bool {
	return slices.ContainsFunc(node.Status.Disks, func(disk v1alpha1.Disk) bool { return len(disk.OSDs) > 0 }) ||
		slices.ContainsFunc(node.Spec.Claims, func(claim v1alpha1.Claim) bool { return claim.Kind == v1alpha1.ClaimStoragePool })
}

func checkPinned(r *Result, node *v1alpha1.StorageNode) {
	for _, daemon := range node.Status.Cores.Daemons {
		subject := daemon.Name + " on " + node.Name
		switch {
		case daemon.Local:
		case daemon.NUMANode == nil:
			r.found(Note, "LocalityUnknown", subject, "%s", daemon.Message).
				fix("Where the firmware gives a disk no NUMA node, set it with `stowage device locality " + node.Name + " DEVICE NUMA-NODE`.")
		default:
			r.found(Warning, "FarFromDisk", subject, "it runs on CPUs %s, and its disk is on NUMA node %d: %s", daemon.CPUs, *daemon.NUMANode, daemon.Message).
				fix("Give the layout's storage pool a core on every NUMA node, with --num-storage-cores and --storage-mode spread. This shows the present ones:", "stowage", "cores", "describe", node.Name)
		}
	}
}
