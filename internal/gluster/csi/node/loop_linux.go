package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

const (
	miscMajor        = 10
	loopControlMinor = 237

	noLoop         = -1
	attachAttempts = 20
	detachPatience = 10 * time.Second
	detachPoll     = 20 * time.Millisecond
)

func (a attachment) device() string { return "/dev/loop" + strconv.Itoa(a.Loop) }

func (a attachment) sysfs(name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/sys/block/loop%d/%s", a.Loop, name))
	return strings.TrimSpace(string(text))
}

// attached tells whether the loop device still has this image, and not another's file since.
// It asks sysfs, because the device itself would ask the pool. The start of the path
// depends on a mount namespace that may be gone.
func (a attachment) attached() bool {
	backing := strings.TrimSuffix(a.sysfs("loop/backing_file"), " (deleted)")
	return a.Loop != noLoop && strings.HasSuffix(backing, "/"+volume.ImagePath(a.Name, a.Generation))
}

func (a attachment) open() (*os.File, error) {
	var major, minor uint32
	if _, err := fmt.Sscanf(a.sysfs("dev"), "%d:%d", &major, &minor); err != nil {
		return nil, fmt.Errorf("find %s in /sys/block: %w", a.device(), err)
	}
	return openDevice(a.device(), unix.S_IFBLK, major, minor)
}

// openDevice makes the device's node if need be: a container's /dev has only those from before its start.
func openDevice(path string, kind, major, minor uint32) (*os.File, error) {
	if err := unix.Mknod(path, kind|0o660, int(unix.Mkdev(major, minor))); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mknod", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// attach puts a file on a free loop device, calling save before each try. The
// device of a file system goes by itself once it is closed and unmounted.
func (a *attachment) attach(path string, save func() error) (*os.File, error) {
	if _, err := volume.Fresh(path); err != nil {
		return nil, err
	}
	image, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer image.Close()
	// Pages from an earlier stay on this node predate what other nodes wrote.
	if err := unix.Fadvise(int(image.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return nil, err
	}
	control, err := openDevice("/dev/loop-control", unix.S_IFCHR, miscMajor, loopControlMinor)
	if err != nil {
		return nil, fmt.Errorf("%w; load the kernel module loop on this node", err)
	}
	defer control.Close()
	for range attachAttempts {
		if a.Loop, err = unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE); err != nil {
			return nil, fmt.Errorf("find a free loop device: %w", err)
		}
		if err := save(); err != nil {
			return nil, err
		}
		if device, err := a.configure(image); !errors.Is(err, unix.EBUSY) {
			return device, err
		}
	}
	return nil, errors.New("others took each free loop device first")
}

func (a attachment) configure(image *os.File) (*os.File, error) {
	device, err := a.open()
	if err != nil {
		return nil, err
	}
	if err := unix.IoctlSetInt(int(device.Fd()), unix.LOOP_SET_FD, int(image.Fd())); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "attach", Path: a.device(), Err: err}, device.Close())
	}
	if a.Kind == volume.Image {
		if err := unix.IoctlLoopSetStatus64(int(device.Fd()), &unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}); err != nil {
			return nil, errors.Join(&fs.PathError{Op: "set up", Path: a.device(), Err: err}, device.Close())
		}
	}
	return device, nil
}

// detach returns nil only when nothing on this node can write the image any more.
func (a attachment) detach() error {
	if !a.attached() {
		return nil
	}
	device, err := a.open()
	if errors.Is(err, unix.ENXIO) {
		err = nil // it is on its way out
	} else if err == nil {
		// While we have it open, the device cannot pass to another file.
		if a.attached() {
			_ = device.Sync() // fails only if the pool or its client is gone, and then waiting saves nothing
			err = unix.IoctlSetInt(int(device.Fd()), unix.LOOP_CLR_FD, 0)
		}
		err = errors.Join(err, device.Close())
	}
	for deadline := time.Now().Add(detachPatience); a.attached(); time.Sleep(detachPoll) {
		if err != nil || time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("volume %s is %w: something still has %s open", a.id(), volume.ErrInUse, a.device()), err)
		}
	}
	return nil
}

// resize makes the device as long as the file now is, and returns that length.
func (a attachment) resize(path string) (int64, error) {
	stat, err := volume.Fresh(path)
	if err != nil {
		return 0, err
	}
	device, err := a.open()
	if err != nil {
		return 0, err
	}
	return int64(stat.Size), errors.Join(unix.IoctlSetInt(int(device.Fd()), unix.LOOP_SET_CAPACITY, 0), device.Close())
}

func (a attachment) size() int64 {
	sectors, _ := strconv.ParseInt(a.sysfs("size"), 10, 64)
	return sectors * 512
}
