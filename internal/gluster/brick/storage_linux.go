package brick

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// xfsInProgress is the offset of the byte that mkfs.xfs clears last.
const xfsInProgress = 126

const diskMountFlags = unix.MS_NOATIME | unix.MS_NODEV | unix.MS_NOSUID

var errReplaced = fmt.Errorf("%w but for the brick's old directory, which will be set aside", errBlank)

// storage is a brick's directory, and the disk below it if it has its own.
type storage struct {
	Config
	// find reads a disk afresh, by its identity.
	find    func(id string) (v1alpha1.Disk, error)
	mounted bool
	// found is the stamp that the last look admitted.
	found   Stamp
	handles handles
}

// inspect returns nil if the storage is this brick, and else errBlank, a refusal or a failure to read.
func (s *storage) inspect() error {
	if s.DiskID != "" && !s.mounted {
		if err := s.mount(); err != nil {
			return err
		}
	}
	found, err := inspectRoot(s.Root(), s.Stamp)
	if _, old := errors.AsType[remains](err); old && s.Joining {
		return errReplaced
	} else if err != nil {
		return err
	}
	// A lone copy has no other to harm, or to be refilled from.
	if s.found = found; s.heals() {
		return s.handles.check(s.Root())
	}
	return nil
}

// stamp makes blank storage this brick. It takes a last look first, and touches nothing else.
func (s *storage) stamp(ctx context.Context) error {
	if s.DiskID != "" && !s.mounted {
		if disk, err := s.inspectDisk(); errors.Is(err, errBlank) {
			if err := s.format(ctx, disk); err != nil {
				return err
			}
		}
	}
	err := s.inspect()
	if errors.Is(err, errReplaced) {
		if err = setAside(s.Root()); err == nil {
			err = s.inspect()
		}
	}
	if !errors.Is(err, errBlank) {
		return err
	}
	if s.DiskID != "" && !s.mounted {
		return fmt.Errorf("disk %s is still blank after it was formatted", s.DiskID)
	}
	return stampRoot(s.Root(), s.Stamp)
}

// inspectDisk knows the brick's file system by its UUID, so that no other is ever mounted.
func (s *storage) inspectDisk() (v1alpha1.Disk, error) {
	disk, err := s.find(s.DiskID)
	if err != nil {
		return disk, fmt.Errorf("find its disk: %w", err)
	}
	if disk.Available() {
		return disk, errBlank
	}
	if len(disk.Signatures) != 1 || disk.Signatures[0].UUID != s.fileSystemUUID() {
		return disk, refusef("disk %s is neither blank nor this brick (%s); use another, or erase it with `stowage device zap`",
			disk.Path(), strings.Join(disk.Unavailable, ", "))
	}
	device, err := os.Open(disk.Path())
	if err != nil {
		return disk, err
	}
	defer device.Close()
	var unfinished [1]byte
	if _, err := device.ReadAt(unfinished[:], xfsInProgress); err != nil {
		return disk, err
	}
	if unfinished[0] != 0 {
		return disk, errBlank
	}
	return disk, nil
}

func (s *storage) fileSystemUUID() string {
	return cmp.Or(s.FileSystemUUID, volfile.BrickUUID(s.Stamp.VolumeID, s.Stamp.Index))
}

func (s *storage) format(ctx context.Context, disk v1alpha1.Disk) error {
	// Gluster's attributes fit an inode of 512 bytes. Linux before 5.19 cannot mount nrext64.
	args := []string{"-q", "-K", "-i", "size=512,nrext64=0", "-L", "stowage", "-m", "uuid=" + s.fileSystemUUID()}
	if !disk.Available() {
		args = append(args, "-f") // over our own unfinished attempt
	}
	if output, err := exec.CommandContext(ctx, "mkfs.xfs", append(args, disk.Path())...).CombinedOutput(); err != nil {
		return fmt.Errorf("format %s: %w: %s", disk.Path(), err, strings.TrimSpace(string(output)))
	}
	return nil
}

// mount mounts the disk in the pod's own namespace, so the mount ends with the container.
func (s *storage) mount() error {
	disk, err := s.inspectDisk()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	if err := unix.Mount(disk.Path(), s.Dir, "xfs", diskMountFlags, ""); err != nil {
		return fmt.Errorf("mount %s: %w; see the node's kernel log", disk.Path(), err)
	}
	s.mounted = true
	return nil
}

// release unmounts the disk, so that one that failed and came back is found again.
func (s *storage) release() {
	s.handles = handles{}
	if s.mounted && unix.Unmount(s.Dir, 0) == nil {
		s.mounted = false
	}
}
