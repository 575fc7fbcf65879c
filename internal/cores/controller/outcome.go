package controller

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// outcome sums up a layout by its worst node, whose state is the reason.
func outcome(layout *v1alpha1.CoreLayout) reconcile.Outcome {
	nodes := layout.Status.Nodes
	if _, err := metav1.LabelSelectorAsSelector(layout.Spec.NodeSelector); err != nil && layout.DeletionTimestamp == nil {
		return reconcile.Stalled("BadSelector", "nodeSelector: %v; correct it", err)
	}
	worst := func(states ...v1alpha1.CoreState) (reason, message string) {
		found := slices.DeleteFunc(slices.Clone(nodes), func(n v1alpha1.CoreLayoutNode) bool { return !slices.Contains(states, n.State) })
		if len(found) == 0 {
			return "", ""
		}
		message = found[0].Name + ": " + found[0].Message
		if len(found) > 1 {
			message += fmt.Sprintf(" (and %d more in status.nodes)", len(found)-1)
		}
		return string(found[0].State), message
	}
	if reason, message := worst(v1alpha1.CoresConflict, v1alpha1.CoresDoNotFit, v1alpha1.CoresBlocked); reason != "" {
		return reconcile.Stalled(reason, "%s", message)
	}
	if reason, message := worst(v1alpha1.CoresHeld, v1alpha1.CoresPending, v1alpha1.CoresReleasing); reason != "" {
		return reconcile.Waiting(reason, "%s", message)
	}
	for _, name := range layout.Spec.Nodes {
		if !slices.ContainsFunc(nodes, func(n v1alpha1.CoreLayoutNode) bool { return n.Name == name }) {
			return reconcile.Stalled("NoSuchNode", "the cluster has no node %s; correct spec.nodes", name)
		}
	}
	switch len(nodes) {
	case 0:
		return reconcile.Stalled("NoNodes", "nodeSelector matches no node; label some, or correct it")
	case 1:
		return reconcile.Ready(string(v1alpha1.CoresInForce), "in force on %s", nodes[0].Name)
	}
	return reconcile.Ready(string(v1alpha1.CoresInForce), "in force on %d nodes", len(nodes))
}

// shorten keeps the status of a layout with thousands of nodes small enough to be stored. States and reasons all stay.
func shorten(nodes []v1alpha1.CoreLayoutNode) {
	// Warnings must not crowd out what keeps a node from its layout.
	const room reconcile.Room = 256 << 10
	messages, warnings := room, room
	for i := range nodes {
		node := &nodes[i]
		node.Message = messages.Fit(node.Message, "")
		for w := range node.Warnings {
			node.Warnings[w].Message = warnings.Fit(node.Warnings[w].Message, node.Warnings[w].Reason)
		}
	}
}
