package rook

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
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
	// Unlike the scheduler, Rook goes by a term's labels alone.
	required := p.affinity.RequiredDuringSchedulingIgnoredDuringExecution.DeepCopy()
	for i := range required.NodeSelectorTerms {
		required.NodeSelectorTerms[i].MatchFields = nil
	}
	fits, _ := scheduling.MatchNodeSelectorTerms(node, required) // a term that cannot be parsed matches nothing
	return !fits
}

// Tolerates tells whether Rook prepares disks in spite of a taint.
func (p OSDPlacement) Tolerates(taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(logr.Discard(), p.tolerations, &taint, true)
}
