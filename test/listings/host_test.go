package listings

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/rookpods"
)

func TestHostList(t *testing.T) {
	threeHosts(t)
	clitest.Golden(t, "host-ls.txt", admin().OK(t, "host", "ls", "-o", "wide").Stdout)
	clitest.Golden(t, "host-ls.json", admin().OK(t, "host", "ls", "--format", "json").Stdout)
	wantRows(t, admin(), map[string]string{
		"host ls --host-pattern stor-*":              "stor-a stor-b.example.test",
		"host ls --host_pattern stor-* --label mon":  "stor-a",
		"host ls --host-status Offline":              "edge",
		"host ls --label osd --host-status cordoned": "stor-b.example.test",
	})
	if got := admin().OK(t, "host", "ls", "--label", "none", "-o", "json").Stdout; got != "[]\n" {
		t.Errorf("no hosts print as %q", got)
	}
	admin().Run(t, "host", "ls", "--host-status", "sleepy").Fails(t, 2, `"sleepy"`, "offline")
}

func TestHostLabel(t *testing.T) {
	threeHosts(t)
	labels := func() map[string]string {
		var node corev1.Node
		if err := server.Client.Get(t.Context(), client.ObjectKey{Name: "edge"}, &node); err != nil {
			t.Fatal(err)
		}
		return node.Labels
	}
	bare, labelled := labels(), labels()
	labelled["ceph-label/rgw"] = ""
	for _, step := range []struct {
		args []string
		says string
		want map[string]string
	}{
		{[]string{"add", "--dry-run"}, "Would add", bare},
		{[]string{"add"}, "Added label rgw to host edge", labelled},
		{[]string{"add"}, "No change", labelled},
		{[]string{"rm", "--dry-run"}, "Would remove", labelled},
		{[]string{"rm", "--force"}, "Removed label rgw from host edge", bare},
		{[]string{"rm"}, "No change", bare},
	} {
		contains(t, admin().OK(t, append(append([]string{"host", "label"}, step.args...), "edge", "rgw")...).Stdout, step.says)
		if diff := cmp.Diff(step.want, labels()); diff != "" {
			t.Errorf("after %v: %s", step.args, diff)
		}
	}
	for _, bad := range []string{"_admin", "a/b", "a b", ""} {
		admin().Run(t, "host", "label", "add", "edge", bad).Fails(t, 2, "a Node cannot carry the label")
	}
}

func TestCustomHostnameLabel(t *testing.T) {
	threeHosts(t)
	operatorNamespace, namespace := server.Namespace(t), newCluster(t)
	want := func(why, hostname string) {
		t.Helper()
		if got := asJSON[[]inventory.Host](t, admin(), "host", "ls", "--label", "mon")[0].KubeHostname; got != hostname {
			t.Errorf("%s: the hostname is %q, want %q", why, got, hostname)
		}
	}
	operator := rookpods.Pod(operatorNamespace, "operator", "x", "stor-a", nil)
	operator.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "ROOK_CUSTOM_HOSTNAME_LABEL", Value: "example.test/host"}}
	create(t, operator)
	want("nothing leads to the operator", "stor-a")

	t.Setenv("ROOK_OPERATOR_NAMESPACE", operatorNamespace)
	want("the variable leads to it", "rack1-a")

	t.Setenv("ROOK_OPERATOR_NAMESPACE", "")
	create(t, rookpods.Pod(namespace, "mon", "a", "stor-a", map[string]string{"rook.io/operator-namespace": operatorNamespace}))
	want("a monitor leads to it", "rack1-a")

	create(t, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: "rook-ceph-operator-config"},
		Data:       map[string]string{"ROOK_CUSTOM_HOSTNAME_LABEL": ""},
	})
	want("the ConfigMap overrides the environment", "stor-a")
}
