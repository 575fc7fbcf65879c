//go:build bench && linux

package scale

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const (
	// everyDiskVariable adds a part that takes minutes.
	everyDiskVariable = "STOWAGE_BENCH_EVERY_DISK"

	writes        = `^(PATCH|POST|PUT|DELETE) `
	clusterWrites = `^PATCH .*/cephclusters/`
)

// operator follows one process through its start, one new disk, and a rest.
func (c *cluster) operator() []figure {
	defer c.playAgents()()
	p := c.start("operator")
	defer p.stop()
	c.awaitGroup("bulk", v1alpha1.DriveGroupOSDsRunning, c.hosts*osdsEach)
	layout := coreLayout()
	c.await("the layout to be in force", func() bool {
		c.get(layout)
		said, _ := reconcile.Read(layout.Status.Conditions, layout.Generation)
		return said.Condition == v1alpha1.ConditionReady && len(layout.Status.Nodes) == c.hosts
	})
	p.awaitRest()
	start := []figure{{"operator's start, CPU s", p.cpu().Seconds(), 0, tenfold}}
	all := slices.Concat(start, c.oneDisk(p), c.atRest(p))
	if os.Getenv(everyDiskVariable) != "" {
		all = append(all, c.everyDisk(p)...)
	}
	return all
}

func (c *cluster) awaitGroup(name, reason string, wanted int) {
	group := driveGroup(name, v1alpha1.DeviceSelector{})
	c.await(fmt.Sprintf("%s to want %d OSDs as %s", name, wanted, reason), func() bool {
		c.get(group)
		said, _ := reconcile.Read(group.Status.Conditions, group.Generation)
		if said.Condition == v1alpha1.ConditionStalled {
			c.Fatalf("%s: %+v", name, said)
		}
		return said.Reason == reason && int(group.Status.WantedOSDs) == wanted
	})
}

func (c *cluster) awaitListed(disks int) {
	c.await(fmt.Sprintf("the CephCluster to list %d disks", disks), func() bool {
		cephCluster, err := rook.FindCluster(c.Context(), c, rook.Selector{})
		c.must(err)
		storage, err := cephCluster.Storage()
		c.must(err)
		listed := 0
		for _, node := range storage.Nodes {
			listed += len(node.Devices)
		}
		return listed == disks
	})
}

// oneDisk swaps a blank disk for one that a group wants, and counts until Rook has it.
func (c *cluster) oneDisk(p *process) []figure {
	node := &v1alpha1.StorageNode{ObjectMeta: named("", hostName(c.hosts/2))}
	c.get(node)
	node.Status.Disks[osdsEach].Model = osdModel
	p.take()
	cpu, logged := p.cpu(), len(p.logged())
	c.must(c.Status().Update(c.Context(), node))
	c.awaitGroup("bulk", v1alpha1.DriveGroupAwaitingOSDs, c.hosts*osdsEach+1)
	p.awaitRest()
	seen, cpu, log := p.take(), p.cpu()-cpu, p.logged()[logged:]
	// How many events one pass serves is a matter of timing.
	passes := float64(strings.Count(log, "hostsPlanned="))
	c.awaitListed(c.hosts*osdsEach + 1)
	return []figure{
		{"one new disk: hosts touched", seen.hostsTouched(c.hosts), 1, 0},
		// Its host changes four times: the disk, the claim, the agent's answer, and its entry in the CephCluster.
		{"one new disk: plans of a host", float64(sum(`hostsPlanned=(\d+)`, log)), 4, 0},
		{"one new disk: writes", seen.count(writes), 0, 0},
		{"one new disk: passes", passes, 0, 0},
		{"  requests in each", float64(len(seen.requests)) / passes, 0, 2},
		{"  KiB in each", float64(seen.bytes) / kibibyte / passes, 0, tenfold},
		{"  CPU ms in each", milliseconds(cpu) / passes, 0, tenfold},
	}
}

// atRest has three things polling: a pool, a removal, and a group that waits for Rook.
func (c *cluster) atRest(p *process) []figure {
	const rest = 10 * time.Second
	c.addLongWork()
	p.awaitRest()
	p.take()
	cpu := p.cpu()
	time.Sleep(rest)
	return []figure{
		{"operator polling, % of a CPU", 100 * (p.cpu() - cpu).Seconds() / rest.Seconds(), 0, tenfold},
		{"operator polling, KiB/s", float64(p.take().bytes) / kibibyte / rest.Seconds(), 0, tenfold},
		{"operator, peak MiB", p.peakMiB(), 200, tenfold},
	}
}

// everyDisk adds a group that takes all the blank disks.
func (c *cluster) everyDisk(p *process) []figure {
	p.take()
	cpu, began := p.cpu(), time.Now()
	c.must(c.Create(c.Context(), driveGroup("rest", v1alpha1.DeviceSelector{All: true})))
	c.awaitGroup("rest", v1alpha1.DriveGroupAwaitingOSDs, c.hosts*(disksEach-osdsEach)-1)
	c.awaitListed(c.hosts * disksEach)
	elapsed := time.Since(began)
	p.awaitRest()
	seen := p.take()
	return []figure{
		{"every disk to Rook, s", elapsed.Seconds(), 0, 0},
		{"every disk: operator's CPU s", (p.cpu() - cpu).Seconds(), 0, tenfold},
		{"every disk: requests", float64(len(seen.requests)), 0, tenfold},
		{"every disk: CephCluster writes", seen.count(clusterWrites), 0, 0},
		{"every disk: operator's peak MiB", p.peakMiB(), 200, tenfold},
	}
}

// playAgents answers every request for a fresh look, until stop.
func (c *cluster) playAgents() (stop func()) {
	ctx, cancel := context.WithCancel(c.Context())
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("StorageNodeList"))
	ended, answered := make(chan struct{}), map[string]string{}
	follow := func() error {
		watcher, err := c.Watch(ctx, nodes)
		if err != nil {
			return err
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			node, ok := event.Object.(*metav1.PartialObjectMetadata)
			if !ok || node.Annotations[v1alpha1.RefreshAnnotation] == answered[node.Name] {
				continue
			}
			answered[node.Name] = node.Annotations[v1alpha1.RefreshAnnotation]
			answer := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": {"refreshToken": %q}}`, answered[node.Name]))
			if err := c.Status().Patch(ctx, &v1alpha1.StorageNode{ObjectMeta: named("", node.Name)}, answer); err != nil {
				return err
			}
		}
		return nil
	}
	go func() {
		defer close(ended)
		for ctx.Err() == nil { // the server ends a watch that falls behind
			if err := follow(); err != nil && ctx.Err() == nil {
				c.Errorf("play the agents: %v", err)
				return
			}
		}
	}()
	return func() { cancel(); <-ended }
}
