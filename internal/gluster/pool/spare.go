package pool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Indispensable tells whether a set stops working without this one brick.
func Indispensable(spec *v1alpha1.StoragePoolSpec, index int) bool {
	return spec.Type == v1alpha1.PoolReplica1 || spec.Type == v1alpha1.PoolReplica2 && spec.Tiebreaker == nil && index%2 == 0
}

// On lists the members that run, or last ran, on some hosts.
func On(pool *v1alpha1.StoragePool, hosts ...string) []Member {
	return slices.DeleteFunc(Members(pool), func(m Member) bool { return !slices.Contains(hosts, cmp.Or(m.Spec.Node, m.Status.Node)) })
}

// CanSpare says, from its status, why a pool cannot do without some hosts, or nothing.
func CanSpare(pool *v1alpha1.StoragePool, hosts ...string) error {
	without := pool.DeepCopy()
	stopping := slices.DeleteFunc(On(without, hosts...), func(m Member) bool { return m.Status.State != v1alpha1.BrickUp })
	if len(stopping) == 0 || pool.Status.Health == v1alpha1.PoolCreating {
		return nil
	}
	if pool.Status.Operation != "" {
		return fmt.Errorf("operation %s is at work on pool %s", pool.Status.Operation, pool.Name)
	}
	for _, m := range stopping {
		m.Status.State = v1alpha1.BrickDown
	}
	sumUp(&without.Spec, &without.Status, false)
	for set, after := range without.Status.Sets {
		if !after.Quorum && set < len(pool.Status.Sets) && pool.Status.Sets[set].Quorum {
			return fmt.Errorf("set %d of pool %s would lose its quorum", set, pool.Name)
		}
	}
	for _, m := range stopping {
		if m.Status.PendingHeals > 0 {
			return fmt.Errorf("%s of pool %s is needed to heal %d files", m, pool.Name, m.Status.PendingHeals)
		}
	}
	return nil
}
