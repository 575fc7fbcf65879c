package rpc

import (
	"errors"
	"fmt"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// KindParameter is the kind of volume, in a StorageClass's parameters and a PersistentVolume's attributes.
const KindParameter = "volumeKind"

// VolumeContext is what a PersistentVolume tells the nodes of its volume.
func VolumeContext(pool string, kind volume.Kind) map[string]string {
	return map[string]string{v1alpha1.PoolParameter: pool, KindParameter: string(kind)}
}

// Missing is the error for a request without a field that it needs.
func Missing(what string) error { return Invalidf("the request has no %s", what) }

// Invalidf is the error for a request that can never succeed.
func Invalidf(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// VolumeID reads the ID in a request.
func VolumeID(text string) (volume.ID, error) {
	if text == "" {
		return volume.ID{}, Missing("volume ID")
	}
	id, err := volume.ParseID(text)
	return id, Status(err)
}

// Supports says why a kind of volume cannot be used in these ways, or returns nil.
func Supports(kind volume.Kind, capabilities ...*csi.VolumeCapability) error {
	for _, capability := range capabilities {
		if block := capability.GetBlock() != nil; block != (kind == volume.Block) {
			return fmt.Errorf("a volume of kind %s cannot be used with that volumeMode", kind)
		}
		switch capability.GetAccessMode().GetMode() {
		case csi.VolumeCapability_AccessMode_UNKNOWN:
			return errors.New("no access mode is given")
		case csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY,
			csi.VolumeCapability_AccessMode_MULTI_NODE_SINGLE_WRITER,
			csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER:
			if kind.IsFile() {
				return fmt.Errorf("a volume of kind %s serves one node at a time; ask for ReadWriteOnce, or for a Directory volume", kind)
			}
		}
	}
	return nil
}
