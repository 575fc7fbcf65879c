package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/size"
)

// Choose names the pool that CreateVolume would use now. A caller that notes it, and names
// it in the request, knows where to look after a crash even if that pool is then down.
func (s *Service) Choose(request *csi.CreateVolumeRequest) (string, error) {
	o, err := readOrder(request)
	if err != nil {
		return "", err
	}
	p, err := s.choose(o)
	if err != nil {
		return "", err
	}
	return p.name, nil
}

// choose returns the pool that has the volume already, or else the one with the most room.
func (s *Service) choose(o order) (*pool, error) {
	var (
		best     *pool
		mostRoom int64 = -1
		refusals []string
		code     = codes.Unavailable
	)
	for _, p := range s.allPools() {
		if !o.matches(p) {
			continue
		}
		if _, has := p.recall(o.record.Name); has {
			return p, p.ready()
		}
		if err := p.ready(); err != nil {
			refusals = append(refusals, status.Convert(err).Message())
		} else if p.object.Load().DeletionTimestamp != nil {
			refusals = append(refusals, fmt.Sprintf("pool %s is being deleted", p.name))
		} else if room, err := p.room(o.record); err != nil {
			refusals, code = append(refusals, err.Error()), codes.ResourceExhausted
		} else if room > mostRoom {
			best, mostRoom = p, room
		}
	}
	switch {
	case best != nil:
		return best, nil
	case len(refusals) == 0:
		return nil, status.Errorf(code, "no pool that serves matches the class (%s %q, %s %q); see `stowage pool ls`",
			v1alpha1.PoolParameter, o.pool, TypeParameter, o.poolType)
	}
	slices.Sort(refusals)
	if code == codes.ResourceExhausted {
		refusals = append(refusals, roomAdvice)
	}
	return nil, status.Error(code, strings.Join(refusals, "; "))
}

// CreateVolume implements csi.ControllerServer.
func (s *Service) CreateVolume(ctx context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	o, err := readOrder(request)
	if err != nil {
		return nil, err
	}
	p, err := s.choose(o)
	if err != nil {
		return nil, err
	}
	if p.store.Single {
		if o.record.Kind != volume.Directory || o.record.Source != "" {
			return nil, rpc.Invalidf("pool %s is a single volume, which can be no image, raw device or clone; use another pool", p.name)
		}
		o.record.Kind = volume.WholePool
	}
	id := volume.ID{Pool: p.name, Name: o.record.Name}
	keys := []string{id.String()}
	if o.record.Source != "" {
		keys = append(keys, o.record.Source) // which so is neither deleted nor fenced under the copy
	}
	record, err := rpc.Do(ctx, &s.calls, p.name, keys, func() (volume.Record, error) { return s.create(p, o) })
	if err != nil {
		return nil, err
	}
	if !o.satisfiedBy(record) {
		return nil, status.Errorf(codes.AlreadyExists, "volume %s exists, with another size, kind or source, or has been deleted and kept", id)
	}
	return &csi.CreateVolumeResponse{Volume: &csi.Volume{
		VolumeId:      id.String(),
		CapacityBytes: record.SizeBytes,
		VolumeContext: rpc.VolumeContext(p.name, record.Kind),
		ContentSource: request.GetVolumeContentSource(),
	}}, nil
}

func (s *Service) create(p *pool, o order) (volume.Record, error) {
	if record, exists := p.recall(o.record.Name); exists {
		return record, nil
	}
	source, err := s.source(o.record)
	if err != nil {
		return volume.Record{}, err
	}
	release, err := p.reserve(o.record)
	if err != nil {
		return volume.Record{}, err
	}
	defer release()
	record, err := p.store.Create(o.record, source)
	if err == nil {
		p.remember(record)
	}
	return record, err
}

// source returns what a clone is copied from, and nil for any other volume.
func (s *Service) source(clone volume.Record) (*volume.Source, error) {
	if clone.Source == "" {
		return nil, nil
	}
	id, err := rpc.VolumeID(clone.Source)
	if err != nil {
		return nil, err
	}
	p, err := s.find(id.Pool)
	if err != nil {
		return nil, err
	}
	record, err := p.store.Get(id.Name)
	switch {
	case err != nil:
		return nil, err
	case record.Kind != clone.Kind || record.FSType != clone.FSType:
		return nil, rpc.Invalidf("volume %s is of kind %s, and a clone must be too; use the source's class", id, strings.TrimSpace(string(record.Kind)+" "+record.FSType))
	case record.SizeBytes > clone.SizeBytes:
		return nil, status.Errorf(codes.OutOfRange, "a clone of volume %s needs at least its %s", id, size.Format(record.SizeBytes))
	}
	return &volume.Source{Store: p.store, Record: record}, nil
}
