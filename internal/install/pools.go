package install

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// poolRules are what the pool controller adds to operatorRules.
func poolRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(ours, "storagepools", readAnd("patch")),
		rule(ours, "storagepools/status", only("patch")),
		rule(ours, "pooloperations", readAnd("patch")),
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

// checkPools refuses to take the credentials and the driver from under a pool.
func checkPools(ctx context.Context, c client.Reader) error {
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for pools: %w", err)
	}
	if len(pools.Items) > 0 {
		return fmt.Errorf("pool %s cannot serve without Stowage; first run `stowage pool rm %[1]s --wait`, which keeps the data on its bricks", pools.Items[0].Name)
	}
	return nil
}
