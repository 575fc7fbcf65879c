package install

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/settings"
)

// coreRoles are the rights of the controller of core layouts, and of the keepers.
func coreRoles(accounts settings.ServiceAccounts) []partRole {
	return []partRole{{
		component: "core-layouts", account: accounts.Operator,
		everywhere: []rbacv1.PolicyRule{
			rule(ours, "corelayouts", readAnd("patch")),
			rule(ours, "corelayouts/status", only("patch")),
			rule(ours, "storagenodes/status", only("patch")), // to remove the last report of a keeper that is gone
		},
		home: []rbacv1.PolicyRule{rule("apps", "daemonsets", readAnd("create", "patch", "delete"))},
	}, {
		component: keeper.Component, account: accounts.Keeper,
		everywhere: []rbacv1.PolicyRule{
			rule(ours, "storagenodes", only("get", "watch")),
			rule(ours, "storagenodes/status", only("patch")),
		},
	}}
}

// checkLayouts refuses to leave containers confined, with no keeper to give them their CPUs back.
func checkLayouts(ctx context.Context, c client.Reader) error {
	var layouts v1alpha1.CoreLayoutList
	if err := c.List(ctx, &layouts); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for core layouts: %w", err)
	}
	if len(layouts.Items) > 0 {
		return fmt.Errorf("CoreLayout %s would leave containers confined to its pools; first run `stowage cores rm %[1]s --wait`", layouts.Items[0].Name)
	}
	return nil
}
