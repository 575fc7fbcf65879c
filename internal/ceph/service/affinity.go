package service

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// requirement is one condition on a Node.
type requirement = corev1.NodeSelectorRequirement

// affinity is a service's node affinity in two parts: what a Ceph placement can say, and the rest.
type affinity struct {
	// selection is a list of hosts or a host label that every term requires, or nil.
	selection *requirement
	// base is what other people asked for.
	base *corev1.NodeAffinity
	// inherited is the affinity of placement.all, which holds while the service has none of its own.
	inherited *corev1.NodeAffinity
	// tangled says that hosts are selected in a way that no placement can stand in for.
	tangled bool
}

func splitAffinity(own, inherited *corev1.NodeAffinity, hostnameLabel string) affinity {
	whole := affinity{base: own, inherited: inherited}
	if own == nil || same(own, inherited) {
		whole.base = inherited
		return whole
	}
	candidates := selections(own, hostnameLabel)
	// A copy of placement.all may select hosts too, and ours then comes after it.
	if n := len(candidates); n > 0 && inherited != nil {
		if base, ok := without(own, candidates[n-1]); ok && same(base, inherited) {
			return affinity{selection: &candidates[n-1], base: inherited, inherited: inherited}
		}
	}
	if len(candidates) == 1 {
		if base, ok := without(own, candidates[0]); ok {
			return affinity{selection: &candidates[0], base: base, inherited: inherited}
		}
	}
	whole.tangled = len(candidates) > 0
	return whole
}

// selecting returns the affinity with another selection, which is left out if placement.all has it already.
func (a affinity) selecting(selection *requirement) affinity {
	a.selection = selection
	if selection != nil && same(a.base, a.inherited) && requires(a.inherited, *selection) {
		a.selection = nil
	}
	return a
}

// effective is the affinity that the pods get.
func (a affinity) effective() *corev1.NodeAffinity {
	if own := a.own(); own != nil {
		return own
	}
	return a.inherited
}

// own is the affinity to store. Rook lets it replace that of placement.all, so it has to repeat it.
func (a affinity) own() *corev1.NodeAffinity {
	if a.selection == nil {
		if same(a.base, a.inherited) {
			return nil
		}
		return a.base
	}
	own := a.base.DeepCopy()
	if own == nil {
		own = &corev1.NodeAffinity{}
	}
	if len(terms(own)) == 0 {
		own.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	// Terms are alternatives, so each must carry the selection.
	for i := range terms(own) {
		term := &terms(own)[i]
		term.MatchExpressions = append(term.MatchExpressions, *a.selection)
	}
	return own
}

// selections are the requirements that have the form of a placement and are in every term.
func selections(a *corev1.NodeAffinity, hostnameLabel string) []requirement {
	all := terms(a)
	if len(all) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all[0].MatchExpressions), func(r requirement) bool {
		hosts := r.Key == hostnameLabel && r.Operator == corev1.NodeSelectorOpIn
		label := strings.HasPrefix(r.Key, inventory.LabelPrefix) && r.Operator == corev1.NodeSelectorOpExists
		return !hosts && !label || !requires(a, r)
	})
}

// requires tells whether every term has a requirement.
func requires(a *corev1.NodeAffinity, r requirement) bool {
	lacks := func(term corev1.NodeSelectorTerm) bool { return lastIndex(term, r) < 0 }
	return len(terms(a)) > 0 && !slices.ContainsFunc(terms(a), lacks)
}

// without takes a requirement out of every term. It fails if that empties one
// term of several, because an empty term matches no Node rather than all.
func without(a *corev1.NodeAffinity, r requirement) (*corev1.NodeAffinity, bool) {
	a = a.DeepCopy()
	all := terms(a)
	for i := range all {
		term := &all[i]
		at := lastIndex(*term, r)
		term.MatchExpressions = slices.Delete(term.MatchExpressions, at, at+1)
		if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			continue
		}
		if len(all) > 1 {
			return nil, false
		}
		a.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
	if same(a, &corev1.NodeAffinity{}) {
		return nil, true
	}
	return a, true
}

func lastIndex(term corev1.NodeSelectorTerm, r requirement) int {
	for i, other := range slices.Backward(term.MatchExpressions) {
		if same(other, r) {
			return i
		}
	}
	return -1
}

func terms(a *corev1.NodeAffinity) []corev1.NodeSelectorTerm {
	if a == nil || a.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
