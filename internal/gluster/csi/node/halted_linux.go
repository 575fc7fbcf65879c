package node

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// halted tells whether an image's file system, mounted at path, has given up after an error, as it
// does when the pool loses its quorum. Only a new mount mends that. Neither look reaches the pool.
func (a attachment) halted(path string) bool {
	if a.Kind != volume.Image {
		return false
	}
	if a.Ext4Errors != "" {
		now := a.countExt4Errors()
		return now != "" && now != a.Ext4Errors
	}
	return errors.Is(unix.Stat(path, new(unix.Stat_t)), unix.EIO)
}

// countExt4Errors is empty unless the loop device is mounted as ext4.
func (a attachment) countExt4Errors() string {
	text, _ := os.ReadFile(fmt.Sprintf("/sys/fs/ext4/loop%d/errors_count", a.Loop))
	return strings.TrimSpace(string(text))
}
