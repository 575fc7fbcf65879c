package install

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu/adopt"
)

// takeoverRules are what adopting and importing a pool add to operatorRules. Kadalu may be in any namespace.
func takeoverRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(ours, "storagepools", only("create", "delete")),
		rule(core, "persistentvolumes", only("create", "patch", "delete")),
		rule(core, "persistentvolumeclaims", only("create")),
		rule(core, "configmaps", only("get", "patch"), adopt.ConfigMapName),
		rule("apps", "statefulsets", only("get", "patch", "delete")),
		rule("storage.k8s.io", "storageclasses", only("list", "patch")),
		rule(kadalu.StorageKind.Group, "kadalustorages", only("list", "delete")),
	}
}

// takeoverHomeRules are what they add to operatorHomeRules.
func takeoverHomeRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(core, "configmaps", only("get", "create", "patch", "delete")),
		rule("coordination.k8s.io", "leases", only("get"), provision.LeaseName),
	}
}
