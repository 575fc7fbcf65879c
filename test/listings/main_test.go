// Package listings tests the commands that only look, together, since they share one cluster.
package listings

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rookpods"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(m, &server, apiserver.Options{Stowage: true, Rook: rookcrds.V118})
}

// create stores objects for one test. Hosts are cluster-wide, so the tests run one by one and clean up.
func create(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		if err := rookpods.Create(t.Context(), server.Client, object); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			ctx := context.WithoutCancel(t.Context())
			if err := server.Client.Delete(ctx, object, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
				t.Error(err)
			}
		})
	}
}

func admin() clitest.CLI { return clitest.CLI{Kubeconfig: server.Kubeconfig} }

// newCluster makes a CephCluster with no daemons, and returns its namespace.
func newCluster(t *testing.T) string {
	t.Helper()
	namespace := server.Namespace(t)
	create(t, rookpods.Cluster(namespace, "ceph"))
	return namespace
}

// reader is a user who may read these resources in one namespace, and nothing else.
func reader(t *testing.T, namespace string, resources ...string) clitest.CLI {
	t.Helper()
	name := metav1.ObjectMeta{Namespace: namespace, Name: "reader-" + namespace}
	create(t,
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"get", "list"}}}},
		&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name.Name}}},
	)
	user := clitest.CLI{Kubeconfig: server.KubeconfigFor(t, name.Name), Namespace: namespace}
	expect.Until(t, "the role takes effect", func() bool { return !strings.Contains(user.Run(t, "ps").Stderr, `"cephclusters"`) })
	return user
}

func asJSON[T any](t *testing.T, cli clitest.CLI, args ...string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(cli.OK(t, append(args, "-o", "json")...).Stdout), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var (
	youngAge = regexp.MustCompile(`  (\d+s|\d+m(\d+s)?)\b`)
	padding  = regexp.MustCompile(`(\S)  +`)
)

// golden compares a table but for the ages of objects just made, the namespace, and the padding that moves with them.
func golden(t *testing.T, name, namespace, table string) {
	t.Helper()
	table = youngAge.ReplaceAllString(strings.ReplaceAll(table, namespace, "NS"), "  AGE")
	clitest.Golden(t, name, padding.ReplaceAllString(table, "$1 | "))
}

// firstColumn is the names in a table, joined by spaces.
func firstColumn(table string) string {
	var names []string
	for _, line := range strings.Split(table, "\n")[1:] {
		if name, _, isRow := strings.Cut(line, "  "); isRow {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func wantRows(t *testing.T, cli clitest.CLI, cases map[string]string) {
	t.Helper()
	for line, want := range cases {
		if got := firstColumn(cli.OK(t, strings.Fields(line)...).Stdout); got != want {
			t.Errorf("stowage %s lists %q, want %q", line, got, want)
		}
	}
}

var contains = expect.Contains

// threeHosts are one in good order, one cordoned whose hostname label is not its name, and one offline.
func threeHosts(t *testing.T) {
	t.Helper()
	good, cordoned, offline := rookpods.Node("stor-a"), rookpods.Node("stor-b.example.test"), rookpods.Node("edge")
	good.Labels["ceph-label/osd"], good.Labels["ceph-label/mon"], good.Labels["example.test/host"] = "", "", "rack1-a"
	cordoned.Labels["ceph-label/osd"], cordoned.Labels[corev1.LabelHostname], cordoned.Spec.Unschedulable = "", "stor-b", true
	offline.Status.Conditions[0].Status = corev1.ConditionUnknown
	create(t, good, cordoned, offline)
}
