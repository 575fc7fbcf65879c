package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// bindOptions are the mount options that can differ between pods which share one FUSE client.
var bindOptions = map[string]uintptr{
	"ro": unix.MS_RDONLY, "nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV, "noexec": unix.MS_NOEXEC,
	"noatime": unix.MS_NOATIME, "nodiratime": unix.MS_NODIRATIME, "relatime": unix.MS_RELATIME,
	"rw": 0, "defaults": 0,
}

// mountOptions lists them one by one. An entry of a class's mountOptions may hold several.
func mountOptions(capability *csi.VolumeCapability) (options []string) {
	for _, entry := range capability.GetMount().GetMountFlags() {
		options = append(options, strings.Split(entry, ",")...)
	}
	return options
}

func bindFlags(request *csi.NodePublishVolumeRequest, kind volume.Kind) (flags uintptr, err error) {
	for _, option := range mountOptions(request.GetVolumeCapability()) {
		flag, known := bindOptions[option]
		if !known && kind != volume.Image { // an image's file system has had the others
			return 0, rpc.Invalidf("a directory volume cannot take the mount option %q; it takes ro, nosuid, nodev, noexec, noatime, nodiratime and relatime", option)
		}
		flags |= flag
	}
	switch request.GetVolumeCapability().GetAccessMode().GetMode() {
	case csi.VolumeCapability_AccessMode_SINGLE_NODE_READER_ONLY, csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY:
		flags |= unix.MS_RDONLY
	}
	if request.GetReadonly() {
		flags |= unix.MS_RDONLY
	}
	return flags, nil
}

// NodePublishVolume implements csi.NodeServer.
func (s *Service) NodePublishVolume(ctx context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	switch {
	case request.GetTargetPath() == "":
		return nil, rpc.Missing("target path")
	case request.GetVolumeCapability() == nil:
		return nil, rpc.Missing("volume capability")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	keys := []string{request.GetTargetPath()}
	if kind := volume.Kind(request.GetVolumeContext()[rpc.KindParameter]); kind != volume.Directory && kind != volume.WholePool {
		keys = append(keys, id.String())
	}
	return rpc.Do(ctx, &s.calls, id.Pool, keys, func() (*csi.NodePublishVolumeResponse, error) {
		return &csi.NodePublishVolumeResponse{}, s.publish(ctx, id, request)
	})
}

func (s *Service) publish(ctx context.Context, id volume.ID, request *csi.NodePublishVolumeRequest) error {
	attributes := request.GetVolumeContext()
	found, err := s.locateFor(id, attributes, request.GetVolumeCapability())
	if err != nil {
		return err
	}
	p := publication{Pool: id.Pool, Name: id.Name, Kind: found.record.Kind, Target: request.GetTargetPath(), Pod: Pod{
		Namespace: attributes["csi.storage.k8s.io/pod.namespace"], Name: attributes["csi.storage.k8s.io/pod.name"], UID: attributes["csi.storage.k8s.io/pod.uid"],
	}}
	if p.Flags, err = bindFlags(request, p.Kind); err != nil {
		return err
	}
	source := found.store.Path(found.record)
	if p.Kind.IsFile() {
		if request.GetStagingTargetPath() == "" {
			return status.Errorf(codes.FailedPrecondition, "volume %s must be staged first", id)
		}
		// The kubelet stages once, though the client may have died since and its pods been replaced.
		a, err := s.stage(ctx, found, request.GetStagingTargetPath(), request.GetVolumeCapability())
		if err != nil {
			return err
		}
		if source, err = a.source(); err != nil {
			return err
		}
	}
	if mounted, err := s.alreadyPublished(p); err != nil || mounted {
		return err
	}
	if err := s.Dirs.publications().put(p.Target, p); err != nil {
		return err
	}
	if err = p.makeTarget(); err == nil {
		err = p.bind(source)
	}
	if err != nil {
		return errors.Join(err, s.unpublish(p.Target))
	}
	return nil
}

func (a attachment) source() (string, error) {
	if a.Kind == volume.Image {
		return a.Staging, nil
	}
	device, err := a.open()
	if err != nil {
		return "", err
	}
	return a.device(), device.Close()
}

func (s *Service) alreadyPublished(p publication) (bool, error) {
	table, err := mount.ReadTable()
	if err != nil || !table.Has(p.Target) {
		return false, err
	}
	before, _, err := s.Dirs.publications().get(p.Target)
	if err == nil && (before.id() != p.id() || before.Flags != p.Flags) {
		err = status.Errorf(codes.AlreadyExists, "%s has another volume, or this one with other options", p.Target)
	}
	return true, err
}

func (p publication) makeTarget() error {
	if p.Kind != volume.Block {
		return os.MkdirAll(p.Target, 0o750)
	}
	return os.WriteFile(p.Target, nil, 0o600)
}

// bind mounts source on top of whatever the target has.
func (p publication) bind(source string) error {
	// What is checked is what gets mounted, even if the pool's mount goes in between.
	fd, err := unix.Open(source, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: source, Err: err}
	}
	defer unix.Close(fd)
	if !p.Kind.IsFile() {
		var stat unix.Statfs_t
		if err := unix.Fstatfs(fd, &stat); err != nil {
			return &fs.PathError{Op: "statfs", Path: source, Err: err}
		}
		if stat.Type != unix.FUSE_SUPER_MAGIC {
			return volume.ErrNotMounted
		}
	}
	if err := p.mountWithFlags(fmt.Sprintf("/proc/self/fd/%d", fd)); err != nil {
		return &fs.PathError{Op: "bind " + source + " to", Path: p.Target, Err: err}
	}
	return nil
}

// mountWithFlags sets the flags on a mount of our own and then binds that. Set on
// the target, they would change only our copy of it, and the kubelet's would stay writable.
func (p publication) mountWithFlags(source string) error {
	if p.Flags == 0 || p.Kind == volume.Block { // the kubelet limits access to a device itself
		return unix.Mount(source, p.Target, "", unix.MS_BIND, "")
	}
	scratch, err := os.MkdirTemp("", "bind")
	if err != nil {
		return err
	}
	defer os.Remove(scratch)
	if err := unix.Mount(source, scratch, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	if err = unix.Mount("", scratch, "", unix.MS_BIND|unix.MS_REMOUNT|p.Flags, ""); err == nil {
		err = unix.Mount(scratch, p.Target, "", unix.MS_BIND, "")
	}
	return errors.Join(err, mount.Detach(scratch))
}

// NodeUnpublishVolume implements csi.NodeServer. It needs nothing of the pool.
func (s *Service) NodeUnpublishVolume(ctx context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	target := request.GetTargetPath()
	if target == "" {
		return nil, rpc.Missing("target path")
	}
	id, err := rpc.VolumeID(request.GetVolumeId())
	if err != nil {
		return nil, err
	}
	return rpc.Do(ctx, &s.calls, stopLane(id.Pool), []string{target}, func() (*csi.NodeUnpublishVolumeResponse, error) {
		return &csi.NodeUnpublishVolumeResponse{}, s.unpublish(target)
	})
}

func (s *Service) unpublish(target string) error {
	if err := mount.Detach(target); err != nil {
		return err
	}
	if err := ignoreAbsent(os.Remove(target)); err != nil {
		return err
	}
	return s.Dirs.publications().remove(target)
}
