package install

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/settings"
)

func driverRoles(accounts settings.ServiceAccounts) []role {
	const storage = "storage.k8s.io"
	return []role{{
		component: "csi-driver", account: accounts.Operator,
		everywhere: []rbacv1.PolicyRule{
			rule(ours, "storagepools", readAnd()),
			rule(storage, "csidrivers", readAnd()),
			rule(storage, "csidrivers", only("create", "patch", "delete"), v1alpha1.PoolDriver),
		},
		home: []rbacv1.PolicyRule{rule("apps", "daemonsets", readAnd("create", "patch", "delete"))},
	}, {
		component: workload.Provisioner, account: accounts.Provisioner,
		everywhere: []rbacv1.PolicyRule{
			rule(ours, "storagepools", readAnd()),
			rule(storage, "storageclasses", readAnd()),
			rule(core, "nodes", readAnd()),
			rule(core, "persistentvolumes", readAnd("create", "patch", "delete")),
			rule(core, "persistentvolumeclaims", readAnd("patch")),
			rule(core, "persistentvolumeclaims/status", only("patch")),
			rule("events.k8s.io", "events", only("create", "patch")),
		},
		home: []rbacv1.PolicyRule{
			rule(core, "secrets", only("get")),
			rule(core, "events", only("create", "patch")), // leader election still uses the old API
			rule("coordination.k8s.io", "leases", only("create")),
			rule("coordination.k8s.io", "leases", only("get", "update"), provision.LeaseName),
		},
	}, {
		component: workload.NodePlugin, account: accounts.NodePlugin,
		everywhere: []rbacv1.PolicyRule{rule(core, "nodes", only("get")), rule("events.k8s.io", "events", only("create"))},
	}}
}
