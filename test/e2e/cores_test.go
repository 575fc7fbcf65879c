//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/test/rig"
)

const exclusiveCore = v1alpha1.ExclusiveCoresResource

// Each step begins with one holder of the node's one exclusive core, and ends so.
func TestAnExclusiveCore(t *testing.T) {
	u := atLeast(t, installed)
	u.layOut(rig.OneExclusiveCore(coreLayout, coreNode))
	first := u.corePod("cores-first", exclusiveCore)
	affinities, err := u.rig.HoldACore(u.Context(), first)
	u.must(err)
	core := affinities["cores-first/main"].String()
	u.contains(u.stowage("cores", "describe", coreNode), "cores-first")
	u.equal("exclusive "+core+"\n", u.shell(first, `grep -q exclusive "$1"; echo $STOWAGE_CORE_POOL $STOWAGE_CPUS`, v1alpha1.CoresFile))

	second := u.corePod("cores-second", exclusiveCore)
	u.must(u.rig.Client.Create(u.Context(), second))
	u.awaitUnschedulable(second)

	u.step("a forger gets nothing", func(u user) { u.forge(core) })
	u.step("a pause container is kept off the core", func(u user) { u.sharePause(core) })
	u.step("drift is repaired", func(u user) { u.drift(core) })
	for _, victim := range []string{"stowage keeper", "containerd --config", "kubelet --kubeconfig"} {
		u.step("killing "+victim, func(u user) {
			u.killOnCoreNode(victim)
			u.awaitAlone(first)
			u.awaitUnschedulable(second)
		})
	}
	u.step("a change waits for the holder", func(u user) {
		u.kubectl("patch", "corelayout", coreLayout, "--type=merge", `-p={"spec":{"exclusive":{"cores":0}}}`)
		u.awaitLayout(v1alpha1.CoresHeld, "default/cores-first/main holds CPUs "+core)
		u.awaitAlone(first)
		u.kubectl("patch", "corelayout", coreLayout, "--type=merge", `-p={"spec":{"exclusive":{"cores":1}}}`)
		u.awaitLayout(v1alpha1.CoresInForce, "")
	})
	u.step("a dead container's core goes to the pod that waits", func(u user) {
		u.must(u.rig.Client.Get(u.Context(), client.ObjectKeyFromObject(first), first))
		u.onCoreNode(`kill -9 $(<"$(cpuset_of "$1")/cgroup.procs")`, path.Base(first.Status.ContainerStatuses[0].ContainerID))
		u.awaitAlone(second)
	})
	u.step("removal leaves nothing", func(u user) {
		u.stowage("cores", "rm", coreLayout, "--yes", "--wait")
		u.leftNothing()
	})
}

func (u user) forge(core string) {
	forger := u.corePod("cores-forger")
	forger.Annotations = map[string]string{"cores.stowage.dev/exclusive": core, v1alpha1.CorePoolAnnotation: "exclusive"}
	forger.Spec.Containers[0].Env = []corev1.EnvVar{
		{Name: v1alpha1.CorePoolVariable, Value: "exclusive"}, {Name: v1alpha1.CPUsVariable, Value: core}, {Name: "CMK_CPUS_ASSIGNED", Value: core},
	}
	u.must(u.rig.StartPods(u.Context(), forger))
	u.equal("infra refused\n", u.shell(forger, `echo $STOWAGE_CORE_POOL $(taskset -c "$1" echo allowed || echo refused)`, core))
	affinities, err := u.rig.Affinities(u.Context(), coreNode)
	u.must(errors.Join(err, affinities.Alone("cores-first/main")))
}

// sharePause has a pod ask for the held core for its pause process, which is 1 in a shared process namespace.
func (u user) sharePause(core string) {
	pod := u.corePod("cores-sharer")
	pod.Spec.ShareProcessNamespace = new(true)
	u.must(u.rig.StartPods(u.Context(), pod))
	const script = `taskset -pc "$1" 1 >/dev/null 2>&1 || :; echo $(cat /proc/1/comm) $(grep Cpus_allowed_list /proc/1/status | cut -f2)`
	u.equal("pause "+u.shell(pod, `echo $STOWAGE_CPUS_INFRA`), u.shell(pod, script, core))
}

// drift widens a container's cgroup behind the runtime's back.
func (u user) drift(core string) {
	pod := u.corePod("cores-drifter")
	u.must(u.rig.StartPods(u.Context(), pod))
	before := u.nodeCores().Drift
	u.onCoreNode(`echo "$2" >"$(cpuset_of "$1")/cpuset.cpus"`, path.Base(pod.Status.ContainerStatuses[0].ContainerID), core)
	u.eventually("the drift to be reported", func() error {
		if drift := u.nodeCores().Drift; drift.Repaired <= before.Repaired || !strings.Contains(drift.Last, "cores-drifter/main was on CPUs "+core) {
			return fmt.Errorf("it is %+v", drift)
		}
		return nil
	})
	affinities, err := u.rig.Affinities(u.Context(), coreNode)
	u.must(errors.Join(err, affinities.Alone("cores-first/main")))
}

// killOnCoreNode kills a program of the node, and waits until a new pod has been placed and the core is on offer again.
func (u user) killOnCoreNode(command string) {
	pid := u.onCoreNode(`pgrep -f "^[^ ]*$1"`, command)
	u.onCoreNode(`kill -9 "$1"`, strings.TrimSpace(pid))
	witness := u.corePod("cores-after-" + strings.Fields(command)[0])
	u.must(u.rig.StartPods(u.Context(), witness))
	u.eventually("the device plugin", func() error {
		_, err := u.rig.Exec(u.Context(), coreNode, "bash", "-c", `pgrep -f "^/stowage keeper" && test -S "$0"/stowage-*.sock`, keeper.PluginDir)
		if cores := u.coreNodeObject().Status.Allocatable[exclusiveCore]; err == nil && cores.Value() != 1 {
			return fmt.Errorf("the node has %s to allocate", &cores)
		}
		return err
	})
}

// The pod is as CMK's users write one: no volume, no variable, and a wrapper that is not in its image.
func TestCMKsPodsRunAsTheyAre(t *testing.T) {
	u := atLeast(t, installed)
	u.layOut(rig.OneExclusiveCore(coreLayout, coreNode, "--cmk", "--taint"))
	node := u.coreNodeObject()
	u.equal("true", node.Labels[v1alpha1.CMKNodeLabel])
	u.contains(fmt.Sprint(node.Spec.Taints), "cmk true NoSchedule")

	wrapped := func(pool string, resources ...corev1.ResourceName) *corev1.Pod {
		pod := u.corePod("cores-cmk-"+pool, resources...)
		pod.Spec.Tolerations = []corev1.Toleration{{Key: v1alpha1.CMKTaint, Operator: corev1.TolerationOpExists}}
		pod.Spec.Containers[0].Command = []string{"/bin/bash", "-c", "/opt/bin/cmk isolate --conf-dir=/etc/cmk --pool=" + pool +
			` bash -- -c 'echo $CMK_CPUS_ASSIGNED/$CMK_NUM_CORES/$(grep Cpus_allowed_list /proc/self/status | cut -f2); sleep infinity'`}
		return pod
	}
	exclusive, infra := wrapped("exclusive", v1alpha1.CMKExclusiveCoresResource), wrapped("infra")
	u.must(u.rig.StartPods(u.Context(), exclusive, infra))
	inForce := u.nodeCores().InForce
	core := inForce.Cores(v1alpha1.CorePoolExclusive)[0].CPUs
	said := func(pod *corev1.Pod) (parts []string) {
		u.eventually(pod.Name+" to speak", func() error {
			if parts = strings.Split(strings.TrimSpace(u.kubectl("logs", pod.Name)), "/"); len(parts) != 3 {
				return fmt.Errorf("it says %q", parts)
			}
			return nil
		})
		return parts
	}
	u.equal([]string{core, "1", core}, said(exclusive))
	if parts := said(infra); parts[0] == "" || parts[2] == core {
		u.Errorf("the infra pod says %q, and the exclusive core is %s", parts, core)
	}
	u.stowage("cores", "rm", coreLayout, "--yes", "--wait")
	u.must(errors.Join(u.rig.Client.Delete(u.Context(), exclusive), u.rig.Client.Delete(u.Context(), infra)))
	u.leftNothing()
}
