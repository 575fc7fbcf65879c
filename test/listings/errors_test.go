package listings

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/rookpods"
)

var (
	cephVerbs  = []string{"ps", "ls", "ls --export"}
	otherVerbs = []string{"host ls", "device ls", "status"}
)

// oneMessage checks that each command fails with a single line, and prints no data.
func oneMessage(t *testing.T, cli clitest.CLI, lines []string, phrases ...string) {
	t.Helper()
	for _, line := range lines {
		result := cli.Run(t, strings.Fields(line)...)
		result.Fails(t, 1, phrases...)
		if strings.Count(result.Stderr, "\n") != 1 || result.Stdout != "" {
			t.Errorf("stowage %s printed more than one message:\n%s%s", line, result.Stdout, result.Stderr)
		}
	}
}

func TestBareKubernetes(t *testing.T) {
	bare := apiserver.New(t, apiserver.Options{})
	if err := rookpods.Create(t.Context(), bare.Client, rookpods.Node("n1")); err != nil {
		t.Fatal(err)
	}
	cli := clitest.CLI{Kubeconfig: bare.Kubeconfig}
	oneMessage(t, cli, cephVerbs, "needs Rook", "install Rook")
	cli.OK(t, "host", "label", "add", "n1", "osd")
	wantRows(t, cli, map[string]string{"host ls --label osd": "n1"})
	contains(t, cli.OK(t, "device", "ls", "--refresh").Stderr, "nothing has reported the disks of n1", "stowage install")
	clitest.Golden(t, "status-bare.txt", cli.OK(t, "status").Stdout)

	cli.OK(t, "install")
	contains(t, cli.OK(t, "status").Stdout, "in namespace stowage-system", "0 of 1 pods ready")
}

func TestNoCluster(t *testing.T) {
	oneMessage(t, admin(), cephVerbs, "no CephCluster found")
	contains(t, admin().OK(t, "status").Stdout, "no CephCluster")
}

func TestNoPermission(t *testing.T) {
	ns := newCluster(t)
	stranger := clitest.CLI{Kubeconfig: server.KubeconfigFor(t, "stranger")}
	oneMessage(t, stranger, cephVerbs, `"stranger" cannot list resource "cephclusters"`, "-n", "ask an administrator")
	oneMessage(t, stranger, append(otherVerbs, "host label add n1 osd"), `"stranger" cannot list`, "ask an administrator")
	oneMessage(t, reader(t, ns, "cephclusters"), []string{"ps"}, `cannot list resource "pods"`, "ask an administrator")
}

func TestUnreachableServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	cli := clitest.CLI{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	config := `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}], "clusters": [{"name": "c", "cluster": {"server": "http://` + address + `"}}]}`
	if err := os.WriteFile(cli.Kubeconfig, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	oneMessage(t, cli, append(cephVerbs, otherVerbs...), "cannot reach the Kubernetes API server at "+address, "--kubeconfig")
}

func TestTwoClusters(t *testing.T) {
	first, second := newCluster(t), server.Namespace(t)
	create(t, rookpods.Cluster(second, "other"), rookpods.Pod(first, "mon", "a", "n1", nil), rookpods.Pod(second, "mon", "b", "n1", nil))
	oneMessage(t, admin(), append(cephVerbs, "status"), "2 CephClusters", first+"/ceph", second+"/other", "--namespace")
	admin().OK(t, "host", "ls")
	admin().OK(t, "device", "ls")

	t.Setenv("ROOK_CEPH_CLUSTER_CRD_NAME", "other")
	wantRows(t, admin(), map[string]string{"ps": "mon.b", "ps --ceph-cluster ceph": "mon.a"})
	t.Setenv("ROOK_CEPH_CLUSTER_CRD_NAME", "")
	t.Setenv("POD_NAMESPACE", first)
	wantRows(t, admin(), map[string]string{"ps": "mon.a", "ps -n " + second: "mon.b"})
}

func TestUnknownHost(t *testing.T) {
	threeHosts(t)
	newCluster(t)
	oneMessage(t, admin(), []string{"ps n/9", "device ls stor-a n/9", "host label add n/9 osd", "host label rm n/9 osd"}, `unknown host "n/9"`, "stowage host ls")
	oneMessage(t, admin(), []string{"ps stor-b", "device ls stor-b", "host label add stor-b osd"}, "use stor-b.example.test")
}
