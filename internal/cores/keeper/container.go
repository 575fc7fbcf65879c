package keeper

import (
	"slices"
	"strings"
	"time"

	"github.com/containerd/nri/pkg/api"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/settings"
)

// grantPrefix and a pool's name make the container annotation by which the device plugin passes on the kubelet's choice.
const grantPrefix = "cores.stowage.dev/"

var exclusivePools = []v1alpha1.CorePoolName{v1alpha1.CorePoolExclusive, v1alpha1.CorePoolExclusiveNonIsolcpus}

// A grant is some cores of one exclusive pool.
type grant struct {
	pool v1alpha1.CorePoolName
	cpus cpuset.CPUSet
}

// container is the little that the keeper remembers of one.
type container struct {
	v1alpha1.ContainerName
	id, sandbox, cgroup string
	// seen is when the keeper first heard of it.
	seen    time.Time
	started bool

	// grants are what the kubelet gave it. They count only while holds is true.
	grants []grant
	holds  bool
	// wish is the pool that its pod's annotation names.
	wish v1alpha1.CorePoolName
	// wrapped says that it runs `cmk isolate`.
	wrapped bool
	// keeper is true of our own container, which always starts before anyone can place it.
	keeper bool
	daemon *daemon

	// told is the cpuset that the runtime was last given, and actual what the kernel last showed.
	told, actual cpuset.CPUSet
	// under are the rules that told comes from, or nil if it is only what the container came with.
	under *rules
	// sent is when told went out in an update that the kernel has yet to show, and tries how often it has.
	sent  time.Time
	tries int
	// drifted is true from when it is found on the wrong CPUs until it is seen on the right ones.
	drifted bool
	// missing counts the audits in a row that could not read its cgroup.
	missing int
}

// A daemon is what an OSD or a brick has beyond other containers.
type daemon struct {
	name string
	// osdDir is an OSD's data directory on the host, and cephArgs its CEPH_ARGS. A brick has neither.
	osdDir, cephArgs string
	// site is nil until the disk has been looked for.
	site *site
}

// A site is where a daemon's data lies.
type site struct {
	disks []string
	nodes []int32
	// trouble says why the disk was not found.
	trouble string
	// affinity is that of the daemon's process, where known.
	affinity cpuset.CPUSet
}

// describe reads what matters from the runtime's view of a container. home is Stowage's namespace.
func describe(pod *api.PodSandbox, c *api.Container, home string, now time.Time) *container {
	wish, own := pod.GetAnnotations()[v1alpha1.CorePoolAnnotation+"."+c.GetName()]
	if !own {
		wish = pod.GetAnnotations()[v1alpha1.CorePoolAnnotation]
	}
	is := func(component string) bool {
		return pod.GetNamespace() == home && labels.SelectorFromValidatedSet(settings.Labels(component)).Matches(labels.Set(pod.GetLabels()))
	}
	described := &container{
		ContainerName: v1alpha1.ContainerName{Namespace: pod.GetNamespace(), Pod: pod.GetName(), Container: c.GetName()},
		id:            c.GetId(), sandbox: c.GetPodSandboxId(), cgroup: c.GetLinux().GetCgroupsPath(),
		seen: now, started: c.GetState() == api.ContainerState_CONTAINER_RUNNING,
		grants: grantsOf(pod, c), wish: v1alpha1.CorePoolName(wish), wrapped: wrapped(pod, c),
		keeper: is(Component), daemon: osdOf(pod, c), told: stated(c),
	}
	if c.GetName() == "brick" && is("brick") {
		described.daemon = &daemon{name: pod.GetName()}
	}
	return described
}

// stated is the cpuset in a container's configuration. Empty means every CPU.
func stated(c *api.Container) cpuset.CPUSet {
	return hardware.CPUsIn(c.GetLinux().GetResources().GetCpu().GetCpus())
}

func grantsOf(pod *api.PodSandbox, c *api.Container) (grants []grant) {
	for _, pool := range exclusivePools {
		key := grantPrefix + string(pool)
		// Users write a pod's annotations, and some runtimes copy those to its containers.
		if value := c.GetAnnotations()[key]; value != "" && value != pod.GetAnnotations()[key] {
			grants = append(grants, grant{pool, hardware.CPUsIn(value)})
		}
	}
	return grants
}

// wrapped knows a container that was written for CMK by what CMK's webhook or its manual had it carry.
func wrapped(pod *api.PodSandbox, c *api.Container) bool {
	_, procFS := variable(c, "CMK_PROC_FS")
	return procFS || slices.Contains([]string{"true", "True", "1"}, pod.GetAnnotations()["cmk.intel.com/mutate"]) ||
		strings.Contains(strings.Join(strings.Fields(strings.Join(c.GetArgs(), " ")), " "), "cmk isolate")
}

// osdOf goes by Rook's labels, which anyone can write. The rules add the check of the namespace.
func osdOf(pod *api.PodSandbox, c *api.Container) *daemon {
	id := pod.GetLabels()["ceph-osd-id"]
	if c.GetName() != "osd" || pod.GetLabels()["app"] != "rook-ceph-osd" || id == "" {
		return nil
	}
	for _, mount := range c.GetMounts() {
		if mount.GetDestination() == "/var/lib/ceph/osd/ceph-"+id {
			args, _ := variable(c, cephArgsVariable)
			return &daemon{name: "osd." + id, osdDir: mount.GetSource(), cephArgs: args}
		}
	}
	return nil
}

func variable(c *api.Container, name string) (string, bool) {
	for _, entry := range c.GetEnv() {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// replaces tells that the kubelet made c in place of one that it made and never started, as after a restart
// between the two steps. The runtime keeps that one until its successor exists, so the successor cannot wait for it.
func (c *container) replaces(other *container) bool {
	return c.ContainerName == other.ContainerName && !other.started && (c.started || other.seen.Before(c.seen))
}

// granted is every CPU of the container's grants.
func (c *container) granted() cpuset.CPUSet {
	if len(c.grants) == 1 {
		return c.grants[0].cpus
	}
	var all cpuset.CPUSet
	for _, g := range c.grants {
		all = all.Union(g.cpus)
	}
	return all
}
