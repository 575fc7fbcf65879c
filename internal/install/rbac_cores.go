package install

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/settings"
)

// coreRoles are the rights of the controller of core layouts, and of the keepers.
func coreRoles(accounts settings.ServiceAccounts) []role {
	return []role{{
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
