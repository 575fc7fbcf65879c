package controller

import (
	"cmp"
	"math"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// The parameters of a StorageClass, besides v1alpha1.PoolParameter and rpc.KindParameter.
const (
	TypeParameter   = "poolType"
	FSTypeParameter = "csi.storage.k8s.io/fstype"
)

// The parameters in which a provisioner names the claim.
const (
	ClaimNameParameter      = "csi.storage.k8s.io/pvc/name"
	ClaimNamespaceParameter = "csi.storage.k8s.io/pvc/namespace"
)

// UnnamedPoolParameter says that the request's pool is a choice noted earlier, which the class itself does not name.
const UnnamedPoolParameter = "stowage.dev/unnamed-pool"

const (
	defaultSize   = 1 << 30
	defaultFSType = "xfs"
	// imageUnit keeps an image a whole number of sectors and of file-system blocks.
	imageUnit = 1 << 20
)

// order is a CreateVolumeRequest that has been checked.
type order struct {
	record   volume.Record
	pool     string
	unnamed  bool
	poolType v1alpha1.PoolType
	kadalu   kadalu.Selector
	capacity *csi.CapacityRange
}

func readOrder(request *csi.CreateVolumeRequest) (order, error) {
	switch {
	case request.GetName() == "":
		return order{}, rpc.Missing("name")
	case len(request.GetVolumeCapabilities()) == 0:
		return order{}, rpc.Missing("volume capabilities")
	case request.GetVolumeContentSource().GetSnapshot() != nil:
		return order{}, rpc.Invalidf("pools have no snapshots; clone a claim instead")
	case len(request.GetMutableParameters()) > 0:
		return order{}, rpc.Invalidf("pools take no VolumeAttributesClass")
	}
	o := order{capacity: request.GetCapacityRange(), record: volume.Record{
		Name: volume.NameFor(request.GetName()), Kind: volume.Directory, Source: request.GetVolumeContentSource().GetVolume().GetVolumeId(),
	}}
	if err := o.readParameters(request.GetParameters()); err != nil {
		return order{}, err
	}
	first := request.GetVolumeCapabilities()[0]
	if first.GetBlock() != nil {
		o.record.Kind = volume.Block
	}
	if err := rpc.Supports(o.record.Kind, request.GetVolumeCapabilities()...); err != nil {
		return order{}, rpc.Invalidf("%v", err)
	}
	least := int64(1)
	if o.record.Kind == volume.Image {
		o.record.FSType = cmp.Or(first.GetMount().GetFsType(), request.GetParameters()[FSTypeParameter], defaultFSType)
		fileSystem, known := volume.FileSystems[o.record.FSType]
		if !known {
			return order{}, rpc.Invalidf("an image cannot hold the file system %q; use xfs or ext4", o.record.FSType)
		}
		least = fileSystem.MinBytes
	}
	var err error
	o.record.SizeBytes, err = sizeFor(o.capacity, o.record.Kind, least)
	return o, err
}

func (o *order) readParameters(parameters map[string]string) error {
	for name, value := range parameters {
		switch name {
		case v1alpha1.PoolParameter:
			o.pool = value
		case UnnamedPoolParameter:
			o.unnamed = true
		case TypeParameter:
			o.poolType = v1alpha1.PoolType(value)
		case rpc.KindParameter:
			if o.record.Kind = volume.Kind(value); o.record.Kind != volume.Directory && o.record.Kind != volume.Image {
				return rpc.Invalidf("the class's %s is %q; use Directory or Image, and volumeMode: Block in the claim for a raw device", name, value)
			}
		case ClaimNameParameter:
			o.record.Claim = parameters[ClaimNamespaceParameter] + "/" + value
		default:
			if known, err := o.kadalu.Read(name, value); err != nil {
				return rpc.Invalidf("%v", err)
			} else if !known && !strings.HasPrefix(name, "csi.storage.k8s.io/") {
				return rpc.Invalidf("the class has the unknown parameter %q; it may have %s, %s, %s and %s, and those of Kadalu",
					name, v1alpha1.PoolParameter, TypeParameter, rpc.KindParameter, FSTypeParameter)
			}
		}
	}
	if o.kadalu.Image {
		o.record.Kind = volume.Image
	}
	return nil
}

// sizeFor returns the smallest size in the range that is no less than least.
func sizeFor(capacity *csi.CapacityRange, kind volume.Kind, least int64) (int64, error) {
	required, limit := capacity.GetRequiredBytes(), cmp.Or(capacity.GetLimitBytes(), math.MaxInt64)
	if required < 0 || limit < 0 {
		return 0, rpc.Invalidf("a size cannot be negative")
	}
	size := max(cmp.Or(required, min(defaultSize, limit)), least)
	if kind.IsFile() && size%imageUnit != 0 {
		size += imageUnit - size%imageUnit
	}
	if size < 0 || size > limit {
		return 0, status.Errorf(codes.OutOfRange, "no volume of kind %s has between %d and %d bytes", kind, required, limit)
	}
	return size, nil
}

// matches tells whether the class allows a pool. One that is a single volume must be asked for by name.
func (o order) matches(p *pool) bool {
	named := o.pool != "" && !o.unnamed || o.kadalu.NamesPool()
	spec := &p.object.Load().Spec
	return (o.pool == "" || o.pool == p.name) && (named || !p.store.Single) && (o.poolType == "" || o.poolType == spec.Type) && o.kadalu.Allows(p.name, spec)
}

// satisfiedBy tells whether a volume that exists under this name is the one asked for.
func (o order) satisfiedBy(record volume.Record) bool {
	return record.State == volume.Live && record.Kind == o.record.Kind && record.FSType == o.record.FSType && record.Source == o.record.Source &&
		record.SizeBytes >= o.record.SizeBytes && record.SizeBytes <= cmp.Or(o.capacity.GetLimitBytes(), math.MaxInt64)
}
