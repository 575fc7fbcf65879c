package corenode

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	plugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

type kubelet struct {
	plugin.UnimplementedRegistrationServer
	podresources.UnimplementedPodResourcesListerServer
	node *Node
}

func (n *Node) serveKubelet() {
	server := grpc.NewServer()
	plugin.RegisterRegistrationServer(server, kubelet{node: n})
	podresources.RegisterPodResourcesListerServer(server, kubelet{node: n})
	for _, dir := range []string{n.PluginDir, filepath.Join(n.KubeletDir, "pod-resources")} {
		n.must(os.MkdirAll(dir, 0o755))
		listener, err := net.Listen("unix", filepath.Join(dir, "kubelet.sock"))
		if err != nil {
			n.t.Fatal(err)
		}
		go func() { _ = server.Serve(listener) }()
	}
	n.t.Cleanup(server.Stop)
}

func connect(socket string) (*grpc.ClientConn, error) {
	return grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

func (k kubelet) Register(_ context.Context, request *plugin.RegisterRequest) (*plugin.Empty, error) {
	n, resource := k.node, request.GetResourceName()
	socket := filepath.Join(n.PluginDir, request.GetEndpoint())
	conn, err := connect(socket)
	if err != nil {
		return nil, err
	}
	stream, err := plugin.NewDevicePluginClient(conn).ListAndWatch(context.Background(), &plugin.Empty{})
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	n.registrations[resource]++
	registration := n.registrations[resource]
	n.mu.Unlock()
	go func() {
		defer conn.Close()
		for err == nil {
			var list *plugin.ListAndWatchResponse
			list, err = stream.Recv()
			healthy := map[string]bool{}
			for _, device := range list.GetDevices() {
				healthy[device.GetID()] = device.GetHealth() == plugin.Healthy
			}
			n.mu.Lock()
			if n.registrations[resource] == registration { // the end of a plugin may be heard after its successor
				n.plugins[resource], n.devices[resource] = socket, healthy
			}
			n.mu.Unlock()
		}
	}()
	return &plugin.Empty{}, nil
}

func (k kubelet) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	k.node.mu.Lock()
	defer k.node.mu.Unlock()
	k.node.asked = true
	list := &podresources.ListPodResourcesResponse{}
	for name, resources := range k.node.granted {
		c := &podresources.ContainerResources{Name: name}
		for resource, ids := range resources {
			c.Devices = append(c.Devices, &podresources.ContainerDevices{ResourceName: resource, DeviceIds: ids})
		}
		list.PodResources = append(list.PodResources, &podresources.PodResources{Namespace: "default", Name: name, Containers: []*podresources.ContainerResources{c}})
	}
	return list, nil
}

// Asked tells whether a keeper has asked the kubelet for its pods, as each pass does, since the last call.
func (n *Node) Asked() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	asked := n.asked
	n.asked = false
	return asked
}

// Free lists the healthy devices of a resource that no pod has.
func (n *Node) Free(resource string) (free []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var taken []string
	for _, resources := range n.granted {
		taken = append(taken, resources[resource]...)
	}
	for id, healthy := range n.devices[resource] {
		if healthy && !slices.Contains(taken, id) {
			free = append(free, id)
		}
	}
	slices.Sort(free)
	return free
}

// Admit gives a pod the devices that the plugin prefers.
func (n *Node) Admit(name, resource string, count int) (Pod, error) {
	free := n.Free(resource)
	if len(free) < count {
		return Pod{}, fmt.Errorf("%d of %s are free", len(free), resource)
	}
	n.mu.Lock()
	conn, err := connect(n.plugins[resource])
	n.mu.Unlock()
	if err != nil {
		return Pod{}, err
	}
	defer conn.Close()
	ctx, devices := context.Background(), plugin.NewDevicePluginClient(conn)
	preferred, err := devices.GetPreferredAllocation(ctx, &plugin.PreferredAllocationRequest{
		ContainerRequests: []*plugin.ContainerPreferredAllocationRequest{{AvailableDeviceIDs: free, AllocationSize: int32(count)}},
	})
	if err != nil {
		return Pod{}, err
	}
	ids := preferred.GetContainerResponses()[0].GetDeviceIDs()
	allocated, err := devices.Allocate(ctx, &plugin.AllocateRequest{ContainerRequests: []*plugin.ContainerAllocateRequest{{DevicesIds: ids}}})
	if err != nil {
		return Pod{}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted[name] = map[string][]string{resource: ids}
	return Pod{Name: name, Granted: allocated.GetContainerResponses()[0].GetAnnotations()}, nil
}
