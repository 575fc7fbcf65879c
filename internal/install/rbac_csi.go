package install

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/settings"
)

// driverRole is a set of rights that the CSI driver needs, everywhere and in Stowage's own namespace.
type driverRole struct {
	component, account string
	everywhere, home   []rbacv1.PolicyRule
}

func driverRoles(accounts settings.ServiceAccounts) []driverRole {
	const storage = "storage.k8s.io"
	return []driverRole{{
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

// driverAccess is installed ahead of any pool, so that the operator needs no right to grant rights.
func driverAccess(s settings.Settings) (objects []client.Object) {
	for _, role := range driverRoles(s.ServiceAccounts) {
		name := "stowage-" + role.component
		cluster, home := objectMeta("", name, role.component), objectMeta(s.Namespace, name, role.component)
		subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: role.account}}
		if role.account != s.ServiceAccounts.Operator {
			objects = append(objects, &corev1.ServiceAccount{ObjectMeta: objectMeta(s.Namespace, role.account, role.component)})
		}
		objects = append(objects,
			&rbacv1.ClusterRole{ObjectMeta: cluster, Rules: role.everywhere},
			&rbacv1.ClusterRoleBinding{ObjectMeta: cluster, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}},
		)
		if role.home != nil {
			objects = append(objects,
				&rbacv1.Role{ObjectMeta: home, Rules: role.home},
				&rbacv1.RoleBinding{ObjectMeta: home, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}},
			)
		}
	}
	return objects
}
