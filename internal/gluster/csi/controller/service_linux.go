package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// Cluster is what the upkeep asks of Kubernetes.
type Cluster interface {
	// Lost tells whether an administrator has given a node up.
	Lost(ctx context.Context, holder volume.Holder) (bool, error)
	// Warn tells a volume's owner of trouble.
	Warn(ctx context.Context, record volume.Record, reason, message string)
}

// Service implements csi.ControllerServer. Only one may work on a pool at a time.
type Service struct {
	csi.UnimplementedControllerServer

	Cluster Cluster
	// Interval is the least time between two rounds of upkeep.
	Interval time.Duration

	calls rpc.Calls
	mu    sync.Mutex
	pools map[string]*pool
}

// Serve takes on a pool that is, or soon will be, mounted at root with
// volume.Layout.MountFlags, until ctx ends. It returns the way to pass on the pool's changes.
func (s *Service) Serve(ctx context.Context, object *v1alpha1.StoragePool, root string) (update func(*v1alpha1.StoragePool)) {
	p := newPool(object, root)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pools == nil {
		s.pools = map[string]*pool{}
	}
	s.pools[p.name] = p
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pools[p.name] == p {
			delete(s.pools, p.name)
		}
	})
	go (&upkeep{service: s, pool: p}).run(ctx)
	return p.object.Store
}

func (s *Service) allPools() []*pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.pools))
}

// find returns a pool that is ready for work.
func (s *Service) find(name string) (*pool, error) {
	s.mu.Lock()
	p := s.pools[name]
	s.mu.Unlock()
	if p == nil {
		return nil, status.Errorf(codes.Unavailable, "pool %s does not exist, or has never served; see `stowage pool ls`", name)
	}
	return p, p.ready()
}

// onVolume runs work with a volume to itself.
func onVolume[T any](ctx context.Context, s *Service, volumeID string, work func(p *pool, name string) (T, error)) (none T, err error) {
	id, err := rpc.VolumeID(volumeID)
	if err != nil {
		return none, err
	}
	p, err := s.find(id.Pool)
	if err != nil {
		return none, err
	}
	return rpc.Do(ctx, &s.calls, p.name, []string{volumeID}, func() (T, error) { return work(p, id.Name) })
}

// ControllerGetCapabilities implements csi.ControllerServer.
func (*Service) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	var response csi.ControllerGetCapabilitiesResponse
	for _, capability := range []csi.ControllerServiceCapability_RPC_Type{
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		csi.ControllerServiceCapability_RPC_CLONE_VOLUME,
		csi.ControllerServiceCapability_RPC_EXPAND_VOLUME,
	} {
		response.Capabilities = append(response.Capabilities, &csi.ControllerServiceCapability{
			Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: capability}},
		})
	}
	return &response, nil
}

// DeleteVolume implements csi.ControllerServer, by the pool's reclaim policy.
func (s *Service) DeleteVolume(ctx context.Context, request *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	err := s.reclaim(ctx, request.GetVolumeId(), func(p *pool) v1alpha1.ReclaimPolicy { return p.object.Load().Spec.ReclaimPolicy })
	return &csi.DeleteVolumeResponse{}, err
}

// Reclaim is DeleteVolume by a policy that the caller has just read.
func (s *Service) Reclaim(ctx context.Context, volumeID string, policy v1alpha1.ReclaimPolicy) error {
	return s.reclaim(ctx, volumeID, func(*pool) v1alpha1.ReclaimPolicy { return policy })
}

// Abandon erases what there is of a volume that was never handed out, whatever the pool's policy.
func (s *Service) Abandon(ctx context.Context, id volume.ID) error {
	return s.Reclaim(ctx, id.String(), v1alpha1.ReclaimDelete)
}

func (s *Service) reclaim(ctx context.Context, volumeID string, policy func(*pool) v1alpha1.ReclaimPolicy) error {
	if _, err := volume.ParseID(volumeID); volumeID != "" && errors.Is(err, volume.ErrNotFound) {
		return nil
	}
	_, err := onVolume(ctx, s, volumeID, func(p *pool, name string) (*volume.Record, error) {
		kept, err := p.store.Delete(name, policy(p))
		if kept != nil && err == nil {
			p.remember(*kept)
		} else if err == nil {
			p.forget(name)
		}
		return kept, err
	})
	return err
}

// ControllerExpandVolume implements csi.ControllerServer.
func (s *Service) ControllerExpandVolume(ctx context.Context, request *csi.ControllerExpandVolumeRequest) (*csi.ControllerExpandVolumeResponse, error) {
	if request.GetCapacityRange() == nil {
		return nil, rpc.Missing("capacity range")
	}
	return onVolume(ctx, s, request.GetVolumeId(), func(p *pool, name string) (*csi.ControllerExpandVolumeResponse, error) {
		record, err := p.store.Get(name)
		if err != nil {
			return nil, err
		}
		grown := record
		if grown.SizeBytes, err = sizeFor(request.GetCapacityRange(), record.Kind, record.SizeBytes); err != nil {
			return nil, err
		}
		release, err := p.reserve(grown)
		if err != nil {
			return nil, err
		}
		defer release()
		if record, err = p.store.Expand(name, grown.SizeBytes); err != nil {
			return nil, err
		}
		p.remember(record)
		return &csi.ControllerExpandVolumeResponse{CapacityBytes: record.SizeBytes, NodeExpansionRequired: record.Kind.IsFile()}, nil
	})
}

// ValidateVolumeCapabilities implements csi.ControllerServer.
func (s *Service) ValidateVolumeCapabilities(ctx context.Context, request *csi.ValidateVolumeCapabilitiesRequest) (*csi.ValidateVolumeCapabilitiesResponse, error) {
	if len(request.GetVolumeCapabilities()) == 0 {
		return nil, rpc.Missing("volume capabilities")
	}
	record, err := s.record(ctx, request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	if err := rpc.Supports(record.Kind, request.GetVolumeCapabilities()...); err != nil {
		return &csi.ValidateVolumeCapabilitiesResponse{Message: err.Error()}, nil
	}
	return &csi.ValidateVolumeCapabilitiesResponse{
		Confirmed: &csi.ValidateVolumeCapabilitiesResponse_Confirmed{VolumeCapabilities: request.GetVolumeCapabilities()},
	}, nil
}

func (s *Service) record(ctx context.Context, volumeID string) (volume.Record, error) {
	return onVolume(ctx, s, volumeID, func(p *pool, name string) (volume.Record, error) { return p.store.Get(name) })
}
