package rpc

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/version"
)

// Socket is a gRPC server that already listens, and has yet to be given its services.
type Socket struct {
	*grpc.Server
	listener net.Listener
}

// Listen replaces the socket that an earlier process left at path.
func Listen(path string) (Socket, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Socket{}, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Socket{}, err
	}
	listener, err := net.Listen("unix", path)
	return Socket{grpc.NewServer(grpc.UnaryInterceptor(logFailure)), listener}, err
}

// Run serves until ctx ends. It does not wait for calls, each of which may be cut short and made again.
func (s Socket) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.Stop)()
	if err := s.Serve(s.listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func logFailure(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	response, err := handle(ctx, request)
	if err != nil {
		slog.Warn("a call failed", "method", info.FullMethod, "cause", err)
	}
	return response, err
}

// Identity is CSI's identity service.
type Identity struct {
	csi.UnimplementedIdentityServer
}

// GetPluginInfo implements csi.IdentityServer.
func (Identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: v1alpha1.PoolDriver, VendorVersion: version.String()}, nil
}

// GetPluginCapabilities implements csi.IdentityServer.
func (Identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{
		{Type: &csi.PluginCapability_Service_{Service: &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}}},
		{Type: &csi.PluginCapability_VolumeExpansion_{VolumeExpansion: &csi.PluginCapability_VolumeExpansion{Type: csi.PluginCapability_VolumeExpansion_ONLINE}}},
	}}, nil
}

// Probe implements csi.IdentityServer. No one pool's trouble is the driver's.
func (Identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}
