// Package hardware describes a node's CPUs and disks, from sysfs and from the disks' own bytes. It never writes.
package hardware

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// ErrNoDisk says that no disk of this node has the identity asked for.
var ErrNoDisk = errors.New("no such disk on this node")

// Device is a disk opened for reading.
type Device interface {
	io.ReaderAt
	io.Closer
}

// Host is one machine.
type Host struct {
	// FS has sys, dev and proc at its top, and implements fs.ReadLinkFS.
	FS fs.FS
	// Open opens a device file, and fails unless it has the given major:minor number.
	Open func(path, number string) (Device, error)
	// Allow lists the transports, out of OptIns, whose disks may be used.
	Allow []string
}

// Local is the machine that this process runs on. A pod needs to be privileged,
// with the host's /dev at /dev and the host's process namespace, through which
// it sees the host's mounts.
func Local(allow []string) Host {
	return Host{FS: os.DirFS("/"), Open: openDirect, Allow: allow}
}

// Find reads the one disk with this identity, now and past every cache, and
// reads no other. It is the last look before a disk is changed, so a disk that
// cannot be read is an error, as is an empty or duplicated identity. The result
// knows nothing of PersistentVolumes.
func (h Host) Find(id string) (v1alpha1.Disk, error) {
	device, err := h.locate(id)
	if err != nil {
		return v1alpha1.Disk{}, err
	}
	found, err := h.read(device)
	if err != nil {
		return v1alpha1.Disk{}, fmt.Errorf("disk %s (%s) cannot be read: %w", id, device.disk.Path(), err)
	}
	return h.judge(device, found, nil), nil
}
