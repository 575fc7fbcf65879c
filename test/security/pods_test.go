package security_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/test/accounts"
	"github.com/stowage-dev/stowage/test/expect"
)

const brickPath = "/brick"

// hostAccess lists what a pod has of its host, in the words of the page.
func hostAccess(pod corev1.PodSpec) []string {
	access := sets.New[string]()
	for name, has := range map[string]bool{"hostPID": pod.HostPID, "hostIPC": pod.HostIPC, "hostNetwork": pod.HostNetwork} {
		if has {
			access.Insert(name)
		}
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
		if ptr.Deref(security.Privileged, false) {
			access.Insert("privileged")
		}
		for _, capability := range ptr.Deref(security.Capabilities, corev1.Capabilities{}).Add {
			access.Insert(string(capability))
		}
	}
	for _, v := range pod.Volumes {
		if v.HostPath != nil && v.HostPath.Path != brickPath {
			access.Insert(strings.Replace(v.HostPath.Path, "/pools/external", "/pools/POOL", 1))
		}
	}
	return sets.List(access)
}

// templates returns the pods of Stowage's workloads, by component.
func templates(t *testing.T) map[string]corev1.PodSpec {
	var (
		deployments appsv1.DeploymentList
		daemons     appsv1.DaemonSetList
		bricks      appsv1.StatefulSetList
	)
	for _, list := range []client.ObjectList{&deployments, &daemons, &bricks} {
		must(t, server.Client.List(t.Context(), list, client.InNamespace(installed.Namespace), client.MatchingLabels{"app.kubernetes.io/name": "stowage"}))
	}
	wipe, err := nodetask.Job{Request: nodetask.Wipe{}, NodeSelector: map[string]string{"a": "b"}, CephImage: "ceph"}.Build(installed)
	must(t, err)
	all := []corev1.PodTemplateSpec{wipe.Spec.Template}
	for _, d := range deployments.Items {
		all = append(all, d.Spec.Template)
	}
	for _, d := range daemons.Items {
		all = append(all, d.Spec.Template)
	}
	for _, b := range bricks.Items {
		all = append(all, b.Spec.Template)
	}
	pods := map[string]corev1.PodSpec{}
	for _, template := range all {
		pods[template.Labels["app.kubernetes.io/component"]] = template.Spec
	}
	return pods
}

// runOperator has the real operator, under its own account, make one workload of each sort.
func runOperator(t *testing.T) {
	config := accounts.Config(t, server, installed.ServiceAccounts.Operator)
	glusterd, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = glusterd.Close() })
	const pool = "apiVersion: stowage.dev/v1alpha1, kind: StoragePool, spec: "
	for metadata, body := range map[string]string{
		"name: host":      "apiVersion: v1, kind: Node",
		"name: layout":    "apiVersion: stowage.dev/v1alpha1, kind: CoreLayout, spec: {nodes: [host]}",
		"name: on-a-path": pool + "{type: Replica1, bricks: [{node: host, path: " + brickPath + "}]}",
		"name: external":  pool + fmt.Sprintf("{type: External, external: {hosts: [127.0.0.1], port: %d, volume: v}}", glusterd.Addr().(*net.TCPAddr).Port),
		"name: c, namespace: " + server.Namespace(t): "apiVersion: ceph.rook.io/v1, kind: CephCluster, spec: {cephVersion: {image: ceph}}",
	} {
		must(t, server.Client.Create(t.Context(), trial{body: body, metadata: metadata}.object(t)))
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := operator.Start(ctx, config, installed.Namespace, ""); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stop(); running.Wait() })
}

func TestEachPodHasOfItsHostWhatThePageSays(t *testing.T) {
	runOperator(t)
	rows := map[string][]string{}
	for _, row := range table(t, "Pods") {
		rows[quoted(row[0])[0]] = row
	}
	var pods map[string]corev1.PodSpec
	expect.Eventually(t, "a workload of each sort", func() error {
		// A mover takes a serving pool of several sets.
		if pods = templates(t); !sets.KeySet(pods).Insert("mover").Equal(sets.KeySet(rows)) {
			return fmt.Errorf("the operator has made %v, and the page has %v", sets.List(sets.KeySet(pods)), sets.List(sets.KeySet(rows)))
		}
		return nil
	})
	for component, pod := range pods {
		row := rows[component]
		has, _, _ := strings.Cut(row[2], ", or ")
		if got, want := hostAccess(pod), slices.Sorted(slices.Values(quoted(has))); !slices.Equal(got, want) || pod.ServiceAccountName != quoted(row[1])[0] {
			t.Errorf("%s runs as %s with %v, and the page says%s with %v", component, pod.ServiceAccountName, got, row[1], want)
		}
		if strings.Contains(has, "not root") && (pod.SecurityContext == nil || !ptr.Deref(pod.SecurityContext.RunAsNonRoot, false)) {
			t.Errorf("%s may run as root", component)
		}
		if pod.ServiceAccountName == installed.ServiceAccounts.Task && ptr.Deref(pod.AutomountServiceAccountToken, true) {
			t.Errorf("%s gets a token", component)
		}
	}
}
