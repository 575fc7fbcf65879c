//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	loopControl = "/dev/loop-control"
	loopMajor   = 7
	loopPath    = "/dev/loop%d"
	// firstLoop is above the host's own loop devices: the lab adds devices, and removes them again.
	firstLoop = 100
)

func unusedLoop() string {
	for number := firstLoop; ; number++ {
		disk := Disk{Path: fmt.Sprintf(loopPath, number)}
		if _, err := os.Stat(disk.sysfs("dev")); err != nil {
			return disk.Path
		}
	}
}

func addLoop(disk Disk) error {
	if err := controlLoop(unix.LOOP_CTL_ADD, disk); err != nil {
		return err
	}
	return withFile(disk.File, func(backing int) error {
		return withFile(disk.Path, func(fd int) error { return unix.IoctlSetInt(fd, unix.LOOP_SET_FD, backing) })
	})
}

// resizeLoop moves the start of a pulled disk to the end of its file, which leaves the data as it is.
func resizeLoop(disk Disk) error {
	return withFile(disk.Path, func(fd int) error {
		status, err := unix.IoctlLoopGetStatus64(fd)
		if err != nil {
			return err
		}
		status.Offset = 0
		if disk.Pulled {
			status.Offset = uint64(disk.Size)
		}
		return unix.IoctlLoopSetStatus64(fd, status)
	})
}

// removeLoop leaves alone a device that now serves another file, as it may after the host has rebooted.
func removeLoop(disk Disk) error {
	backing, err := os.ReadFile(disk.sysfs("loop/backing_file"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case strings.TrimSuffix(strings.TrimSpace(string(backing)), " (deleted)") != disk.File:
		return nil
	default:
		if err := withFile(disk.Path, func(fd int) error { return unix.IoctlSetInt(fd, unix.LOOP_CLR_FD, 0) }); err != nil {
			return err
		}
	}
	if err := controlLoop(unix.LOOP_CTL_REMOVE, disk); !errors.Is(err, unix.ENODEV) {
		return err
	}
	return nil
}

func controlLoop(request uint, disk Disk) error {
	var number int
	if _, err := fmt.Sscanf(disk.Path, loopPath, &number); err != nil {
		return fmt.Errorf("%s is no loop device: %w", disk.Path, err)
	}
	return withFile(loopControl, func(fd int) error { return unix.IoctlSetInt(fd, request, number) })
}

func withFile(path string, use func(fd int) error) error {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(use(fd), unix.Close(fd))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
