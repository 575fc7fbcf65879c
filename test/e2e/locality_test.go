//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rig"
)

// twoNUMANodes writes a sysfs in which each of two CPUs is a NUMA node.
const twoNUMANodes = `mkdir -p "$1"/sys/devices/system; cd "$1"/sys/devices/system
for i in 0 1; do
  mkdir -p cpu/cpu$i/topology node/node$i
  echo $i | tee cpu/cpu$i/topology/{thread_siblings_list,physical_package_id} node/node$i/cpulist
done
echo 0-1 >cpu/online`

// splitNUMA gives the node two NUMA nodes, and a layout in which daemons share both CPUs with everything else.
func (u user) splitNUMA() {
	u.Helper()
	const sysroot = "/var/tmp/two-nodes"
	u.onCoreNode(twoNUMANodes, sysroot)
	u.Cleanup(func() {
		if _, err := rig.Output(u.rig.Kubectl(context.Background(), "patch", "storagenode", coreNode, "--type=merge", `-p={"spec":{"overrides":null}}`)); err != nil {
			u.Error(err)
		}
	})
	u.kubectl("patch", "storagenode", coreNode, "--type=merge", `-p={"spec":{"overrides":{"sysroot":"`+sysroot+`"}}}`)
	u.eventually("the agent to read the sysroot", func() error {
		if topology := u.coreStorageNode().Status.Topology; topology == nil || len(topology.NUMANodes) != 2 || len(topology.Cores) != 2 {
			return fmt.Errorf("it publishes %+v", topology)
		}
		return nil
	})
	u.layOut([]string{"cores", "init", coreLayout, "--host-list", coreNode, "--num-exclusive-cores", "0", "--num-shared-cores", "0", "--wait"})
}

// awaitDaemon returns the first daemon whose name begins so, once the keeper has found its disk.
func (u user) awaitDaemon(prefix string, ok func(v1alpha1.PinnedDaemon) bool) (found v1alpha1.PinnedDaemon) {
	u.Helper()
	u.eventually("the daemon "+prefix, func() error {
		daemons := u.nodeCores().Daemons
		at := slices.IndexFunc(daemons, func(d v1alpha1.PinnedDaemon) bool { return strings.HasPrefix(d.Name, prefix) && len(d.Disks) == 1 })
		if at < 0 || !ok(daemons[at]) {
			return fmt.Errorf("the keeper reports %+v", daemons)
		}
		found = daemons[at]
		return nil
	})
	return found
}

// follows moves a daemon's disk from one NUMA node to the other, and sees all its threads go along.
func (u user) follows(prefix string) (daemon v1alpha1.PinnedDaemon) {
	u.Helper()
	daemon = u.awaitDaemon(prefix, func(v1alpha1.PinnedDaemon) bool { return true })
	if daemon.Local || daemon.CPUs != "0-1" || !strings.Contains(daemon.Message, "NUMA node is unknown") {
		u.Errorf("on a disk of no known NUMA node it is %+v", daemon)
	}
	for _, node := range []int32{1, 0} {
		cpu := strconv.Itoa(int(node))
		u.stowage("device", "locality", coreNode, "/dev/"+daemon.Disks[0], cpu)
		daemon = u.awaitDaemon(daemon.Name, func(d v1alpha1.PinnedDaemon) bool { return d.Local && d.NUMANode != nil && *d.NUMANode == node })
		affinities, err := u.rig.Affinities(u.Context(), coreNode)
		u.must(err)
		u.equal(cpu, affinities[daemon.Pod+"/"+daemon.Container].String())
	}
	return daemon
}

func TestDaemonsFollowTheirDisks(t *testing.T) {
	u := atLeast(t, withOSDs)
	u.splitNUMA()
	u.step("an OSD", func(u user) {
		verify := u.write(pool)
		before := u.follows("osd.")
		u.kubectl("delete", "pod", "-n", before.Namespace, before.Pod)
		after := u.awaitDaemon(before.Name, func(d v1alpha1.PinnedDaemon) bool { return d.Pod != before.Pod && d.Local && d.CPUs == "0" })
		u.eventually("Ceph to leave the pinning to us", func() error {
			// Another answer would be from the daemon before, or an error from one that is not up yet.
			value, err := u.rig.Ceph(u.Context(), "tell", after.Name, "config", "get", "osd_numa_auto_affinity")
			if err == nil && !strings.Contains(value, "false") {
				return fmt.Errorf("it says %s", value)
			}
			return err
		})
		verify()
	})
	u.step("a brick", func(u user) {
		disk := u.plug(coreNode, 7)
		u.device(disk, "--refresh")
		u.createPool("near", "--type=Replica1", "--device="+coreNode+":"+disk.Path, "--yes")
		u.follows("brick-near-")
		u.stowage("pool", "rm", "near", "--yes", "--wait")
	})
}
