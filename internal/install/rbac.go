package install

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/internal/settings"
)

var (
	ours  = v1alpha1.GroupVersion.Group
	rooks = rook.GroupVersion.Group

	cephClients = []string{cephclient.Stowage.Name, cephclient.Bootstrap.Name}
)

const core = ""

// rule allows verbs on a resource: on the named objects, or on all if none is named.
func rule(group, resource string, verbs []string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs, ResourceNames: names}
}

func only(verbs ...string) []string { return verbs }

func readAnd(verbs ...string) []string { return append([]string{"get", "list", "watch"}, verbs...) }

// agentRules, like all rules, have their reasons in docs/security.md, and a test holds them to that page.
func agentRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(ours, "storagenodes", only("get", "watch", "create")),
		rule(ours, "storagenodes/status", only("patch")),
		rule(core, "nodes", only("get")),
		rule(core, "persistentvolumes", only("list", "watch")),
	}
}

// operatorRules hold in every namespace, since a CephCluster may appear in any.
func operatorRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(ours, "storagenodes", readAnd("patch", "delete")),
		rule(ours, "drivegroups", readAnd("patch")),
		rule(ours, "drivegroups/status", only("patch")),
		rule(ours, "osdremovals", readAnd("patch")),
		rule(ours, "osdremovals/status", only("patch")),
		rule(ours, "osdremovals/finalizers", only("update")),
		rule(rooks, "cephclusters", readAnd("patch")),
		rule(rooks, "cephclients", only("get", "create", "patch", "delete"), cephClients...),
		rule(core, "secrets", only("get"), cephclient.ConfigSecret, cephclient.Stowage.Secret(), cephclient.Bootstrap.Secret()),
		rule(core, "configmaps", only("get"), rook.OperatorConfig),
		rule(core, "nodes", readAnd("patch")),
		rule(core, "persistentvolumes", readAnd()),
		rule(core, "persistentvolumeclaims", only("get", "patch", "delete")),
		rule(core, "pods", readAnd()),
		rule("apps", "deployments", readAnd("patch", "delete")),
		rule("batch", "jobs", readAnd("delete")),
		rule("events.k8s.io", "events", only("create", "patch")),
	}
}

// operatorHomeRules hold in Stowage's own namespace.
func operatorHomeRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule("coordination.k8s.io", "leases", only("create")),
		rule("coordination.k8s.io", "leases", only("get", "update"), operator.LeaseName),
		rule(core, "events", only("create", "patch")), // leader election still uses the old API
		rule(core, "configmaps", only("get"), settings.ConfigMapName),
		rule(core, "secrets", only("create", "patch", "delete")),
		rule(core, "pods/exec", only("get", "create")),
		rule("apps", "deployments", only("create")),
		rule("batch", "jobs", only("create")),
	}
}

// role is a set of rights that one part of Stowage needs, everywhere and in Stowage's own namespace.
type role struct {
	component, account string
	everywhere, home   []rbacv1.PolicyRule
}

// access has the rights of the pools' and the cores' parts too, so that the operator needs no right to grant rights.
func access(s settings.Settings) []client.Object {
	account := func(name, component string) client.Object {
		return &corev1.ServiceAccount{ObjectMeta: objectMeta(s.Namespace, name, component)}
	}
	accounts := s.ServiceAccounts
	objects := slices.Concat(
		[]client.Object{account(accounts.Operator, "operator"), account(accounts.Agent, "agent"), account(accounts.Task, "node-task")},
		role{component: "agent", account: accounts.Agent, everywhere: agentRules()}.grant(s.Namespace),
		role{
			component: "operator", account: accounts.Operator,
			everywhere: slices.Concat(operatorRules(), poolRules(), takeoverRules()),
			home:       slices.Concat(operatorHomeRules(), poolHomeRules(), takeoverHomeRules()),
		}.grant(s.Namespace),
	)
	for _, part := range slices.Concat(driverRoles(accounts), coreRoles(accounts)) {
		if part.account != accounts.Operator {
			objects = append(objects, account(part.account, part.component))
		}
		objects = append(objects, part.grant(s.Namespace)...)
	}
	return objects
}

// grant makes the roles, and binds them to the account.
func (r role) grant(namespace string) []client.Object {
	name := "stowage-" + r.component
	cluster, home := objectMeta("", name, r.component), objectMeta(namespace, name, r.component)
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: r.account}}
	objects := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: cluster, Rules: r.everywhere},
		&rbacv1.ClusterRoleBinding{ObjectMeta: cluster, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}},
	}
	if r.home == nil {
		return objects
	}
	return append(objects,
		&rbacv1.Role{ObjectMeta: home, Rules: r.home},
		&rbacv1.RoleBinding{ObjectMeta: home, Subjects: subjects, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}},
	)
}
