package keeper

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/containerd/nri/pkg/api"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/isolate"
)

const cephArgsVariable = "CEPH_ARGS"

// hooks answer the runtime. It holds up every container of the node while it waits, and
// starts one unplaced after two seconds, so they touch nothing but the ledger and a sandbox's cgroup.
type hooks struct {
	ledger    *ledger
	sandboxes *sandboxes
	// home is Stowage's namespace, and files the host's path of what the store keeps.
	home, files string
	// wake asks for a pass, and never blocks.
	wake func()
}

func (h hooks) synchronize(pods []*api.PodSandbox, containers []*api.Container) (updates []*api.ContainerUpdate) {
	now := time.Now()
	h.sandboxes.synchronize(pods)
	byID := make(map[string]*api.PodSandbox, len(pods))
	for _, pod := range pods {
		byID[pod.GetId()] = pod
	}
	var listed []*container
	for _, c := range containers {
		if c.GetState() != api.ContainerState_CONTAINER_STOPPED {
			listed = append(listed, describe(byID[c.GetPodSandboxId()], c, h.home, now))
		}
	}
	for _, m := range h.ledger.synchronize(listed, now) {
		update := m.update()
		update.SetIgnoreFailure() // the audit tells which took
		updates = append(updates, update)
	}
	return updates
}

func (m move) update() *api.ContainerUpdate {
	update := &api.ContainerUpdate{ContainerId: m.id}
	update.SetLinuxCPUSetCPUs(m.cpus.String())
	return update
}

// CreateContainer sets a container's cpuset, variables and mounts.
func (h hooks) CreateContainer(_ context.Context, pod *api.PodSandbox, c *api.Container) (*api.ContainerAdjustment, []*api.ContainerUpdate, error) {
	described := describe(pod, c, h.home, time.Now())
	rules, placed, err := h.ledger.create(described)
	if err != nil {
		return nil, nil, refusal(c, err)
	}
	if rules.Release {
		return nil, nil, nil
	}
	adjust := &api.ContainerAdjustment{}
	adjust.SetLinuxCPUSetCPUs(placed.cpus.String())
	forCMK := rules.CMK != nil && (described.wrapped || len(described.grants) > 0)
	for _, pair := range rules.variables(placed) {
		adjust.AddEnv(pair[0], pair[1])
	}
	if _, set := variable(c, isolate.CountVariable); forCMK && len(described.grants) == 1 && !set {
		adjust.AddEnv(isolate.CountVariable, rules.count(described.grants[0]))
	}
	if forCMK || len(described.grants) > 0 || described.wish == v1alpha1.CorePoolShared {
		adjust.AddMount(h.mount(poolsDir, v1alpha1.CoresDir))
	}
	if forCMK {
		h.mountCMK(adjust, c, rules.CMK.InstallDir)
	}
	if rules.isDaemon(described) && described.daemon.osdDir != "" {
		// Ceph's own choice of CPUs, cut down to a cpuset, has left OSDs with one.
		adjust.AddEnv(cephArgsVariable, strings.TrimSpace(described.daemon.cephArgs+" --osd-numa-auto-affinity=false"))
		h.wake()
	}
	return adjust, nil, nil
}

// mountCMK stands in for CMK's folder of the host, wherever the pod mounts it, and where its webhook would have.
// It replaces the whole folder, because mounting one file into it would leave that file on the host.
func (h hooks) mountCMK(adjust *api.ContainerAdjustment, c *api.Container, installDir string) {
	adjust.AddMount(h.mount(binDir, installDir))
	for _, mount := range c.GetMounts() {
		if path.Clean(mount.GetSource()) == installDir && mount.GetDestination() != installDir {
			adjust.AddMount(h.mount(binDir, mount.GetDestination()))
		}
	}
}

func (h hooks) mount(dir, at string) *api.Mount {
	return &api.Mount{Type: "bind", Source: path.Join(h.files, dir), Destination: at, Options: []string{"rbind", "rprivate", "ro", "nosuid", "nodev"}}
}

// StartContainer confines the pod's sandbox, and catches what CreateContainer missed.
func (h hooks) StartContainer(_ context.Context, pod *api.PodSandbox, c *api.Container) error {
	described := describe(pod, c, h.home, time.Now())
	misplaced, err := h.ledger.start(described)
	if err != nil {
		return refusal(c, err)
	}
	h.sandboxes.start(pod, h.ledger.forSandboxes())
	if misplaced || len(described.grants) > 0 || described.daemon != nil {
		h.wake()
	}
	return nil
}

// UpdateContainer keeps a resize, or another writer, from changing the cpuset.
func (h hooks) UpdateContainer(_ context.Context, _ *api.PodSandbox, c *api.Container, _ *api.LinuxResources) ([]*api.ContainerUpdate, error) {
	if cpus, placed := h.ledger.restate(c.GetId()); placed {
		return []*api.ContainerUpdate{move{c.GetId(), cpus}.update()}, nil
	}
	return nil, nil
}

// StopContainer also comes when a container ends by itself.
func (h hooks) StopContainer(ctx context.Context, pod *api.PodSandbox, c *api.Container) ([]*api.ContainerUpdate, error) {
	return nil, h.RemoveContainer(ctx, pod, c)
}

// RemoveContainer forgets a container.
func (h hooks) RemoveContainer(_ context.Context, _ *api.PodSandbox, gone *api.Container) error {
	if h.ledger.forget(func(c *container) bool { return c.id == gone.GetId() }) {
		h.wake()
	}
	return nil
}

// RemovePodSandbox forgets what is left of a pod.
func (h hooks) RemovePodSandbox(_ context.Context, pod *api.PodSandbox) error {
	h.sandboxes.forget(pod.GetId())
	if h.ledger.forget(func(c *container) bool { return c.sandbox == pod.GetId() }) {
		h.wake()
	}
	return nil
}

func refusal(c *api.Container, why error) error {
	return fmt.Errorf("container %s cannot have its exclusive cores: %w", c.GetName(), why)
}
