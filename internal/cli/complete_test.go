package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// What ends an answer: the shell may offer files, may not, or must also add no space.
const (
	files   = ":0"
	noFiles = ":4"
	noSpace = ":6"
)

// tab presses Tab at the end of a line, and gives the answer's lines joined by spaces.
func tab(t *testing.T, user clitest.CLI, line string) string {
	t.Helper()
	result := user.OK(t, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
	// Cobra's own last line is hidden by the shells' scripts.
	if !strings.HasPrefix(result.Stderr, "Completion ended") {
		t.Errorf("%q is not silent: %s", line, result.Stderr)
	}
	return strings.Join(strings.Fields(result.Stdout), " ")
}

func wantOffers(t *testing.T, user clitest.CLI, prefix string, cases map[string]string) {
	t.Helper()
	for line, want := range cases {
		if got := tab(t, user, prefix+line); got != want {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
}

func TestCompletionWithoutACluster(t *testing.T) {
	withoutACluster(t)
	wantOffers(t, clitest.CLI{}, "", map[string]string{
		"pool reb":                      "rebalance " + noFiles,
		"ps -o j":                       "json json-pretty " + noFiles,
		"pool create a --type=Rep":      "Replica1 Replica2 Replica3 " + noFiles,
		"pool expand a --type ":         "Replica3 " + noFiles,
		"pool set a network.ping":       "network.ping-timeout= " + noSpace,
		"device light on n1:/dev/sda ":  "fault ident " + noFiles,
		"host drain ":                   noFiles,
		"status ":                       noFiles,
		"osd rm 1 --timeout ":           noFiles,
		"apply -f ":                     files,
		"status --kubeconfig ":          files,
		"bundle ":                       files,
		"plan cores --exclusive-mode s": "spread " + noFiles,
	})
}

func TestEveryValueThatIsOfferedIsTaken(t *testing.T) {
	withoutACluster(t)
	for _, line := range []string{
		"ps --output", "ps --sort-by", "ps --daemon-type", "ls --service-type", "host ls --host-status",
		"pool set a --pv-reclaim-policy", "pool expand a --type",
		"cores init --all-hosts --core-classes", "cores init --all-hosts --shared-mode",
		"install --image-pull-policy", "install --log-level", "install --allow-devices",
	} {
		offered := strings.Fields(strings.TrimSuffix(tab(t, clitest.CLI{}, line+" "), noFiles))
		if len(offered) == 0 {
			t.Errorf("%s offers nothing", line)
		}
		for _, value := range offered {
			if err := try(t, append(strings.Fields(line), value)); err != nil {
				t.Errorf("%s %s: %v", line, value, err)
			}
		}
	}
}

func TestCompletionUnderKubectl(t *testing.T) {
	for program, args := range map[string][]string{"kubectl_complete-stowage": {"ps", "-o", "y"}, "kubectl-stowage": {"__complete", "ps", "-o", "y"}} {
		var out, story strings.Builder
		if code := cli.Run(t.Context(), append([]string{"/usr/bin/" + program}, args...), nil, &out, &story); code != 0 || out.String() != "yaml\n:4\n" {
			t.Errorf("%s: exit %d: %q %s", program, code, &out, &story)
		}
	}
}

func TestCompletionGivesUpOnASilentCluster(t *testing.T) {
	released := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-released }))
	defer server.Close()
	defer close(released)
	user := clitest.CLI{Kubeconfig: filepath.Join(t.TempDir(), "config")}
	config := `{current-context: prod, clusters: [{name: c, cluster: {server: "` + server.URL + `"}}],
  contexts: [{name: prod, context: {cluster: c}}, {name: test, context: {cluster: c}}, {name: "$(id)\e[2J", context: {cluster: c}}]}`
	if err := os.WriteFile(user.Kubeconfig, []byte("# two contexts, and one that no shell should see\n"+config), 0o600); err != nil {
		t.Fatal(err)
	}
	wantOffers(t, user, "", map[string]string{"host drain ": noFiles, "ps --request-timeout 1m --context ": "prod test " + noFiles})
}

func TestCompletionWithLiveNames(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Stowage: true, Rook: rookcrds.V118})
	namespace := server.Namespace(t)
	labelled, disks := rookpods.Node("n1"), &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	labelled.Labels["ceph-label/fast"] = ""
	rookpods.AddOSDDisk(disks, 3, "bulk")
	rookpods.AddDisk(disks)
	for _, object := range []client.Object{
		labelled, rookpods.Node("n2"), disks, rookpods.Cluster(namespace, "ceph"),
		rookpods.OSD(namespace, 3, "n1"), rookpods.OSD(namespace, 12, "n2"), rookpods.Pod(namespace, "mgr", "a", "n1", nil),
		&v1alpha1.StoragePool{
			ObjectMeta: metav1.ObjectMeta{Name: "shared"},
			Spec:       v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n1", Path: "/srv/a"}}},
		},
		&v1alpha1.CoreLayout{
			ObjectMeta: metav1.ObjectMeta{Name: "pinned"},
			Spec:       v1alpha1.CoreLayoutSpec{Nodes: []string{"n1"}, Exclusive: v1alpha1.CorePoolSpec{Cores: 1}},
		},
		&v1alpha1.OSDRemoval{
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.OSDRemovalName(12, rookpods.OSDUUID(12))},
			Spec:       v1alpha1.OSDRemovalSpec{ClusterNamespace: namespace, OSDID: 12, OSDUUID: rookpods.OSDUUID(12), Action: v1alpha1.ActionReplace},
		},
	} {
		if err := rookpods.Create(t.Context(), server.Client, object); err != nil {
			t.Fatal(err)
		}
	}
	const patiently = "--request-timeout=2m "
	admin := clitest.CLI{Kubeconfig: server.Kubeconfig}
	wantOffers(t, admin, patiently, map[string]string{
		"host drain ":                 "n1 n2 " + noFiles,
		"host drain n1 ":              noFiles,
		"device ls n1 ":               "n2 " + noFiles,
		"cores init --host-list n1,":  "n1,n2 " + noFiles,
		"host ls --label ":            "fast " + noFiles,
		"device zap n1 ":              "/dev/sda /dev/sdb " + noFiles,
		"device zap nowhere ":         noFiles,
		"device light on ":            "n1: n2: " + noSpace,
		"pool create a --device n1:":  "n1:/dev/sdb " + noFiles,
		"osd replace ":                "12 3 " + noFiles,
		"osd replace 3 --with ":       "/dev/sdb " + noFiles,
		"osd rm 3 ":                   "12 " + noFiles,
		"osd rm stop ":                "12 " + noFiles,
		"daemon restart ":             "mgr.a osd.12 osd.3 " + noFiles,
		"restart m":                   "mgr mon " + noFiles,
		"pool rm ":                    "shared " + noFiles,
		"pool replace-brick shared ":  "0 " + noFiles,
		"pool remove-set shared ":     "0 " + noFiles,
		"pool remove-set none ":       noFiles,
		"device release n1 ":          noFiles,
		"cores rm ":                   "pinned " + noFiles,
		"status -n test-":             namespace + " " + noFiles,
		"status --ceph-cluster ":      "ceph " + noFiles,
		"-n default daemon restart m": noFiles,
	})
	wantOffers(t, clitest.CLI{Kubeconfig: server.KubeconfigFor(t, "nobody")}, patiently, map[string]string{"host drain ": noFiles})

	// A new command that takes a name must not be left out.
	takesAName := regexp.MustCompile(`^\S+ \[?(HOST|POOL|SERVICE|DAEMON|ID\.)`)
	for _, cmd := range tree(newRoot()) {
		line := strings.TrimPrefix(cmd.CommandPath(), "stowage ") + " "
		if takesAName.MatchString(cmd.Use) && tab(t, admin, patiently+line) == noFiles {
			t.Errorf("%q offers nothing", line)
		}
	}
}
