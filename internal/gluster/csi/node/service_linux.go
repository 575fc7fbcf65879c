package node

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const (
	// mountPatience bridges the start of a holder, which is quicker than the kubelet's back-off.
	mountPatience = 10 * time.Second
	mountPoll     = 100 * time.Millisecond
)

// Cluster is what the node service asks of Kubernetes.
type Cluster interface {
	// NodeUID returns the present UID of this Node.
	NodeUID(ctx context.Context) (string, error)
	// Warn tells a pod's owner of trouble.
	Warn(ctx context.Context, pod Pod, reason, message string) error
}

// Service implements csi.NodeServer.
type Service struct {
	csi.UnimplementedNodeServer

	Node    string
	Dirs    Dirs
	Cluster Cluster

	calls rpc.Calls
}

// Calls that are stuck in a silent pool must not keep its pods from stopping, nor statistics keep them from starting.
func stopLane(pool string) string  { return pool + " (stopping)" }
func statsLane(pool string) string { return pool + " (statistics)" }

// located is a volume in the mount that its pool has on this node now.
type located struct {
	volume.ID
	store      volume.Store
	record     volume.Record
	poolDevice uint64
}

func (s *Service) store(pool string, kind volume.Kind) volume.Store {
	return volume.Store{Root: s.Dirs.PoolMount(pool), Layout: volume.Layout{Single: kind == volume.WholePool}}
}

// locate never makes anything: a volume that is not there is an error, and not an empty directory.
func (s *Service) locate(id volume.ID, kind volume.Kind) (located, error) {
	found := located{ID: id, store: s.store(id.Pool, kind)}
	for deadline := time.Now().Add(mountPatience); ; time.Sleep(mountPoll) {
		table, err := mount.ReadTable()
		if err != nil {
			return located{}, err
		}
		if table.Has(found.store.Root) {
			found.poolDevice = table[found.store.Root]
			found.record, err = found.store.Get(id.Name)
			return found, err
		}
		if time.Now().After(deadline) {
			return located{}, status.Errorf(codes.Unavailable, "pool %s is not mounted on node %s; see the pod of the DaemonSet pool-%[1]s-mount there", id.Pool, s.Node)
		}
	}
}

func (s *Service) locateFor(id volume.ID, attributes map[string]string, capability *csi.VolumeCapability) (located, error) {
	found, err := s.locate(id, volume.Kind(attributes[rpc.KindParameter]))
	if err != nil {
		return located{}, err
	}
	if err := rpc.Supports(found.record.Kind, capability); err != nil {
		return located{}, status.Errorf(codes.FailedPrecondition, "volume %s: %v", id, err)
	}
	return found, nil
}

// NodeGetInfo implements csi.NodeServer.
func (s *Service) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: s.Node}, nil
}

// NodeGetCapabilities implements csi.NodeServer.
func (*Service) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	var response csi.NodeGetCapabilitiesResponse
	for _, capability := range []csi.NodeServiceCapability_RPC_Type{
		csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME,
		csi.NodeServiceCapability_RPC_GET_VOLUME_STATS,
		csi.NodeServiceCapability_RPC_EXPAND_VOLUME,
	} {
		response.Capabilities = append(response.Capabilities, &csi.NodeServiceCapability{
			Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: capability}},
		})
	}
	return &response, nil
}

// NodeGetVolumeStats implements csi.NodeServer.
func (s *Service) NodeGetVolumeStats(ctx context.Context, request *csi.NodeGetVolumeStatsRequest) (*csi.NodeGetVolumeStatsResponse, error) {
	path := request.GetVolumePath()
	if path == "" {
		return nil, rpc.Missing("volume path")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	usage, err := rpc.Do(ctx, &s.calls, statsLane(id.Pool), []string{"the statistics of " + path}, func() ([]*csi.VolumeUsage, error) {
		return s.usage(id, path)
	})
	return &csi.NodeGetVolumeStatsResponse{Usage: usage}, err
}

func (s *Service) usage(id volume.ID, path string) ([]*csi.VolumeUsage, error) {
	attached, isImage, err := s.mountedAt(id, path)
	if err != nil {
		return nil, err
	}
	if attached.Kind == volume.Block {
		return []*csi.VolumeUsage{{Unit: csi.VolumeUsage_BYTES, Total: attached.size()}}, nil
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return nil, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	usage := []*csi.VolumeUsage{{
		Unit:  csi.VolumeUsage_BYTES,
		Total: int64(stat.Blocks) * stat.Frsize, Used: int64(stat.Blocks-stat.Bfree) * stat.Frsize, Available: int64(stat.Bavail) * stat.Frsize,
	}}
	if isImage { // a directory's inodes are the pool's
		usage = append(usage, &csi.VolumeUsage{
			Unit: csi.VolumeUsage_INODES, Total: int64(stat.Files), Used: int64(stat.Files - stat.Ffree), Available: int64(stat.Ffree),
		})
	}
	return usage, nil
}

// mountedAt checks that a volume is published or staged at path, and returns its attachment if it has one.
func (s *Service) mountedAt(id volume.ID, path string) (attached attachment, has bool, err error) {
	if attached, has, err = s.Dirs.attachments().get(id.String()); err != nil || has && attached.Staging == path {
		return attached, has, err
	}
	published, found, err := s.Dirs.publications().get(path)
	if err == nil && (!found || published.id() != id.String()) {
		err = fmt.Errorf("%w: %s is not at %s", volume.ErrNotFound, id, path)
	}
	return attached, has, err
}
