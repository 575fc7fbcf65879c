package pool

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// guard looks at the bricks, and sets the budgets to suit.
func (p *pass) guard(ctx context.Context) error {
	mayOpen, err := p.evictionTurn(ctx)
	if err != nil {
		return err
	}
	if err := p.observe(ctx); err != nil {
		return err
	}
	for _, want := range p.objects.budgets() {
		if !mayOpen(want) && p.pool.Status.Health != v1alpha1.PoolCreating {
			want.Spec.MinAvailable = new(intstr.FromInt(p.covered(want)))
		}
		if _, err := ensure(ctx, p.Live, want, func(have *policyv1.PodDisruptionBudget) { have.Spec = want.Spec }); err != nil {
			return err
		}
	}
	return nil
}

// evictionTurn keeps the tiebreaker's budget and the sets' from being open together. It is the
// tiebreaker's turn while its node is cordoned. A side opens only after a look at the
// bricks that began with the other side shut, so no eviction can have gone unseen.
func (p *pass) evictionTurn(ctx context.Context) (mayOpen func(*policyv1.PodDisruptionBudget) bool, err error) {
	if p.pool.Spec.Tiebreaker == nil {
		return func(*policyv1.PodDisruptionBudget) bool { return true }, nil
	}
	var node corev1.Node
	if err := p.Live.Get(ctx, client.ObjectKey{Name: p.pool.Spec.Tiebreaker.Node}, &node); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	itsTurn := func(budget *policyv1.PodDisruptionBudget) bool {
		return forTiebreaker(budget) == node.Spec.Unschedulable
	}
	othersShut := true
	for _, budget := range p.objects.budgets() {
		if itsTurn(budget) {
			continue
		}
		var have policyv1.PodDisruptionBudget
		if err := p.Live.Get(ctx, client.ObjectKeyFromObject(budget), &have); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		othersShut = othersShut && have.Spec.MinAvailable != nil && have.Spec.MinAvailable.IntValue() == p.covered(budget)
	}
	return func(budget *policyv1.PodDisruptionBudget) bool { return othersShut && itsTurn(budget) }, nil
}

func forTiebreaker(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.Selector.MatchLabels[setLabel] == tiebreakerID
}

// covered is the number of pods under a budget.
func (p *pass) covered(budget *policyv1.PodDisruptionBudget) int {
	if forTiebreaker(budget) {
		return 1
	}
	return p.pool.Spec.SetSize()
}
