package keeper

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	plugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// devices offers one exclusive pool to the kubelet, a core as a device.
type devices struct {
	plugin.UnimplementedDevicePluginServer
	pool     v1alpha1.CorePoolName
	resource string
	ledger   *ledger
	socket   string
	server   *grpc.Server

	mu     sync.Mutex
	offers []offer
	// changed is closed and replaced when offers are.
	changed chan struct{}
	// heard is when the kubelet was last known to listen, unless watchers says that it does now.
	heard    time.Time
	watchers int
}

// serveDevices listens in the kubelet's folder dir, and registers.
func serveDevices(ctx context.Context, dir string, l *ledger, pool v1alpha1.CorePoolName, resource string, offers []offer) (*devices, error) {
	d := &devices{
		pool: pool, resource: resource, ledger: l, offers: offers, changed: make(chan struct{}), heard: time.Now(),
		socket: filepath.Join(dir, "stowage-"+strings.ReplaceAll(resource, "/", "-")+".sock"), server: grpc.NewServer(),
	}
	if err := os.RemoveAll(d.socket); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", d.socket)
	if err != nil {
		return nil, err
	}
	plugin.RegisterDevicePluginServer(d.server, d)
	go func() { _ = d.server.Serve(listener) }() // a server that fails is no longer heard, and is replaced
	err = callKubelet(ctx, filepath.Join(dir, filepath.Base(plugin.KubeletSocket)), func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := plugin.NewRegistrationClient(conn).Register(ctx, &plugin.RegisterRequest{
			Version: plugin.Version, Endpoint: filepath.Base(d.socket), ResourceName: resource, Options: deviceOptions(),
		})
		return err
	})
	if err != nil {
		d.server.Stop()
		return nil, fmt.Errorf("the kubelet did not take the device plugin for %s (%w); check that it runs, and see its log", resource, err)
	}
	return d, nil
}

// registered is false after a restart of the kubelet, which removes every plugin's socket.
func (d *devices) registered() bool {
	const patience = 5 * time.Second
	_, err := os.Stat(d.socket)
	d.mu.Lock()
	defer d.mu.Unlock()
	return err == nil && (d.watchers > 0 || time.Since(d.heard) < patience)
}

func (d *devices) offer(offers []offer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !reflect.DeepEqual(d.offers, offers) {
		close(d.changed)
		d.offers, d.changed = offers, make(chan struct{})
	}
}

// withdraw takes the cores out of the node's capacity, where the kubelet would leave them for minutes, and stops.
func (d *devices) withdraw() {
	d.offer(nil)
	defer time.AfterFunc(2*time.Second, d.server.Stop).Stop()
	d.server.GracefulStop()
}

func (d *devices) current() ([]offer, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.offers, d.changed
}

func (d *devices) countWatcher(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watchers, d.heard = d.watchers+n, time.Now()
}

func deviceOptions() *plugin.DevicePluginOptions {
	return &plugin.DevicePluginOptions{GetPreferredAllocationAvailable: true}
}

// GetDevicePluginOptions implements plugin.DevicePluginServer.
func (*devices) GetDevicePluginOptions(context.Context, *plugin.Empty) (*plugin.DevicePluginOptions, error) {
	return deviceOptions(), nil
}

// ListAndWatch implements plugin.DevicePluginServer. It ends after an empty list.
func (d *devices) ListAndWatch(_ *plugin.Empty, stream grpc.ServerStreamingServer[plugin.ListAndWatchResponse]) error {
	d.countWatcher(1)
	defer d.countWatcher(-1)
	for {
		offers, changed := d.current()
		list := &plugin.ListAndWatchResponse{}
		for _, o := range offers {
			list.Devices = append(list.Devices, o.device())
		}
		if err := stream.Send(list); err != nil || len(offers) == 0 {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (o offer) device() *plugin.Device {
	device := &plugin.Device{ID: o.CPUs, Health: plugin.Unhealthy}
	if o.healthy {
		device.Health = plugin.Healthy
	}
	if o.NUMANode != nil {
		device.Topology = &plugin.TopologyInfo{Nodes: []*plugin.NUMANode{{ID: int64(*o.NUMANode)}}}
	}
	return device
}

// GetPreferredAllocation implements plugin.DevicePluginServer.
func (d *devices) GetPreferredAllocation(_ context.Context, request *plugin.PreferredAllocationRequest) (*plugin.PreferredAllocationResponse, error) {
	offers, _ := d.current()
	var cores []v1alpha1.PoolCore
	for _, o := range offers {
		cores = append(cores, o.PoolCore)
	}
	response := &plugin.PreferredAllocationResponse{}
	for _, c := range request.GetContainerRequests() {
		response.ContainerResponses = append(response.ContainerResponses, &plugin.ContainerPreferredAllocationResponse{
			DeviceIDs: prefer(cores, c.GetAvailableDeviceIDs(), c.GetMustIncludeDeviceIDs(), int(c.GetAllocationSize())),
		})
	}
	return response, nil
}

// Allocate implements plugin.DevicePluginServer. The kubelet stores the answer, and gives it to the runtime at every start.
func (d *devices) Allocate(_ context.Context, request *plugin.AllocateRequest) (*plugin.AllocateResponse, error) {
	response := &plugin.AllocateResponse{}
	for _, c := range request.GetContainerRequests() {
		g := grant{d.pool, hardware.CPUsIn(strings.Join(c.GetDevicesIds(), ","))}
		if err := d.ledger.allocate(g, time.Now()); err != nil {
			return nil, err
		}
		response.ContainerResponses = append(response.ContainerResponses, &plugin.ContainerAllocateResponse{
			Annotations: map[string]string{grantPrefix + string(d.pool): g.cpus.String()},
		})
	}
	return response, nil
}
