package install

import rbacv1 "k8s.io/api/rbac/v1"

// poolRules are what the pool controller adds to operatorRules.
func poolRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(ours, "storagepools", readAnd("patch")),
		rule(ours, "storagepools/status", only("patch")),
		rule(ours, "pooloperations", readAnd("patch", "delete")),
		rule(ours, "pooloperations/status", only("patch")),
		rule("storage.k8s.io", "storageclasses", only("get", "create", "delete")),
	}
}

// poolHomeRules are what it adds to operatorHomeRules.
func poolHomeRules() []rbacv1.PolicyRule {
	keep := only("get", "create", "patch", "delete")
	return []rbacv1.PolicyRule{
		rule(core, "secrets", only("get")),
		rule(core, "services", keep),
		rule(core, "pods", only("patch", "delete")),
		rule("apps", "statefulsets", keep),
		rule("policy", "poddisruptionbudgets", keep),
	}
}
