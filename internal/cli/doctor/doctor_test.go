package doctor_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/stowage-dev/stowage/internal/doctor"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/version"
	"github.com/stowage-dev/stowage/test/clitest"
)

func statuses(report *doctor.Report, status doctor.Status) string {
	var names []string
	for _, check := range report.Checks {
		if check.Status == status {
			names = append(names, check.Name)
		}
	}
	return strings.Join(names, " ")
}

func beforeInstall(w world) {
	w.create(node("n1"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}})
	found := findings(w.doctor(w.admin, 1))
	w.run(found["PodSecurity namespace "+home].Command).Fails(w, 0)

	report := w.doctor(w.admin, 0, "--strict")
	if got := statuses(report, doctor.StatusOK); got != "permissions versions installation" {
		w.Errorf("without agents or Ceph, these claim to pass: %s", got)
	}
	viewer := w.user("viewer", reads([]string{"*"}, "*"))
	w.contains(findings(w.doctor(viewer, 1))["CannotInstall you"].Message, "create customresourcedefinitions", "escalate clusterroles", "create daemonsets in "+home)
	w.run(findings(report)["NotInstalled Stowage"].Command).Fails(w, 0)
}

// watched is the administrator, behind a proxy that fails the test if it writes or asks for a Secret.
func (w world) watched() clitest.CLI {
	target, err := url.Parse(w.server.Config.Host)
	w.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(w.server.Config)
	w.must(err)
	front := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews") || strings.Contains(r.URL.Path, "/secrets") {
			w.Errorf("it sent %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(response, r)
	}))
	w.Cleanup(front.Close)
	return kubeconfigOf(w.T, front.URL)
}

func kubeconfigOf(t *testing.T, server string) clitest.CLI {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "` + server + `"}}]}`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return clitest.CLI{Kubeconfig: path}
}

func healthy(w world) {
	w.patch(w.addCluster(rookHome), "status: {ceph: {fsid: "+fsid+"}}")
	w.create(daemonDeployment("mon-a", "v1.18.11"))
	report := w.doctor(w.admin, 1)
	found := findings(report)
	if got := slices.Sorted(maps.Keys(found)); !slices.Equal(got, []string{"AgentMissing n1", "RookDown Rook's operator", "WorkloadDown stowage-operator"}) {
		w.Errorf("with no pod running it finds %q", got)
	}
	if got := statuses(report, doctor.StatusUnknown); got != "kubelet fuse nri disks locality" {
		w.Errorf("with no agent these could not look: %s", got)
	}
	for _, finding := range found {
		w.run(finding.Command).Fails(w, 0)
	}

	w.patch(operatorDeployment(), "status: {replicas: 1, readyReplicas: 1}")
	w.create(agentPod("n1"), reportOf("n1"),
		readyPod(home, "stowage-operator-a", "n1", settings.Labels("operator")),
		readyPod(rookHome, "rook-ceph-operator-a", "n1", map[string]string{"app": "rook-ceph-operator"}))
	w.golden("healthy.txt", w.watched().OK(w, "doctor", "--strict").Stdout)
}

func (w world) golden(name, screen string) {
	w.Helper()
	_, checks, _ := strings.Cut(screen, "\n\n") // the versions are the machine's
	clitest.Golden(w, name, regexp.MustCompile(` '?--kubeconfig=.*`).ReplaceAllString(strings.ReplaceAll(checks, "is "+version.String(), "is dev"), ""))
}

func withoutRights(w world) {
	report := w.doctor(w.user("near-blind", reads([]string{""}, "nodes")), 3)
	if passed := statuses(report, doctor.StatusOK) + statuses(report, doctor.StatusSkipped); passed != "" {
		w.Errorf("a user who sees only Nodes is told that all is well with: %s", passed)
	}
	reader := w.user("reader", reads([]string{"*"}, "*"))
	finding := findings(w.doctor(reader, 0))["RightsMissing you"]
	w.contains(finding.Message, "`stowage osd`", "create pods/exec in "+home)
	w.contains(w.run(finding.Command).Stdout, "reader")
	w.doctor(reader, 1, "--strict")
	w.contains(w.admin.Run(w, "doctor", "-n", "typo").Stdout, "could not look: no CephCluster found", "could not look.")
}

func TestWithoutAClusterNothingIsWritten(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	stranger, path := kubeconfigOf(t, refusing.URL), filepath.Join(t.TempDir(), "bundle.tar.gz")
	stranger.Run(t, "doctor").Fails(t, 1, "did not accept your credentials")
	stranger.Run(t, "bundle", path).Fails(t, 1, "did not accept your credentials")
	stranger.Run(t, "bundle", "--log-lines=-1", path).Fails(t, 2, "negative")
	stranger.Run(t, "bundle", filepath.Join(path, "nowhere")).Fails(t, 1, "a folder that you can write to")
	if _, err := os.Stat(path); err == nil {
		t.Error("a failed bundle left its file")
	}

	precious := []byte("precious")
	if err := os.WriteFile(path, precious, 0o600); err != nil {
		t.Fatal(err)
	}
	stranger.Run(t, "bundle", path).Fails(t, 1, "exists")
	if kept, err := os.ReadFile(path); err != nil || !bytes.Equal(kept, precious) {
		t.Errorf("the file now has %q: %v", kept, err)
	}
}
