package hardware

import (
	"errors"
	"io/fs"
	"path"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Has tells whether the node itself has a file, following links as the node would. It gives no answer if it cannot see the node's root.
func (h Host) Has(name string) v1alpha1.Presence {
	root, _ := fs.Sub(h.FS, hostRoot) // fails only for a malformed name
	if _, err := fs.Stat(root, "."); err != nil {
		return ""
	}
	switch _, err := fs.Lstat(root, path.Join(".", resolve(root, path.Join("/", name)))); {
	case err == nil:
		return v1alpha1.Present
	case errors.Is(err, fs.ErrNotExist):
		return v1alpha1.Absent
	}
	return ""
}

// Suspended tells whether the kernel has powered a disk down. Opening it would power it up.
func (h Host) Suspended(disk *v1alpha1.Disk) bool {
	return dir{h.FS, "sys/block"}.text(disk.Name+"/device/power/runtime_status") == "suspended"
}
