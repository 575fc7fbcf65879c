//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/test/rig"
)

const (
	coreNode   = "n3"
	coreLayout = "lab"
)

// step runs a part of a test on which the later parts depend.
func (u user) step(name string, do func(user)) {
	if !u.Run(name, func(t *testing.T) { do(user{t, u.rig}) }) {
		u.FailNow()
	}
}

// layOut runs `cores init`. The layout goes even if the test fails, since it would leave later tests one CPU.
func (u user) layOut(args []string) {
	u.Helper()
	u.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		if u.Failed() {
			out, _ := u.rig.Kubectl(ctx, "get", "storagenode", coreNode, "-o=jsonpath={.status.cores}").CombinedOutput()
			u.Logf("the keeper reports %s", out)
		}
		if _, err := rig.Output(u.rig.Kubectl(ctx, "delete", "corelayout", coreLayout, "--ignore-not-found")); err != nil {
			u.Error(err)
		}
	})
	u.stowage(args...)
}

// corePod describes a pod that is not restarted, and is deleted when the test ends, since it may burn or hold a CPU.
func (u user) corePod(name string, resources ...corev1.ResourceName) *corev1.Pod {
	pod := rig.NewCorePod(name, coreNode, resources...)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	u.Cleanup(func() {
		if err := u.rig.Client.Delete(context.Background(), pod); client.IgnoreNotFound(err) != nil {
			u.Error(err)
		}
	})
	return pod
}

// onCoreNode runs a fixed script in the node. In it, `cpuset_of ID` prints the folder of a container's cpuset.
func (u user) onCoreNode(script string, args ...string) string {
	u.Helper()
	const library = `cpuset_of() { dirname "$(find /sys/fs/cgroup -path "*/$1/cpuset.cpus")"; }; `
	out, err := u.rig.Exec(u.Context(), coreNode, append([]string{"bash", "-euc", library + script, "script"}, args...)...)
	u.must(err)
	return out
}

func (u user) coreNodeObject() *corev1.Node {
	u.Helper()
	node := &corev1.Node{}
	u.must(u.rig.Client.Get(u.Context(), client.ObjectKey{Name: coreNode}, node))
	return node
}

func (u user) coreStorageNode() *v1alpha1.StorageNode {
	u.Helper()
	node := &v1alpha1.StorageNode{}
	u.must(u.rig.Client.Get(u.Context(), client.ObjectKey{Name: coreNode}, node))
	return node
}

func (u user) nodeCores() v1alpha1.NodeCores {
	u.Helper()
	if cores := u.coreStorageNode().Status.Cores; cores != nil {
		return *cores
	}
	return v1alpha1.NodeCores{}
}

func (u user) awaitLayout(state v1alpha1.CoreState, text string) {
	u.Helper()
	u.eventually("the layout to be "+string(state), func() error {
		var layout v1alpha1.CoreLayout
		u.must(u.rig.Client.Get(u.Context(), client.ObjectKey{Name: coreLayout}, &layout))
		if nodes := layout.Status.Nodes; len(nodes) != 1 || nodes[0].State != state || !strings.Contains(nodes[0].Message, text) {
			return fmt.Errorf("its nodes are %+v", nodes)
		}
		return nil
	})
}

// awaitAlone waits until the kernel and the keeper agree that a pod is the one holder. At no time may the keeper name two.
func (u user) awaitAlone(pod *corev1.Pod) {
	u.Helper()
	u.eventually(pod.Name+" to be alone on its core", func() error {
		report := u.nodeCores()
		if len(report.Holders) > 1 {
			u.Fatalf("one core has the holders %+v", report.Holders)
		}
		if len(report.Holders) == 0 || report.Holders[0].Pod != pod.Name || report.State == v1alpha1.CoresBlocked {
			return fmt.Errorf("the keeper reports %+v", report)
		}
		affinities, err := u.rig.Affinities(u.Context(), coreNode)
		return errors.Join(err, affinities.Alone(pod.Name+"/main"))
	})
}

func (u user) awaitUnschedulable(pod *corev1.Pod) {
	u.Helper()
	u.eventually(pod.Name+" to be found no room", func() error {
		u.must(u.rig.Client.Get(u.Context(), client.ObjectKeyFromObject(pod), pod))
		if pod.Spec.NodeName != "" {
			u.Fatalf("%s was scheduled while the core was held", pod.Name)
		}
		if conditions := fmt.Sprint(pod.Status.Conditions); !strings.Contains(conditions, "Insufficient "+exclusiveCore) {
			return fmt.Errorf("its conditions are %s", conditions)
		}
		return nil
	})
}

func (u user) leftNothing() {
	u.Helper()
	node, stored := u.coreNodeObject(), u.coreStorageNode()
	if marks := fmt.Sprint(node.Labels, node.Spec.Taints); strings.Contains(marks, "cmk") || strings.Contains(marks, v1alpha1.CoreLayoutLabel) {
		u.Errorf("the Node still has %s", marks)
	}
	if stored.Spec.Cores != nil || stored.Status.Cores != nil {
		u.Errorf("the StorageNode still has %+v and %+v", stored.Spec.Cores, stored.Status.Cores)
	}
	u.equal("", u.onCoreNode(`find "$1" -name 'stowage*'; find /opt -name cmk`, keeper.PluginDir))
	u.eventually("the keeper and its cores to go", func() error {
		for name, count := range u.coreNodeObject().Status.Capacity {
			if strings.HasSuffix(string(name), "-cores") && !count.IsZero() {
				return fmt.Errorf("the node has %s of %s", &count, name)
			}
		}
		if pods := u.stowagePods(keeper.Component); len(pods) > 0 {
			return fmt.Errorf("%s is %s", pods[0].Name, pods[0].Status.Phase)
		}
		return u.rig.Unconfined(u.Context(), coreNode)
	})
}
