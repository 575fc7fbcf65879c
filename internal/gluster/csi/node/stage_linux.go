package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// NodeStageVolume implements csi.NodeServer. Only an image has anything to stage.
func (s *Service) NodeStageVolume(ctx context.Context, request *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	switch {
	case request.GetStagingTargetPath() == "":
		return nil, rpc.Missing("staging path")
	case request.GetVolumeCapability() == nil:
		return nil, rpc.Missing("volume capability")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	_, err = rpc.Do(ctx, &s.calls, id.Pool, []string{id.String()}, func() (attachment, error) {
		found, err := s.locateFor(id, request.GetVolumeContext(), request.GetVolumeCapability())
		if err != nil || !found.record.Kind.IsFile() {
			return attachment{}, err
		}
		return s.stage(ctx, found, request.GetStagingTargetPath(), request.GetVolumeCapability())
	})
	return &csi.NodeStageVolumeResponse{}, err
}

// stage brings an image from any state to a loop device and, if it holds a file system, a mount at staging.
func (s *Service) stage(ctx context.Context, found located, staging string, capability *csi.VolumeCapability) (attachment, error) {
	a, has, err := s.Dirs.attachments().get(found.String())
	if err != nil {
		return a, err
	}
	if has {
		table, err := mount.ReadTable()
		if err != nil {
			return a, err
		}
		if a.current(found) && a.Staging == staging && (a.Kind == volume.Block || table.Has(staging) && !a.halted(staging)) {
			return a, nil
		}
		if err := s.unstage(a); err != nil {
			return a, err
		}
	}
	a = attachment{
		Pool: found.Pool, Name: found.Name, Kind: found.record.Kind, Generation: found.record.Generation,
		PoolDevice: found.poolDevice, Loop: noLoop, Staging: staging,
	}
	if a.HolderUID, err = s.Cluster.NodeUID(ctx); err != nil {
		return a, fmt.Errorf("read Node %s: %w", s.Node, err)
	}
	if err := s.take(&a, found, mountOptions(capability)); err != nil {
		return a, errors.Join(err, s.unstage(a))
	}
	return a, nil
}

// current tells whether the loop device leads, through a living client, to the image as it is now.
func (a attachment) current(found located) bool {
	return a.attached() && a.PoolDevice == found.poolDevice && a.Generation == found.record.Generation && !found.record.Fencing
}

func (s *Service) take(a *attachment, found located, options []string) error {
	save := func() error { return s.Dirs.attachments().put(a.id(), *a) }
	if err := save(); err != nil {
		return err
	}
	if err := found.store.Hold(found.record, s.holder(*a)); err != nil {
		return err
	}
	device, err := a.attach(found.store.Path(found.record), save)
	if err != nil {
		return err
	}
	defer device.Close()
	if a.Kind == volume.Block {
		return nil
	}
	if err := os.MkdirAll(a.Staging, 0o750); err != nil {
		return err
	}
	// The least that either file system needs: a clone has its source's UUID, and an error must stop further writes.
	options = append([]string{map[string]string{"xfs": "nouuid", "ext4": "errors=remount-ro"}[found.record.FSType]}, options...)
	if err := run("mount", "-t", found.record.FSType, "-o", strings.Join(options, ","), a.device(), a.Staging); err != nil {
		return err
	}
	a.Ext4Errors = a.countExt4Errors()
	if err := save(); err != nil {
		return err
	}
	// A clone may be larger than its source, and nobody asks for that expansion.
	if found.record.Source == "" || slices.Contains(options, "ro") {
		return nil
	}
	return a.growFileSystem(found.record.FSType)
}

func (s *Service) holder(a attachment) volume.Holder {
	return volume.Holder{Node: s.Node, UID: a.HolderUID}
}

func (a attachment) growFileSystem(fsType string) error {
	if fsType == "xfs" {
		return run("xfs_growfs", "-d", a.Staging)
	}
	return run("resize2fs", a.device())
}

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(string(output)))
	}
	return nil
}

// NodeUnstageVolume implements csi.NodeServer.
func (s *Service) NodeUnstageVolume(ctx context.Context, request *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	if request.GetStagingTargetPath() == "" {
		return nil, rpc.Missing("staging path")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	return rpc.Do(ctx, &s.calls, stopLane(id.Pool), []string{id.String()}, func() (*csi.NodeUnstageVolumeResponse, error) {
		a, has, err := s.Dirs.attachments().get(id.String())
		if has {
			err = s.unstage(a)
		}
		return &csi.NodeUnstageVolumeResponse{}, err
	})
}

// unstage lets other nodes have an image, but only once this one cannot write it.
func (s *Service) unstage(a attachment) error {
	pods, err := s.podsOf(a.id())
	if err != nil {
		return err
	}
	if len(pods) > 0 {
		return status.Errorf(codes.FailedPrecondition, "volume %s must be attached anew, and is still in these pods; delete them first: %s", a.id(), strings.Join(pods, ", "))
	}
	if err := mount.Unmount(a.Staging); err != nil {
		return err
	}
	if err := a.detach(); err != nil {
		return err
	}
	if err := s.store(a.Pool, a.Kind).Release(a.Name, a.Generation, s.holder(a)); err != nil {
		return err
	}
	return s.Dirs.attachments().remove(a.id())
}

func (s *Service) podsOf(id string) (pods []string, err error) {
	published, err := s.Dirs.publications().all()
	table, tableErr := mount.ReadTable()
	for _, p := range published {
		if p.id() == id && table.Has(p.Target) {
			pods = append(pods, p.Pod.String())
		}
	}
	return pods, errors.Join(err, tableErr)
}

// NodeExpandVolume implements csi.NodeServer.
func (s *Service) NodeExpandVolume(ctx context.Context, request *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	if request.GetVolumePath() == "" {
		return nil, rpc.Missing("volume path")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	size, err := rpc.Do(ctx, &s.calls, id.Pool, []string{id.String()}, func() (int64, error) {
		a, has, err := s.mountedAt(id, request.GetVolumePath())
		if err != nil || !has {
			return request.GetCapacityRange().GetRequiredBytes(), err
		}
		return s.expand(id, a)
	})
	return &csi.NodeExpandVolumeResponse{CapacityBytes: size}, err
}

func (s *Service) expand(id volume.ID, a attachment) (int64, error) {
	found, err := s.locate(id, a.Kind)
	if err != nil {
		return 0, err
	}
	if !a.current(found) {
		return 0, status.Errorf(codes.Unavailable, "volume %s has lost its mount on node %s; delete its pods", id, s.Node)
	}
	size, err := a.resize(found.store.Path(found.record))
	if err == nil && size < found.record.SizeBytes {
		err = status.Errorf(codes.Unavailable, "node %s does not see the new size of volume %s yet", s.Node, id)
	}
	if err != nil || a.Kind == volume.Block {
		return size, err
	}
	return size, a.growFileSystem(found.record.FSType)
}
