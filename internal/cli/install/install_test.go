package install_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{}) }

const home = "stowage-system"

var must = expect.NoError

// admin returns a CLI on the shared server, which the test leaves without Stowage.
func admin(t *testing.T) (cli clitest.CLI, uninstall func()) {
	cli = clitest.CLI{Kubeconfig: server.Kubeconfig}
	return cli, func() { cli.OK(t, "uninstall", "--yes") }
}

var contains = expect.Contains

func wantOnly(t *testing.T, result clitest.Result, outcome string) {
	t.Helper()
	if n := strings.Count(result.Stdout, ": "+outcome+"\n"); n == 0 || n != strings.Count(result.Stdout, "\n") {
		t.Errorf("want only %q:\n%s", outcome, result.Stdout)
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func exists(t *testing.T, object client.Object) bool {
	t.Helper()
	err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	must(t, client.IgnoreNotFound(err))
	return err == nil
}

func workloads(t *testing.T, namespace string) (*appsv1.Deployment, *appsv1.DaemonSet) {
	operator := &appsv1.Deployment{ObjectMeta: named(namespace, "stowage-operator")}
	agent := &appsv1.DaemonSet{ObjectMeta: named(namespace, "stowage-agent")}
	if !exists(t, operator) || !exists(t, agent) {
		t.Fatal("the operator or the agent is missing")
	}
	return operator, agent
}

func TestInstallUpgradeUninstall(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	wantOnly(t, cli.OK(t, "install", "--dry-run"), "created (dry run)")
	if exists(t, &corev1.Namespace{ObjectMeta: named("", home)}) {
		t.Error("the dry run made the namespace")
	}
	wantOnly(t, cli.OK(t, "install"), "created")
	before, _ := workloads(t, home)
	wantOnly(t, cli.OK(t, "install"), "no change")
	wantOnly(t, cli.OK(t, "install", "--dry-run"), "no change (dry run)")
	change := []string{"install", "--task-service-account", "tasks"}
	contains(t, cli.OK(t, append(change, "--dry-run")...).Stdout, "stowage-agent: updated (dry run)", "stowage-task: deleted (dry run)")
	if after, _ := workloads(t, home); after.ResourceVersion != before.ResourceVersion {
		t.Error("the operator was written to")
	}
	// No pod of the installation uses this account, yet the operator must restart to learn of it.
	contains(t, cli.OK(t, change...).Stdout, "deployment/stowage-operator: updated", "serviceaccount/tasks: created", "serviceaccount/stowage-task: deleted")
	cli.Run(t, "install", "--stowage-namespace", "second").Fails(t, 1, home, "stowage uninstall")

	node := &v1alpha1.StorageNode{ObjectMeta: named("", "outlives-stowage")}
	must(t, server.Client.Create(t.Context(), node))
	cli.Run(t, "uninstall").Fails(t, 1, "daemonset/stowage-agent", "not confirmed")
	cli.OK(t, "uninstall", "--dry-run")
	operator, agent := workloads(t, home)
	cli.Stdin = "yes\n"
	cli.OK(t, "uninstall")
	namespace := &corev1.Namespace{ObjectMeta: named("", home)}
	if exists(t, operator) || exists(t, agent) || !exists(t, node) || !exists(t, namespace) || len(namespace.Labels) != 1 {
		t.Errorf("want the pods and labels gone, and the rest kept; the labels are %v", namespace.Labels)
	}
	contains(t, cli.OK(t, "uninstall").Stderr, "not installed")
}

func TestSettingsReachEveryPodAndAreKept(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install", "--stowage-namespace=mine", "--image=example.test/s:1", "--image-pull-policy=Never", "--image-pull-secrets=a,b",
		"--operator-service-account=my-operator", "--agent-service-account=my-agent", "--kubelet-dir=/k", "--log-level=debug", "--allow-devices=usb,loop")
	wantOnly(t, cli.OK(t, "install"), "no change")
	operator, agent := workloads(t, "mine")
	for account, pod := range map[string]corev1.PodSpec{"my-operator": operator.Spec.Template.Spec, "my-agent": agent.Spec.Template.Spec} {
		text, err := json.Marshal(pod)
		must(t, err)
		contains(t, string(text), `"image":"example.test/s:1"`, `"imagePullPolicy":"Never"`, `"imagePullSecrets":[{"name":"a"},{"name":"b"}]`,
			`"serviceAccountName":"`+account, `DIR","value":"/k"`, `LEVEL","value":"debug"`, `DEVICES","value":"loop,usb"`)
	}

	cli.OK(t, "install", "--image=", "--allow-devices=", "--image-pull-secrets=")
	stored, err := settings.Find(t.Context(), server.Client)
	if must(t, err); stored.Image != settings.Default().Image || len(stored.AllowDevices)+len(stored.PullSecrets) > 0 || stored.LogLevel != "debug" {
		t.Errorf("stored %+v", stored)
	}

	// An older CLI stored its own default image.
	config := &corev1.ConfigMap{ObjectMeta: named("mine", settings.ConfigMapName)}
	exists(t, config)
	config.Data[settings.ConfigMapKey] = strings.Replace(config.Data[settings.ConfigMapKey], stored.Image, "stowage:v0.0.1", 1)
	must(t, server.Client.Update(t.Context(), config))
	cli.OK(t, "install")
	if _, agent = workloads(t, "mine"); agent.Spec.Template.Spec.Containers[0].Image != stored.Image {
		t.Error("the default image did not follow the CLI")
	}
}

func TestOtherPeoplesObjectsStay(t *testing.T) {
	cli, uninstall := admin(t)
	strict := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "strict", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}}}
	must(t, server.Client.Create(t.Context(), strict))
	cli.Run(t, "install", "--stowage-namespace=strict").Fails(t, 1, "baseline")

	definitions, err := rookcrds.Load(rookcrds.V118)
	must(t, err)
	definitions = slices.DeleteFunc(definitions, func(d *apiextensionsv1.CustomResourceDefinition) bool {
		return d.Spec.Names.Kind != string(rook.KindClient)
	})
	_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: time.Minute})
	must(t, err)
	namespace := server.Namespace(t)
	account := &corev1.ServiceAccount{ObjectMeta: named(namespace, "theirs")}
	theirs := &corev1.Secret{ObjectMeta: named(namespace, "pull")}
	ours := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "key", Labels: settings.Labels("ceph-client")}}
	user := rook.KindClient.New(namespace, "stowage")
	user.SetLabels(ours.Labels)
	must(t, unstructured.SetNestedField(user.Object, "allow r", "spec", "caps", "mon"))
	for _, object := range []client.Object{account, theirs, ours, user} {
		must(t, server.Client.Create(t.Context(), object))
	}
	cli.OK(t, "install", "--stowage-namespace", namespace, "--agent-service-account=theirs")
	uninstall()
	if !exists(t, account) || !exists(t, theirs) || exists(t, ours) || exists(t, user) {
		t.Error("want their account and Secret kept, and our Secret and CephClient deleted")
	}
}

func TestUninstallWaitsForRemovals(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	const uuid = "0a1b2c3d-1111-4222-8333-444455556666"
	removal := &v1alpha1.OSDRemoval{ObjectMeta: named("", v1alpha1.OSDRemovalName(1, uuid)), Spec: v1alpha1.OSDRemovalSpec{
		ClusterNamespace: "rook-ceph", OSDID: 1, OSDUUID: uuid, Action: v1alpha1.ActionRemove,
	}}
	must(t, server.Client.Create(t.Context(), removal))
	cli.Run(t, "uninstall", "--yes").Fails(t, 1, removal.Name+" is unfinished")
	workloads(t, home)
	must(t, server.Client.Delete(t.Context(), removal))
}

func TestUninstallWaitsForAnAdoptionThatHasNoPoolYet(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	adoption := &v1alpha1.PoolOperation{ObjectMeta: named("", "adopt-old"), Spec: v1alpha1.PoolOperationSpec{
		Pool: "old", VolumeID: "0a1b2c3d-1111-4222-8333-444455556666", Work: v1alpha1.PoolWork{Adopt: &v1alpha1.AdoptPool{Namespace: "kadalu"}},
	}}
	must(t, server.Client.Create(t.Context(), adoption))
	cli.Run(t, "uninstall", "--yes").Fails(t, 1, "adopt-old is unfinished")
	workloads(t, home)
	must(t, server.Client.Delete(t.Context(), adoption))
}

func TestWaitSaysWhatHoldsAPodUp(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	operator, agent := workloads(t, home)
	pod := agentPod(t, agent, "waiting")
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
	operator.Status = appsv1.DeploymentStatus{ObservedGeneration: operator.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	agent.Status = appsv1.DaemonSetStatus{ObservedGeneration: agent.Generation, DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1}
	for _, object := range []client.Object{pod, operator, agent} {
		must(t, server.Client.Status().Update(t.Context(), object))
	}
	cli.Run(t, "install", "--wait", "--timeout=3s").Fails(t, 1, "0 of 1 agents", "ErrImagePull")

	pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	must(t, server.Client.Status().Update(t.Context(), pod))
	node := &v1alpha1.StorageNode{ObjectMeta: named("", "waiting")}
	must(t, server.Client.Create(t.Context(), node))
	node.Status.ObservedAt = new(metav1.Now())
	must(t, server.Client.Status().Update(t.Context(), node))
	contains(t, cli.OK(t, "install", "--wait", "--timeout=1m").Stderr, "operator ready, 1 of 1 agents ready")
}

func TestExportNeedsNoCluster(t *testing.T) {
	contains(t, clitest.CLI{}.OK(t, "install", "--export", "--stowage-namespace=mine").Stdout,
		"kind: CustomResourceDefinition", "kind: DaemonSet", "namespace: mine", "enforce: privileged", "operator: Exists")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for flag, phrase := range map[string]string{
		"--allow-devices=floppy":               "one of fc, iscsi, loop",
		"--stowage-namespace=a'b":              "namespace",
		"--image=a b":                          "image",
		"--image-pull-policy=always":           "Always",
		"--log-level=loud":                     "debug",
		"--kubelet-dir=kubelet":                "absolute",
		"--task-service-account=stowage-agent": "one role only",
		"--namespace=rook-ceph":                "--stowage-namespace",
	} {
		clitest.CLI{}.Run(t, "install", flag).Fails(t, 2, phrase)
	}
}

func TestHelmsInstallationIsLeftToHelm(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	mark := func(release string) {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"meta.helm.sh/release-name": `+release+`}}}`))
		must(t, server.Client.Patch(t.Context(), &corev1.ConfigMap{ObjectMeta: named(home, settings.ConfigMapName)}, patch))
	}
	mark(`"storage"`)
	defer mark("null")
	cli.Run(t, "install", "--log-level=debug").Fails(t, 1, `release "storage"`, "helm upgrade --reuse-values", "--set")
	cli.Run(t, "uninstall", "--yes").Fails(t, 1, `release "storage"`, "helm uninstall")
	cli.OK(t, "uninstall", "--check")
	if stored, err := settings.Load(t.Context(), server.Client, home); err != nil || stored.LogLevel != "info" {
		t.Errorf("the settings are %+v, %v", stored, err)
	}
}
