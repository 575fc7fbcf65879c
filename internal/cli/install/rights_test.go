package install_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/agent"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/fakehost"
)

// agentPod makes a Node, and the pod that the DaemonSet would put there.
func agentPod(t *testing.T, agents *appsv1.DaemonSet, node string) *corev1.Pod {
	must(t, server.Client.Create(t.Context(), &corev1.Node{ObjectMeta: named("", node)}))
	template := agents.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = home, "agent-"+node, node
	must(t, server.Client.Create(t.Context(), pod))
	return pod
}

// as logs in with an account's token, bound to a pod as a kubelet's would be if one is given.
func as(t *testing.T, account string, pod *corev1.Pod) (*rest.Config, client.Client) {
	request := &authenticationv1.TokenRequest{}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name}
	}
	must(t, server.Client.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(home, account)}, request))
	config := rest.AnonymousClientConfig(server.Config)
	config.BearerToken = request.Status.Token
	c, err := client.New(config, client.Options{Scheme: kube.Scheme()})
	must(t, err)
	return config, c
}

// background runs a role until stop is called.
func background(t *testing.T, role func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := role(ctx); err != nil {
			t.Error(err)
		}
	})
	return func() { cancel(); running.Wait() }
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func refusedWith(err error, phrase string) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), phrase)
}

func TestAnAgentWritesOnlyItsOwnStatus(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	ctx := t.Context()
	_, agents := workloads(t, home)
	config, c := as(t, "stowage-agent", agentPod(t, agents, "own"))
	_, unbound := as(t, "stowage-agent", nil)
	node := func(name string) *v1alpha1.StorageNode { return &v1alpha1.StorageNode{ObjectMeta: named("", name)} }
	must(t, server.Client.Create(ctx, node("other")))
	const notOwn = "the node that its pod runs on"
	expect.Until(t, "the policy takes effect", func() bool { return refusedWith(c.Create(ctx, node("new"), client.DryRunAll), notOwn) })

	claiming := node("own")
	claiming.Spec.AwaitingDisk = []string{"x"}
	if err := c.Create(ctx, claiming); !refusedWith(err, "only the status") {
		t.Errorf("create with a spec: %v", err)
	}

	m := fakehost.New(t)
	m.AttachSATA("sda")
	defer background(t, func(ctx context.Context) error {
		return agent.Start(ctx, config, agent.Options{Node: "own", Host: m.Host, Interval: 50 * time.Millisecond, Patience: time.Minute})
	})()
	own := node("own")
	expect.Until(t, "the agent publishes", func() bool { return exists(t, own) && len(own.Status.Disks) == 1 })
	spec, status := merge(`{"spec":{"awaitingDisk":["x"]}}`), merge(`{"status":{"refreshToken":"x"}}`)
	must(t, server.Client.Patch(ctx, own, spec))
	m.AttachSATA("sdb")
	expect.Until(t, "the agent publishes beside a spec", func() bool { return exists(t, own) && len(own.Status.Disks) == 2 })

	for what, err := range map[string]error{
		"another's status":       c.Status().Patch(ctx, node("other"), status),
		"a token without a node": unbound.Status().Patch(ctx, node("own"), status),
		"its own spec":           c.Patch(ctx, node("own"), spec),
		"a delete":               c.Delete(ctx, node("own")),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestTheOperatorChangesOnlyItsOwnPartOfANode(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	_, c := as(t, "stowage-operator", nil)
	node := &corev1.Node{ObjectMeta: named("", "tainted")}
	node.Labels = map[string]string{"zone": "a"}
	must(t, server.Client.Create(t.Context(), node))
	try := func(patch string) error { return c.Patch(t.Context(), node.DeepCopy(), merge(patch), client.DryRunAll) }
	for _, patch := range []string{
		`{"spec":{"unschedulable":true}}`, `{"spec":{"taints":null}}`, `{"metadata":{"annotations":{"a":"b"}}}`,
		`{"metadata":{"labels":{"zone":"b"}}}`, `{"metadata":{"labels":null}}`, `{"metadata":{"labels":{"new":""}}}`,
	} {
		expect.Until(t, "a refusal of "+patch, func() bool { return refusedWith(try(patch), "under stowage.dev/") })
	}
	before := node.DeepCopy()
	node.Labels["stowage.dev/a"] = "b"
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "stowage.dev/awaiting-disk", Effect: corev1.TaintEffectPreferNoSchedule})
	must(t, c.Patch(t.Context(), node, client.MergeFrom(before)))
}

func TestTheOperatorPrunesStorageNodes(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	config, c := as(t, "stowage-operator", nil)
	expect.Until(t, "the rights take effect", func() bool {
		return c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: "stowage-settings"}, &corev1.ConfigMap{}) == nil
	})
	node := &corev1.Node{ObjectMeta: named("", "a-live")}
	live, claimed := &v1alpha1.StorageNode{ObjectMeta: named("", "a-live")}, &v1alpha1.StorageNode{ObjectMeta: named("", "b-claimed")}
	claimed.Spec.Claims = []v1alpha1.Claim{{DiskID: "d", Kind: v1alpha1.ClaimHeld, Name: "test"}}
	for _, object := range []client.Object{node, live, claimed} {
		must(t, server.Client.Create(t.Context(), object))
	}
	defer background(t, func(ctx context.Context) error { return operator.Start(ctx, config, home, "") })()
	// The second comes after the controller has been through all that was there at its start.
	for _, name := range []string{"gone", "gone-too"} {
		gone := &v1alpha1.StorageNode{ObjectMeta: named("", name)}
		must(t, server.Client.Create(t.Context(), gone))
		expect.Until(t, name+" is pruned", func() bool { return !exists(t, gone) })
	}
	if !exists(t, live) || !exists(t, claimed) {
		t.Fatal("pruned one with a Node or a claim")
	}
	must(t, server.Client.Delete(t.Context(), node))
	must(t, server.Client.Patch(t.Context(), claimed, merge(`{"spec":{"claims":null}}`)))
	expect.Until(t, "both are pruned", func() bool { return !exists(t, live) && !exists(t, claimed) })
}

func TestTheRightsAroundCoreLayouts(t *testing.T) {
	cli, uninstall := admin(t)
	defer uninstall()
	cli.OK(t, "install")
	ctx := t.Context()
	_, agents := workloads(t, home)
	pod := agentPod(t, agents, "kept")
	pod = &corev1.Pod{ObjectMeta: named(home, "keeper"), Spec: pod.Spec}
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "stowage-core-keeper", ""
	must(t, server.Client.Create(ctx, pod))
	_, keeper := as(t, "stowage-core-keeper", pod)
	node := func(name string) *v1alpha1.StorageNode { return &v1alpha1.StorageNode{ObjectMeta: named("", name)} }
	must(t, server.Client.Create(ctx, node("kept")))
	must(t, server.Client.Create(ctx, node("unkept")))

	report := merge(`{"status":{"cores":{"state":"InForce"}}}`)
	expect.Until(t, "the policy takes effect", func() bool {
		return refusedWith(keeper.Status().Patch(ctx, node("unkept"), report, client.DryRunAll), "the node that its pod runs on")
	})
	must(t, keeper.Status().Patch(ctx, node("kept"), report))
	must(t, server.Client.Status().Patch(ctx, node("kept"), merge(`{"status":{"refreshToken":"a","disks":[]}}`)))
	must(t, keeper.Status().Patch(ctx, node("kept"), merge(`{"status":{"cores":{"state":"Held"}}}`)))
	for what, err := range map[string]error{
		"changing the agent's part": keeper.Status().Patch(ctx, node("kept"), merge(`{"status":{"refreshToken":"b"}}`)),
		"removing the agent's part": keeper.Status().Patch(ctx, node("kept"), merge(`{"status":{"refreshToken":null}}`)),
		"its own orders":            keeper.Patch(ctx, node("kept"), merge(`{"spec":{"cores":{"layout":"mine"}}}`)),
		"listing pods":              keeper.List(ctx, &corev1.PodList{}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: %v", what, err)
		}
	}

	_, operator := as(t, "stowage-operator", nil)
	marked := &corev1.Node{ObjectMeta: named("", "kept")}
	exists(t, marked)
	before := marked.DeepCopy()
	marked.Labels = map[string]string{v1alpha1.CMKNodeLabel: "true"}
	marked.Spec.Taints = append(marked.Spec.Taints, corev1.Taint{Key: v1alpha1.CMKTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	must(t, operator.Patch(ctx, marked, client.MergeFrom(before)))

	layout := &v1alpha1.CoreLayout{ObjectMeta: named("", "fast"), Spec: v1alpha1.CoreLayoutSpec{Nodes: []string{"kept"}}}
	must(t, server.Client.Create(ctx, layout))
	cli.Run(t, "uninstall", "--yes").Fails(t, 1, "stowage cores rm fast")
	must(t, server.Client.Delete(ctx, layout))
}
