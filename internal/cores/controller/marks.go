package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// These labels say that CMK's label or taint on a Node is ours to remove, and not CMK's own or the user's.
const (
	ownsLabel = "stowage.dev/set-cmk-label"
	ownsTaint = "stowage.dev/set-cmk-taint"
)

// mark gives a Node the labels and the taint of a plan, and takes away those of ours that it should not have.
func (p nodePlan) mark(node *corev1.Node) {
	if p.assignment == nil {
		delete(node.Labels, v1alpha1.CoreLayoutLabel)
		markCMK(node, false)
		markTaint(node, false)
		return
	}
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	node.Labels[v1alpha1.CoreLayoutLabel] = p.assignment.Layout
	markCMK(node, p.assignment.CMK != nil)
	markTaint(node, p.taint)
}

func markCMK(node *corev1.Node, want bool) {
	_, has := node.Labels[v1alpha1.CMKNodeLabel]
	switch {
	case want && !has:
		node.Labels[v1alpha1.CMKNodeLabel], node.Labels[ownsLabel] = "true", "true"
	case !want && node.Labels[ownsLabel] != "":
		delete(node.Labels, v1alpha1.CMKNodeLabel)
		delete(node.Labels, ownsLabel)
	}
}

func markTaint(node *corev1.Node, want bool) {
	taint := corev1.Taint{Key: v1alpha1.CMKTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule}
	same := func(other corev1.Taint) bool { return taint.MatchTaint(&other) }
	switch {
	case want && !slices.ContainsFunc(node.Spec.Taints, same):
		node.Spec.Taints, node.Labels[ownsTaint] = append(node.Spec.Taints, taint), "true"
	case !want && node.Labels[ownsTaint] != "":
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, same)
		delete(node.Labels, ownsTaint)
	}
}
