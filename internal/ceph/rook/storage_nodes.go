package rook

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// OSDPlacement is what decides whether Rook prepares disks on a Node.
type OSDPlacement struct {
	affinity       *corev1.NodeAffinity
	tolerations    []corev1.Toleration
	scheduleAlways bool
}

// OSDPlacement merges the placements "all" and "osd", as Rook does.
func (c Cluster) OSDPlacement() (OSDPlacement, error) {
	var view struct {
		Spec struct {
			Storage struct {
				ScheduleAlways bool `json:"scheduleAlways"`
			} `json:"storage"`
			Placement map[string]struct {
				NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity"`
				Tolerations  []corev1.Toleration  `json:"tolerations"`
			} `json:"placement"`
		} `json:"spec"`
	}
	err := Decode(c.Unstructured, &view)
	all, osd := view.Spec.Placement["all"], view.Spec.Placement["osd"]
	if osd.NodeAffinity == nil {
		osd.NodeAffinity = all.NodeAffinity
	}
	return OSDPlacement{osd.NodeAffinity, slices.Concat(all.Tolerations, osd.Tolerations), view.Spec.Storage.ScheduleAlways}, err
}

// Bars says why Rook prepares no disk on a Node, or nothing if it does.
func (p OSDPlacement) Bars(node *corev1.Node) string {
	if !p.scheduleAlways {
		if node.Spec.Unschedulable {
			return "the node is cordoned"
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
				return "the node is not ready"
			}
		}
	}
	// Unlike the scheduler, Rook minds PreferNoSchedule too.
	for _, taint := range node.Spec.Taints {
		if !p.Tolerates(taint) {
			return "the CephCluster's OSD placement does not tolerate the taint " + taint.Key
		}
	}
	if p.Excludes(node) {
		return "the node is outside the CephCluster's OSD node affinity"
	}
	return ""
}

// Excludes tells whether the node affinity rules a Node out. Unlike a cordon or a taint, that lasts.
func (p OSDPlacement) Excludes(node *corev1.Node) bool {
	if p.affinity == nil || p.affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	return !slices.ContainsFunc(p.affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms,
		func(term corev1.NodeSelectorTerm) bool { return meets(term.MatchExpressions, node.Labels) })
}

// Tolerates tells whether Rook prepares disks in spite of a taint.
func (p OSDPlacement) Tolerates(taint corev1.Taint) bool {
	return slices.ContainsFunc(p.tolerations, func(t corev1.Toleration) bool { return tolerates(t, taint) })
}

func tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
		(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
}

var selectorOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

func meets(expressions []corev1.NodeSelectorRequirement, nodeLabels labels.Set) bool {
	for _, expression := range expressions {
		requirement, err := labels.NewRequirement(expression.Key, selectorOperators[expression.Operator], expression.Values)
		if err != nil || !requirement.Matches(nodeLabels) {
			return false
		}
	}
	return len(expressions) > 0
}
