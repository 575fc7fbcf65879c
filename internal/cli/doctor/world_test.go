package doctor_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/doctor"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/version"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/rookcrds"
	"github.com/stowage-dev/stowage/test/rookpods"
	"github.com/stowage-dev/stowage/test/tools"
)

const home, rookHome, fsid = "stowage-system", "rook-ceph", "11111111-1111-4111-8111-111111111111"

// A world is a real API server. The test plays the kubelets, the agents and the operators.
type world struct {
	*testing.T
	server *apiserver.Server
	admin  clitest.CLI
}

// TestOneClusterFromBareToBroken has stages that build on each other, since a server is slow to start.
func TestOneClusterFromBareToBroken(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{Rook: rookcrds.V118})
	for _, stage := range []struct {
		name string
		run  func(world)
	}{
		{"before install", beforeInstall},
		{"healthy", healthy},
		{"without rights", withoutRights},
		{"bundle", bundleKeepsNoSecret},
		{"every fault", everyFault},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.run(world{t, server, clitest.CLI{Kubeconfig: server.Kubeconfig}}) }) {
			return
		}
	}
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// create stores objects with their status.
func (w world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		w.must(rookpods.Create(w.Context(), w.server.Client, object))
	}
}

func (w world) parse(manifest string) *unstructured.Unstructured {
	w.Helper()
	object := &unstructured.Unstructured{}
	w.must(yaml.Unmarshal([]byte(manifest), object))
	return object
}

// patch merges YAML into an object, or into its status.
func (w world) patch(object client.Object, text string) {
	w.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	w.must(err)
	if strings.HasPrefix(text, "status:") {
		w.must(w.server.Client.Status().Patch(w.Context(), object, client.RawPatch(types.MergePatchType, patch)))
	} else {
		w.must(w.server.Client.Patch(w.Context(), object, client.RawPatch(types.MergePatchType, patch)))
	}
}

// user has these rights everywhere, by the time that it returns.
func (w world) user(name string, rules ...rbacv1.PolicyRule) clitest.CLI {
	w.Helper()
	w.create(&rbacv1.ClusterRole{ObjectMeta: named("", name), Rules: rules}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named("", name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
	})
	w.must(wait.PollUntilContextTimeout(w.Context(), 20*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: name, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: rules[0].Resources[0]},
		}}
		err := w.server.Client.Create(ctx, review)
		return review.Status.Allowed, err
	}))
	return clitest.CLI{Kubeconfig: w.server.KubeconfigFor(w, name)}
}

func reads(groups []string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: groups, Resources: resources, Verbs: []string{"get", "list"}}
}

// doctor runs the command, which must exit with code.
func (w world) doctor(cli clitest.CLI, code int, flags ...string) *doctor.Report {
	w.Helper()
	result := cli.Run(w, append([]string{"doctor", "-o", "json"}, flags...)...)
	result.Fails(w, code)
	report := &doctor.Report{}
	w.must(json.Unmarshal([]byte(result.Stdout), report))
	return report
}

// findings are keyed "REASON SUBJECT".
func findings(report *doctor.Report) map[string]doctor.Finding {
	all := map[string]doctor.Finding{}
	for _, check := range report.Checks {
		for _, finding := range check.Findings {
			all[finding.Reason+" "+finding.Subject] = finding
		}
	}
	return all
}

// run runs a finding's command, which names the kubeconfig itself.
func (w world) run(command []string) clitest.Result {
	w.Helper()
	if len(command) == 0 {
		w.Fatal("the finding is missing, or has no command")
	}
	if command[0] == "stowage" {
		return clitest.CLI{}.Run(w, command[1:]...)
	}
	kubectl, err := tools.Path(w.Context(), "kubectl")
	w.must(err)
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(w.Context(), kubectl, append(command[1:], "--cache-dir="+w.server.Kubeconfig+".cache")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the code tells
	return clitest.Result{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func (w world) contains(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			w.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

// node has no address, so the server can reach no kubelet for it.
func node(name string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelHostname: name}}}
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	n.Status.NodeInfo.ContainerRuntimeVersion = "containerd://1.7.24"
	return n
}

func readyPod(namespace, name, node string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec:       corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "main", Image: "image:1"}}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func agentPod(node string) *corev1.Pod {
	return readyPod(home, "stowage-agent-"+node, node, settings.Labels("agent"))
}

// reportOf is what a sound node's agent publishes.
func reportOf(name string) *v1alpha1.StorageNode {
	n := &v1alpha1.StorageNode{ObjectMeta: named("", name)}
	n.Status.ObservedAt = new(metav1.Unix(1e9, 0))
	n.Status.Agent = &v1alpha1.AgentStatus{Version: version.String(), FUSE: v1alpha1.Present, NRI: v1alpha1.Present, KubeletDir: v1alpha1.Present}
	rookpods.AddDisk(n).Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskGood}
	return n
}

func (w world) addHost(n *v1alpha1.StorageNode) {
	w.Helper()
	w.create(node(n.Name), agentPod(n.Name), n)
}

func cluster() *unstructured.Unstructured { return rook.KindCluster.New(rookHome, "ceph") }

// addCluster makes a sound CephCluster.
func (w world) addCluster(namespace string) *unstructured.Unstructured {
	w.Helper()
	c := w.parse(`{apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {name: ceph, namespace: ` + namespace + `}, spec: {storage: {useAllNodes: false}}}`)
	w.create(&corev1.Namespace{ObjectMeta: named("", namespace)}, c)
	// Its health is from the future, so that it stays fresh on a slow machine.
	w.patch(c, `status: {phase: Ready, version: {version: 19.2.3-0}, ceph: {health: HEALTH_OK, lastChecked: "2999-01-01T00:00:00Z", capacity: {bytesTotal: 1000000, bytesUsed: 1000}}}`)
	return c
}

func daemonDeployment(name, release string) *appsv1.Deployment {
	labels := map[string]string{"rook_cluster": rookHome, "rook-version": release}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: rookHome, Name: "rook-ceph-" + name, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}, Spec: readyPod("", "", "", nil).Spec},
		},
	}
}

func operatorDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(home, "stowage-operator")}
}
