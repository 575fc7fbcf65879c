package corenode

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/containerd/nri/pkg/adaptation"
	"github.com/containerd/nri/pkg/api"
	nrilog "github.com/containerd/nri/pkg/log"
	"k8s.io/client-go/rest"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/settings"
)

// A Node has two sockets, each a NUMA node. Core i has the threads i and i+Cores.
type Node struct {
	keeper.Options
	Cores int

	t       testing.TB
	runtime *adaptation.Adaptation

	mu         sync.Mutex
	pods       map[string]*api.PodSandbox
	containers map[string]*api.Container
	// plugins has each resource's socket, devices their health, and granted each pod's devices by resource.
	plugins map[string]string
	devices map[string]map[string]bool
	granted map[string]map[string][]string
	// registrations counts those of each resource.
	registrations map[string]int
	asked         bool
}

// New returns a node with a kubelet, and with NRI off.
func New(t testing.TB, name string, cores int) *Node {
	// A test's own folder is too deep for a socket.
	root, err := os.MkdirTemp("", "node")
	n := &Node{
		Options: keeper.Options{
			Node: name, Namespace: settings.Default().Namespace, Root: root, Interval: 100 * time.Millisecond,
			KubeletDir: filepath.Join(root, "kubelet"), PluginDir: filepath.Join(root, "plugins"), Program: filepath.Join(root, "stowage"),
		},
		Cores: cores, t: t, pods: map[string]*api.PodSandbox{}, containers: map[string]*api.Container{},
		plugins: map[string]string{}, devices: map[string]map[string]bool{}, granted: map[string]map[string][]string{},
		registrations: map[string]int{},
	}
	n.must(err)
	t.Cleanup(func() { n.must(os.RemoveAll(root)) })
	n.Write(n.Program, "the program")
	n.Confine("", n.All())
	n.serveKubelet()
	return n
}

// Topology is what the node's agent would publish.
func (n *Node) Topology() *v1alpha1.Topology {
	topology := &v1alpha1.Topology{NUMANodes: []v1alpha1.NUMANode{{ID: 0}, {ID: 1}}}
	for i := range int32(n.Cores) {
		socket := 2 * i / int32(n.Cores)
		topology.Cores = append(topology.Cores, v1alpha1.Core{ID: i, Socket: socket, NUMANode: &socket, CPUs: []int32{i, i + int32(n.Cores)}})
	}
	return topology
}

// All lists every CPU.
func (n *Node) All() string { return fmt.Sprintf("0-%d", 2*n.Cores-1) }

// Keep runs a keeper until stop is called, or the test ends.
func (n *Node) Keep(config *rest.Config) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- keeper.Start(ctx, config, n.Options) }()
	stop = sync.OnceFunc(func() { cancel(); n.must(<-done) })
	n.t.Cleanup(stop)
	return stop
}

// NRISocket is where plugins reach the runtime.
func (n *Node) NRISocket() string { return filepath.Join(n.Root, "proc/1/root/run/nri/nri.sock") }

// StartNRI switches NRI on.
func (n *Node) StartNRI() {
	quiet()
	synchronize := func(ctx context.Context, ask adaptation.SyncCB) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		updates, err := ask(ctx, slices.Collect(maps.Values(n.pods)), slices.Collect(maps.Values(n.containers)))
		for _, update := range updates {
			n.setCPUs(n.containers[update.GetContainerId()], update.GetLinux().GetResources().GetCpu().GetCpus())
		}
		return err
	}
	unasked := func(context.Context, []*api.ContainerUpdate) ([]*api.ContainerUpdate, error) {
		n.t.Error("the keeper called UpdateContainers, which can deadlock containerd")
		return nil, nil
	}
	none := filepath.Join(n.Root, "none")
	runtime, err := adaptation.New("stand-in", "v1", synchronize, unasked, adaptation.WithPluginPath(none), adaptation.WithPluginConfigPath(none),
		adaptation.WithSocketPath(n.NRISocket()))
	n.must(err)
	n.must(runtime.Start())
	n.runtime = runtime
	n.t.Cleanup(runtime.Stop)
}

// A Pod has one container, which has its name.
type Pod struct {
	Name        string
	Annotations map[string]string
	// Granted are the container's annotations, from Admit.
	Granted map[string]string
	Args    []string
	Mounts  []*api.Mount
}

// Run makes and starts a pod's container. It tells how the keeper adjusted it, and how long the runtime waited for that.
func (n *Node) Run(p Pod) (adjust *api.ContainerAdjustment, took time.Duration, err error) {
	pod := &api.PodSandbox{Id: "pod-" + p.Name, Namespace: "default", Name: p.Name, Annotations: p.Annotations}
	pod.Linux = &api.LinuxPodSandbox{CgroupsPath: "/" + pod.Id}
	n.Write(n.SandboxFile(p.Name), "")
	c := &api.Container{
		Id: p.Name, PodSandboxId: pod.Id, Name: p.Name, Annotations: p.Granted, Args: p.Args, Mounts: p.Mounts,
		Linux: &api.LinuxContainer{CgroupsPath: "/" + p.Name},
	}
	if n.runtime != nil {
		defer n.runtime.BlockPluginSync().Unblock()
		began := time.Now()
		reply, err := n.runtime.CreateContainer(context.Background(), &api.CreateContainerRequest{Pod: pod, Container: c})
		if err != nil {
			return nil, 0, err
		}
		adjust, took = reply.GetAdjust(), time.Since(began)
	}
	n.mu.Lock()
	n.pods[p.Name], n.containers[p.Name] = pod, c
	n.setCPUs(c, adjust.GetLinux().GetResources().GetCpu().GetCpus())
	c.State = api.ContainerState_CONTAINER_RUNNING
	n.mu.Unlock()
	if n.runtime != nil {
		err = n.runtime.StartContainer(context.Background(), &api.StartContainerRequest{Pod: pod, Container: c})
	}
	return adjust, took, err
}

// Delete ends a pod, and frees its devices.
func (n *Node) Delete(name string) {
	defer n.runtime.BlockPluginSync().Unblock()
	n.mu.Lock()
	request := &api.StopContainerRequest{Pod: n.pods[name], Container: n.containers[name]}
	delete(n.pods, name)
	delete(n.containers, name)
	delete(n.granted, name)
	n.mu.Unlock()
	_, err := n.runtime.StopContainer(context.Background(), request)
	n.must(err)
	n.must(n.runtime.RemovePodSandbox(context.Background(), &api.RemovePodSandboxRequest{Pod: request.Pod}))
	n.must(os.RemoveAll(filepath.Dir(n.cgroupFile(name))))
	n.must(os.RemoveAll(filepath.Dir(n.SandboxFile(name))))
}

// SandboxFile has the cpuset of a pod's pause container, and is empty for every CPU.
func (n *Node) SandboxFile(name string) string {
	return filepath.Join(filepath.Dir(n.cgroupFile("pod-"+name)), "cpuset.cpus")
}

func (n *Node) setCPUs(c *api.Container, cpus string) {
	c.Linux.Resources = &api.LinuxResources{Cpu: &api.LinuxCPU{Cpus: cpus}}
	if cpus == "" {
		cpus = n.All()
	}
	n.Confine(c.GetId(), cpus)
}

func (n *Node) cgroupFile(name string) string {
	return filepath.Join(n.Root, "proc/1/root/sys/fs/cgroup", name, "cpuset.cpus.effective")
}

// Confine changes a container's cgroup without the runtime's knowledge.
func (n *Node) Confine(name, cpus string) { n.Write(n.cgroupFile(name), cpus) }

// CPUs is the cpuset of a container's cgroup.
func (n *Node) CPUs(name string) string {
	text, err := os.ReadFile(n.cgroupFile(name))
	n.must(err)
	return string(text)
}

// Write replaces a file at one stroke, and makes its folder.
func (n *Node) Write(path, text string) {
	n.must(os.MkdirAll(filepath.Dir(path), 0o755))
	n.must(os.WriteFile(path+"~", []byte(text), 0o644))
	n.must(os.Rename(path+"~", path))
}

func (n *Node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Error(err)
	}
}

var quiet = sync.OnceFunc(func() { nrilog.Set(silence{}) })

type silence struct{}

func (silence) Debugf(context.Context, string, ...any) {}
func (silence) Infof(context.Context, string, ...any)  {}
func (silence) Warnf(context.Context, string, ...any)  {}
func (silence) Errorf(context.Context, string, ...any) {}
