package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	planner "github.com/stowage-dev/stowage/internal/cores/layout"
)

// world is what all nodes have in common.
type world struct {
	layouts        []v1alpha1.CoreLayout
	cephNamespaces []string
	// absent says, by node, why its keeper does not run.
	absent map[string]string
}

// nodePlan is what one node should have, and what to say of it.
type nodePlan struct {
	// assignment is the wanted spec.cores. Without one, nothing of ours stays on the node.
	assignment *v1alpha1.CoreAssignment
	taint      bool
	// untouched leaves the node's marks as they are. An assignment then takes back a change that still waits.
	untouched bool
	// states has an entry for each layout that selects the node or has yet to let go of it.
	states map[string]v1alpha1.CoreLayoutNode
}

// plan decides for one node. stored is empty if the node has no StorageNode.
func (w world) plan(node *corev1.Node, stored *v1alpha1.StorageNode) nodePlan {
	current := stored.Spec.Cores
	if owner, marked := node.Labels[v1alpha1.CoreLayoutLabel]; marked && current == nil {
		// The StorageNode was lost, and the keeper goes by what it saved.
		current = &v1alpha1.CoreAssignment{Layout: owner}
	}
	p := nodePlan{states: map[string]v1alpha1.CoreLayoutNode{}}
	say := func(layout string, state v1alpha1.CoreState, message string) {
		p.states[layout] = v1alpha1.CoreLayoutNode{Name: node.Name, State: state, Message: keeper.Clip(message)}
	}
	selecting := w.selecting(node, current)
	for _, layout := range selecting {
		switch assignment, warnings, state, err := w.assign(layout, selecting, node, stored); {
		case err != nil:
			say(layout.Name, state, err.Error())
		case current != nil && current.Release:
			say(layout.Name, v1alpha1.CoresPending, "the node is still letting go of "+current.Layout)
		default:
			p.assignment, p.taint = assignment, layout.Spec.Taint
			p.states[layout.Name] = w.progress(node, stored, assignment, warnings)
			return p
		}
	}
	if current == nil {
		return p
	}
	if _, stillSelected := p.states[current.Layout]; stillSelected && !current.Release {
		return w.leave(p, current.Layout, stored)
	}
	release := &v1alpha1.CoreAssignment{Layout: current.Layout, Release: true}
	if state := w.progress(node, stored, release, nil); state.State != v1alpha1.CoresReleased {
		if state.State == v1alpha1.CoresPending {
			state.State = v1alpha1.CoresReleasing
		}
		p.assignment, p.states[current.Layout] = release, state
	}
	return p
}

// leave keeps a node under the pools that it has in force.
func (w world) leave(p nodePlan, layout string, stored *v1alpha1.StorageNode) nodePlan {
	p.untouched = true
	if report := stored.Status.Cores; report != nil && report.State == v1alpha1.CoresHeld && report.InForce != nil && report.InForce.Layout == layout {
		p.assignment = report.InForce
	}
	if why, absent := w.absent[stored.Name]; absent {
		state := p.states[layout]
		state.Message = keeper.Clip(state.Message + "; " + keeperAbsent(why))
		p.states[layout] = state
	}
	return p
}

func keeperAbsent(why string) string {
	return "its core keeper does not run (" + why + "), so containers that start have every CPU"
}

// selecting returns the living layouts that select a node. One whose selector is broken keeps the nodes that it has.
func (w world) selecting(node *corev1.Node, current *v1alpha1.CoreAssignment) (found []*v1alpha1.CoreLayout) {
	for i := range w.layouts {
		layout := &w.layouts[i]
		selected, err := planner.Selects(layout.Spec, node.Name, node.Labels)
		if err != nil {
			selected = current != nil && current.Layout == layout.Name
		}
		if selected && layout.DeletionTimestamp == nil {
			found = append(found, layout)
		}
	}
	return found
}

// assign works a layout out for a node, or says in which state and why it cannot.
func (w world) assign(layout *v1alpha1.CoreLayout, selecting []*v1alpha1.CoreLayout, node *corev1.Node, stored *v1alpha1.StorageNode,
) (*v1alpha1.CoreAssignment, []v1alpha1.CoreProblem, v1alpha1.CoreState, error) {
	if len(selecting) > 1 {
		var names []string
		for _, other := range selecting {
			names = append(names, other.Name)
		}
		return nil, nil, v1alpha1.CoresConflict, fmt.Errorf("the layouts %s select it, so it is left as it is; narrow all but one", strings.Join(names, " and "))
	}
	topology := stored.Status.Topology
	if topology == nil {
		return nil, nil, v1alpha1.CoresPending, errors.New("its agent has yet to publish its CPUs")
	}
	if topology.Error != "" {
		return nil, nil, v1alpha1.CoresBlocked, fmt.Errorf("its CPUs cannot be read: %s", topology.Error)
	}
	pools, warnings, err := planner.Assign(layout.Spec, node.Labels, *topology)
	if err != nil {
		return nil, nil, v1alpha1.CoresDoNotFit, fmt.Errorf("%w; the node is left as it is", err)
	}
	assignment := &v1alpha1.CoreAssignment{Layout: layout.Name, Pools: pools, CMK: layout.Spec.CMK, CephNamespaces: w.cephNamespaces}
	return assignment, append(warnings, checkAllocatable(node, assignment)...), "", nil
}

// progress is what the keeper says of an assignment.
func (w world) progress(node *corev1.Node, stored *v1alpha1.StorageNode, assignment *v1alpha1.CoreAssignment, warnings []v1alpha1.CoreProblem) v1alpha1.CoreLayoutNode {
	state := v1alpha1.CoreLayoutNode{Name: node.Name, State: v1alpha1.CoresPending, Message: "its core keeper has yet to answer", Warnings: warnings}
	if report := stored.Status.Cores; report != nil && report.Observed == keeper.Digest(assignment) {
		state.State, state.Message, state.Warnings = report.State, report.Message, slices.Concat(report.Problems, warnings)
	}
	// A keeper that dies leaves its last report behind.
	if why, absent := w.absent[node.Name]; absent && state.State != v1alpha1.CoresReleased {
		state.State, state.Message = v1alpha1.CoresPending, keeperAbsent(why)
	}
	return state
}
