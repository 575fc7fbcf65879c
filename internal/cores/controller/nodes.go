package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// round is the result of a visit to every node.
type round struct {
	// states has each layout's nodes, sorted by name.
	states map[string][]v1alpha1.CoreLayoutNode
	// assigned says that some node still needs its keeper.
	assigned bool
	failures []error
}

// visitAll plans every node as source has it, and changes those that need it.
func (r *Reconciler) visitAll(ctx context.Context, w world, source client.Reader) (round, error) {
	var (
		nodes  corev1.NodeList
		stored v1alpha1.StorageNodeList
	)
	if err := errors.Join(source.List(ctx, &nodes, client.UnsafeDisableDeepCopy), source.List(ctx, &stored, client.UnsafeDisableDeepCopy)); err != nil {
		return round{}, err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	byName := map[string]v1alpha1.StorageNode{}
	for _, node := range stored.Items {
		byName[node.Name] = node
	}
	result := round{states: map[string][]v1alpha1.CoreLayoutNode{}}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		p, err := r.visit(ctx, w, node, new(byName[node.Name]))
		if err != nil {
			result.failures = append(result.failures, fmt.Errorf("node %s: %w", node.Name, err))
		}
		result.assigned = result.assigned || p.assignment != nil
		for layout, state := range p.states {
			result.states[layout] = append(result.states[layout], state)
		}
	}
	return result, nil
}

// visit leaves its arguments alone, since they may be the cache's own. What it writes, it decides from a live read.
func (r *Reconciler) visit(ctx context.Context, w world, node *corev1.Node, stored *v1alpha1.StorageNode) (nodePlan, error) {
	p := w.plan(node, stored)
	if !p.changes(node, stored) {
		return p, nil
	}
	key := client.ObjectKeyFromObject(node)
	node, stored = &corev1.Node{}, &v1alpha1.StorageNode{}
	if err := r.Live.Get(ctx, key, node); err != nil {
		return p, client.IgnoreNotFound(err)
	}
	if err := r.Live.Get(ctx, key, stored); client.IgnoreNotFound(err) != nil {
		return p, err
	}
	p = w.plan(node, stored)
	return p, r.carryOut(ctx, p, node, stored)
}

// changes tells whether carryOut would write anything.
func (p nodePlan) changes(node *corev1.Node, stored *v1alpha1.StorageNode) bool {
	switch {
	case stored.Name == "":
		return false
	case p.assignment != nil && !equality.Semantic.DeepEqual(stored.Spec.Cores, p.assignment):
		return true
	case p.untouched:
		return false
	case p.assignment == nil && (stored.Spec.Cores != nil || stored.Status.Cores != nil):
		return true
	}
	var marked corev1.Node
	marked.Labels, marked.Spec.Taints = maps.Clone(node.Labels), slices.Clone(node.Spec.Taints)
	p.mark(&marked)
	return !maps.Equal(marked.Labels, node.Labels) || !slices.Equal(marked.Spec.Taints, node.Spec.Taints)
}

// carryOut keeps an order in which a node never has the label, and so a keeper, without orders for it.
func (r *Reconciler) carryOut(ctx context.Context, p nodePlan, node *corev1.Node, stored *v1alpha1.StorageNode) error {
	if stored.Name == "" {
		return nil
	}
	assign := func() error { return r.edit(ctx, stored, func() { stored.Spec.Cores = p.assignment }) }
	if p.assignment != nil {
		if err := assign(); err != nil {
			return err
		}
	}
	if p.untouched {
		return nil
	}
	if err := r.edit(ctx, node, func() { p.mark(node) }); err != nil || p.assignment != nil {
		return err
	}
	if err := assign(); err != nil {
		return err
	}
	before := stored.DeepCopy()
	stored.Status.Cores = nil
	return reconcile.PatchStatus(ctx, r.Live, before, stored)
}
